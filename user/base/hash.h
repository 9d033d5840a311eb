#pragma once

#include <stddef.h>
#include <stdint.h>

/* FNV-1a, as a key for an id_map: never 0. An earlier hash as the seed chains the two. */
static inline uint64_t hash_bytes(const char *bytes, size_t length, uint64_t seed)
{
	uint64_t hash = (seed ^ 0xcbf29ce484222325ULL) * 0x100000001b3ULL;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001b3ULL;
	return hash ? hash : 1;
}
