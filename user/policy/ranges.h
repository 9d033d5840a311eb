/* Addresses and ports, as ranges of the 128-bit numbers that policy.h compares. */
#pragma once

#include <stdint.h>

#include "policy/rules.h"

typedef unsigned __int128 point_number;

#define POINT_NUMBER_MAX (~(point_number)0)

static inline point_number point_to_number(struct point point)
{
	return (point_number)point.high << 64 | point.low;
}

static inline struct point point_from_number(point_number number)
{
	return (struct point){ (uint64_t)(number >> 64), (uint64_t)number };
}

/* IPv4, which comes out mapped, or IPv6. */
int ranges_parse_address(const char *text, union address *address, struct error *error);
int ranges_parse_port(const char *text, uint16_t *port, struct error *error);

/* An address or a prefix. No IPv6 prefix shorter than /96 takes in IPv4, not even ::/0. */
int ranges_add_prefix(struct range_list *list, const char *text, struct error *error);
/* A port, or FIRST-LAST. */
int ranges_add_ports(struct range_list *list, const char *text, struct error *error);

/* Sorts, and merges ranges that touch. Nothing may be added afterwards. */
void ranges_finish(struct range_list *list);
/* Whether `outer` accepts all that `inner` does. Both must be finished. */
bool ranges_cover(const struct range_list *outer, const struct range_list *inner);
