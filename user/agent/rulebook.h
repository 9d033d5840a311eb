/* Which rule a flow has: the agent's own, or that of an agent which tunes beside it. */
#pragma once

#include "base/id_map.h"
#include "kernel/programs.h"
#include "policy/rules.h"

/* For so long after a reload, a flow may still have begun under the policy before. */
#define RULEBOOK_OVERLAP_NS (2 * NS_PER_S)

/* The policy of one target. */
struct chapter {
	struct chapter *next;
	struct policy *policy;
	struct policy *previous; /* or NULL */
	char target[CGROUP_PATH_SIZE];
};

struct cgroup_match {
	struct rule_set current;
	struct rule_set previous;
};

/* A cgroup that has sockets of ours. */
struct group {
	uint64_t id;
	struct name *path;
	const struct chapter *chapter; /* NULL if no policy covers it */
	struct cgroup_match match;
	uint32_t edition; /* of the book, when `chapter` and `match` were worked out */
	uint32_t users;
	bool was_idle;
};

struct rulebook {
	const struct programs *programs;
	const struct target *target;
	struct chapter *chapters;
	struct id_map groups;
	uint32_t edition; /* moves on with each change */
	uint64_t changed_ns;
};

struct ruling {
	struct action action;
	struct name *rule; /* borrowed; NULL if none matches */
};

/* Takes `policy` over, also when it fails. The target's policy so far becomes `previous`. */
int rulebook_put(struct rulebook *book, const char *target, struct policy *policy);
void rulebook_clear_chapters(struct rulebook *book);
void rulebook_free(struct rulebook *book);

/* Counts one more user of the group. NULL without memory. */
struct group *rulebook_join(struct rulebook *book, uint64_t cgroup_id);
/* Forgets the groups that have had no user since the last call. */
void rulebook_prune(struct rulebook *book);

/* The generation of the group's previous policy while flows may still stem from it, else 0. */
uint32_t rulebook_overlap(struct rulebook *book, struct group *group, uint64_t now_ns);
struct ruling rulebook_match(struct rulebook *book, struct group *group, const struct identity *id,
			     enum role role, bool previous);

/* Whether the cgroup `path` is `ancestor` or lies below it. */
bool path_is_within(const char *path, const char *ancestor);
