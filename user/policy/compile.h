/* From rules to the cells that policy.h reads. */
#pragma once

#include "policy/rules.h"

/* Fills in `cells`. The rules' ranges must be finished. Fails only with -ENOMEM. */
int policy_compile(struct policy *policy);

static inline bool rule_set_has(const struct rule_set *set, size_t rule)
{
	return set->words[rule / 64] >> (rule % 64) & 1;
}

/* A listener has no peer yet, so a rule that names one cannot be for it. */
static inline bool rule_names_remote(const struct rule *rule)
{
	return rule->accepts[DIMENSION_REMOTE].count || rule->accepts[DIMENSION_REMOTE_PORT].count;
}
