#include "output/escape.h"

#include <ctype.h>
#include <string.h>

static char *put_hex(char *out, const char *lead, uint32_t value, int digits)
{
	out = stpcpy(out, lead);
	while (digits--)
		*out++ = "0123456789abcdef"[value >> 4 * digits & 15];
	return out;
}

static bool is_printable_ascii(char c)
{
	return c >= ' ' && c <= '~';
}

/* Copies one character that is not printable ASCII, or spells its first byte after `lead`. */
static size_t put_other(char **out, const char *bytes, size_t length, const char *lead)
{
	uint32_t code_point;
	size_t size = text_decode_utf8(bytes, length, &code_point);

	if (size && !text_is_control(code_point)) {
		*out = mempcpy(*out, bytes, size);
		return size;
	}
	*out = put_hex(*out, lead, (unsigned char)*bytes, 2);
	return 1;
}

/* JSON and Prometheus agree on all but controls, for which only JSON has escapes. */
static char *escape_quoted(char *out, const char *bytes, size_t length, bool json)
{
	for (size_t i = 0; i < length;) {
		uint32_t code_point;
		size_t size;

		if (is_printable_ascii(bytes[i])) {
			if (bytes[i] == '"' || bytes[i] == '\\')
				*out++ = '\\';
			*out++ = bytes[i++];
			continue;
		}
		size = text_decode_utf8(bytes + i, length - i, &code_point);
		if (json && size && text_is_control(code_point)) {
			out = put_hex(out, "\\u", code_point, 4);
			i += size;
		} else {
			i += put_other(&out, bytes + i, length - i, "\\\\x");
		}
	}
	return out;
}

char *escape_json(char *out, const char *bytes, size_t length)
{
	return escape_quoted(out, bytes, length, true);
}

char *escape_label(char *out, const char *bytes, size_t length)
{
	return escape_quoted(out, bytes, length, false);
}

char *escape_csv(char *out, const char *bytes, size_t length)
{
	size_t first = 0;

	while (first < length && bytes[first] == ' ')
		first++;
	*out++ = '"';
	if (first < length && bytes[first] && strchr("=+-@", bytes[first]))
		*out++ = '\'';
	for (size_t i = 0; i < length;) {
		if (!is_printable_ascii(bytes[i])) {
			i += put_other(&out, bytes + i, length - i, "\\x");
			continue;
		}
		if (bytes[i] == '"')
			*out++ = '"';
		*out++ = bytes[i++];
	}
	*out++ = '"';
	return out;
}

char *escape_influx(char *out, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length;) {
		char c = bytes[i];

		if (!is_printable_ascii(c)) {
			i += put_other(&out, bytes + i, length - i, "\\x");
			continue;
		}
		i++;
		/* The stores agree on a backslash only before a letter or digit, as in \x2d. */
		if (c == '\\' && (i == length || !isalnum((unsigned char)bytes[i]))) {
			out = put_hex(out, "\\x", '\\', 2);
			continue;
		}
		if (c == ' ' || c == ',' || c == '=')
			*out++ = '\\';
		*out++ = c;
	}
	return out;
}
