/* Which rule a connection gets and why, from the functions that the BPF programs call. */
#pragma once

#include "policy/rules.h"

struct question {
	struct identity id;
	enum role role;
	bool unknown[DIMENSION_COUNT]; /* a rule that names such a dimension is passed over */
	const char *cgroup;	       /* from the target: "" or "/a/b" */
};

/* Each set holds the rules that have no objection on that count. */
struct explanation {
	__u32 rule; /* or POLICY_NO_RULE */
	struct rule_set by_cgroup;
	struct rule_set by_role;
	struct rule_set by_dimension[DIMENSION_COUNT];
};

void policy_explain(const struct policy *policy, const struct question *question,
		    struct explanation *explanation);

/* The rules that accept a cgroup, given by its path from the target. */
struct rule_set policy_rules_for_cgroup(const struct policy *policy, const char *cgroup);
