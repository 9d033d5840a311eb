/* What the programs remember of cgroups. The maps evict by themselves, but only once full. */
#pragma once

#include "kernel/programs.h"

/* Fails with -ENOENT for a cgroup that the programs have not met lately. */
int caches_find_cgroup(const struct programs *programs, uint64_t id, struct cgroup_entry *entry);
/* Forgets removed cgroups, and answers that stem from an earlier policy. */
void caches_prune(const struct programs *programs, const char *mount);
