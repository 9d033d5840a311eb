#include "output/digits.h"

#define EIGHT_DIGITS 100000000ULL

char *digits_put_large(char *out, uint64_t value)
{
	uint64_t groups[] = {
		digits_spread((uint32_t)(value / EIGHT_DIGITS / EIGHT_DIGITS)),
		digits_spread((uint32_t)(value / EIGHT_DIGITS % EIGHT_DIGITS)),
		digits_spread((uint32_t)(value % EIGHT_DIGITS)),
	};
	int first = groups[0] ? 0 : 1;

	out = digits_store(out, groups[first],
			   8 - (unsigned int)__builtin_ctzll(groups[first]) / 8);
	for (int i = first + 1; i < 3; i++)
		out = digits_store(out, groups[i], 8);
	return out;
}

static char *put_ipv4(char *out, const __u8 *bytes)
{
	for (int i = 0; i < 4; i++) {
		if (bytes[i] >= 100)
			*out++ = (char)('0' + bytes[i] / 100);
		if (bytes[i] >= 10)
			*out++ = (char)('0' + bytes[i] / 10 % 10);
		*out++ = (char)('0' + bytes[i] % 10);
		*out++ = '.';
	}
	return out - 1;
}

static char *put_hex(char *out, unsigned int value)
{
	for (int shift = (31 - __builtin_clz(value | 1)) & ~3; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[value >> shift & 15];
	return out;
}

static char *put_ipv6(char *out, const __u8 *bytes)
{
	unsigned int groups[8];
	size_t gap_end = 0;
	size_t gap = 0;

	for (size_t i = 0, run = 0; i < 8; i++) {
		groups[i] = (unsigned int)bytes[2 * i] << 8 | bytes[2 * i + 1];
		run = groups[i] ? 0 : run + 1;
		if (run > gap && run > 1) {
			gap = run;
			gap_end = i + 1;
		}
	}
	for (size_t i = 0; i < 8; i++) {
		if (gap && i == gap_end - gap) {
			*out++ = ':';
			*out++ = ':';
			i = gap_end - 1;
			continue;
		}
		if (i != 0 && i != gap_end)
			*out++ = ':';
		out = put_hex(out, groups[i]);
	}
	return out;
}

char *digits_put_address(char *out, const union address *address)
{
	if (!address->halves[0] && address->words[2] == htobe32(0xffff))
		return put_ipv4(out, address->bytes + 12);
	return put_ipv6(out, address->bytes);
}
