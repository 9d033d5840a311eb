/* Rules that can never match, because an earlier one always does first. */
#pragma once

#include "policy/rules.h"

/* The first rule that alone takes every connection of rule `index`, or NULL. */
const struct rule *policy_shadow_of(const struct policy *policy, size_t index);
