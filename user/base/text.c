#include "base/text.h"

#include <string.h>

static bool is_plain(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '-' && c <= ':') ||
	       c == '_' || c == '@';
}

struct text text_of(const char *bytes, size_t length)
{
	/* A spreadsheet would take a leading - or @ for a formula. */
	bool plain = length > 0 && bytes[0] != '-' && bytes[0] != '@';

	for (size_t i = 0; plain && i < length; i++)
		plain = is_plain(bytes[i]);
	return (struct text){ bytes, (uint32_t)length, plain };
}

size_t text_decode_utf8(const char *bytes, size_t length, uint32_t *code_point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint32_t value = (unsigned char)bytes[0];
	size_t size;

	*code_point = value;
	if (value < 0x80)
		return 1;
	size = (size_t)__builtin_clz(~(value << 24));
	if (size < 2 || size > 4 || size > length)
		return 0;
	value &= 0xffU >> (size + 1);
	for (size_t i = 1; i < size; i++) {
		if (((unsigned char)bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | ((unsigned char)bytes[i] & 0x3f);
	}
	if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code_point = value;
	return size;
}

bool text_is_control(uint32_t code_point)
{
	return code_point < 0x20 || (code_point >= 0x7f && code_point <= 0x9f) ||
	       (code_point >= 0x2028 && code_point <= 0x202e) ||
	       (code_point >= 0x2066 && code_point <= 0x2069);
}

char *text_escape_terminal(char *out, const char *bytes, size_t length)
{
	static const char hex[] = "0123456789abcdef";

	for (size_t i = 0; i < length;) {
		uint32_t code_point;
		size_t size = text_decode_utf8(bytes + i, length - i, &code_point);

		if (size && !text_is_control(code_point)) {
			out = mempcpy(out, bytes + i, size);
			i += size;
			continue;
		}
		*out++ = '\\';
		*out++ = 'x';
		*out++ = hex[(unsigned char)bytes[i] >> 4];
		*out++ = hex[(unsigned char)bytes[i] & 15];
		i++;
	}
	return out;
}
