/* Numbers and addresses without printf. Each returns the end, and may write 8 bytes past it. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#include "abi.h"

#define ADDRESS_TEXT_SIZE 48
#define DIGITS_TEXT_SIZE 32

/* The 8 digits of a value below 10^8, first in the lowest byte: all lanes are divided at once. */
static inline uint64_t digits_spread(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
	uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;

	return tens | (twos - 10 * tens) << 8;
}

/* The last `count` digits, 1 to 8, with leading zeros. */
static inline char *digits_store(char *out, uint64_t spread, unsigned int count)
{
	uint64_t text = htole64((spread | 0x3030303030303030) >> (64 - 8 * count));

	memcpy(out, &text, sizeof(text));
	return out + count;
}

char *digits_put_large(char *out, uint64_t value);

static inline char *digits_put(char *out, uint64_t value)
{
	uint64_t spread;

	if (value < 10) {
		*out = (char)('0' + value);
		return out + 1;
	}
	if (value >= 100000000)
		return digits_put_large(out, value);
	spread = digits_spread((uint32_t)value);
	return digits_store(out, spread, 8 - (unsigned int)__builtin_ctzll(spread) / 8);
}

/* As RFC 5952 has it, but mapped IPv4 as plain IPv4. */
char *digits_put_address(char *out, const union address *address);
