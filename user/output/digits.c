#include "output/digits.h"

#define EIGHT_DIGITS 100000000ULL

/* Each macro counts one digit from 0 to 9. */
#define UNITS(x)                                                                                  \
	((x) | 0U << 24), ((x) | 1U << 24), ((x) | 2U << 24), ((x) | 3U << 24), ((x) | 4U << 24), \
		((x) | 5U << 24), ((x) | 6U << 24), ((x) | 7U << 24), ((x) | 8U << 24),           \
		((x) | 9U << 24)
#define TENS(x)                                                                      \
	UNITS((x) | 0U << 16), UNITS((x) | 1U << 16), UNITS((x) | 2U << 16),         \
		UNITS((x) | 3U << 16), UNITS((x) | 4U << 16), UNITS((x) | 5U << 16), \
		UNITS((x) | 6U << 16), UNITS((x) | 7U << 16), UNITS((x) | 8U << 16), \
		UNITS((x) | 9U << 16)
#define HUNDREDS(x)                                                                         \
	TENS((x) | 0U << 8), TENS((x) | 1U << 8), TENS((x) | 2U << 8), TENS((x) | 3U << 8), \
		TENS((x) | 4U << 8), TENS((x) | 5U << 8), TENS((x) | 6U << 8),              \
		TENS((x) | 7U << 8), TENS((x) | 8U << 8), TENS((x) | 9U << 8)

const uint32_t digits_of_four[] = { HUNDREDS(0U), HUNDREDS(1U), HUNDREDS(2U), HUNDREDS(3U),
				    HUNDREDS(4U), HUNDREDS(5U), HUNDREDS(6U), HUNDREDS(7U),
				    HUNDREDS(8U), HUNDREDS(9U) };

char *digits_put_large(char *out, uint64_t value)
{
	uint64_t high = value / EIGHT_DIGITS;

	if (high < EIGHT_DIGITS) {
		out = digits_trim(out, digits_spread((uint32_t)high));
	} else {
		out = digits_trim(out, digits_spread((uint32_t)(high / EIGHT_DIGITS)));
		out = digits_store(out, digits_spread((uint32_t)(high % EIGHT_DIGITS)), 8);
	}
	return digits_store(out, digits_spread((uint32_t)(value % EIGHT_DIGITS)), 8);
}

static char *put_ipv4(char *out, const __u8 *bytes)
{
	for (int i = 0; i < 4; i++) {
		out = digits_put(out, bytes[i]);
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
