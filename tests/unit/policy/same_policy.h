#pragma once

#include <string.h>

#include "policy/rules.h"

/* Whether two policies have the same target and names, and compile to the same cells. */
static inline bool same_policy(const struct policy *a, const struct policy *b)
{
	if (a->rule_count != b->rule_count || a->cell_count != b->cell_count ||
	    strcmp(a->target ?: "", b->target ?: "") != 0)
		return false;
	for (size_t i = 0; i < a->rule_count; i++)
		if (strcmp(a->rules[i].name->bytes, b->rules[i].name->bytes) != 0)
			return false;
	return !memcmp((const char *)a->cells, (const char *)b->cells,
		       a->cell_count * sizeof(*a->cells));
}
