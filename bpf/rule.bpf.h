/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the live policy asks of a socket. */
#pragma once

#include "flow.bpf.h"
#include "scope.bpf.h"

struct decision {
	struct action action;
	__u32 generation;
};

static __always_inline const void *policy_table(void)
{
	__u32 slot = 0;

	return bpf_map_lookup_elem(&live_policy, &slot);
}

/* Comparing names is slow, so it is done once for each cgroup and policy. */
static __always_inline void
learn_cgroup_rules(const void *table, const struct cgroup_rules_key *key, struct rule_set *set)
{
	const struct cgroup_entry *cgroup = bpf_map_lookup_elem(&cgroups, &key->cgroup_id);

	if (!cgroup || !cgroup->ready)
		return;
	policy_match_cgroup(table, cgroup, scope.target_length, set);
	bpf_map_update_elem(&cgroup_rules, key, set, BPF_ANY);
}

static __always_inline __u32 find_rule(const void *table, __u32 generation,
				       const struct identity *id, enum role role)
{
	const struct cgroup_rules_key key = { id->cgroup_id, generation };
	const struct rule_set *cached = bpf_map_lookup_elem(&cgroup_rules, &key);
	struct rule_set set = { 0 };

	if (cached)
		set = *cached;
	else
		learn_cgroup_rules(table, &key, &set);
	return policy_match(table, id, role, &set);
}

/* Looks the policy up once, so that the answer comes wholly from one version of it. */
__weak __noinline int match_identity(const struct identity *id, __u32 role,
				     struct decision *decision)
{
	const void *table = policy_table();
	const union policy_cell *cell = table ? policy_cell(table, CELL_HEADER) : NULL;

	if (!cell || !id || !decision)
		return 0;
	decision->generation = cell->header.generation;
	decision->action =
		policy_action(table, cell->header.first_matches_all
					     ? 0
					     : find_rule(table, cell->header.generation, id, role));
	return 0;
}

/* Only for a socket that socket_in_target() has just accepted. */
static __always_inline void decide(struct sock *sk, enum role role, struct decision *decision)
{
	struct identity id;

	read_identity(sk, &id);
	match_identity(&id, role, decision);
}

/* An accepted socket inherits its listener's backlog, so most need no state to know their role. */
static __always_inline enum role apparent_role(struct sock *sk)
{
	return sk->sk_max_ack_backlog ? ROLE_SERVER : ROLE_CLIENT;
}
