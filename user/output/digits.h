/* Numbers and addresses without printf. Each returns the end, and may write 8 bytes past it. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#include "abi.h"

#define ADDRESS_TEXT_SIZE 48
#define DIGITS_TEXT_SIZE 32

/* The four digits of each number, as values from 0 to 9, the first in the lowest byte. */
extern const uint32_t digits_of_four[10000];

/* The same for the eight digits of a value below 10^8. */
static inline uint64_t digits_spread(uint32_t value)
{
	return digits_of_four[value / 10000] | (uint64_t)digits_of_four[value % 10000] << 32;
}

/* The last `count` digits, 1 to 8, with leading zeros. */
static inline char *digits_store(char *out, uint64_t spread, unsigned int count)
{
	uint64_t text = htole64((spread | 0x3030303030303030) >> (64 - 8 * count));

	memcpy(out, &text, sizeof(text));
	return out + count;
}

char *digits_put_large(char *out, uint64_t value);

/* Without leading zeros, of which `spread` has at most seven. */
static inline char *digits_trim(char *out, uint64_t spread)
{
	unsigned int zero_bits = (unsigned int)__builtin_ctzll(spread) & 56;
	uint64_t text = htole64(spread >> zero_bits | 0x3030303030303030);

	memcpy(out, &text, sizeof(text));
	return out + 8 - zero_bits / 8;
}

static inline char *digits_put(char *out, uint64_t value)
{
	if (value < 10) {
		*out = (char)('0' + value);
		return out + 1;
	}
	if (value < 10000)
		return digits_trim(out, digits_of_four[value]) - 4;
	if (value < 100000000)
		return digits_trim(out, digits_spread((uint32_t)value));
	return digits_put_large(out, value);
}

/* As RFC 5952 has it, but mapped IPv4 as plain IPv4. */
char *digits_put_address(char *out, const union address *address);
