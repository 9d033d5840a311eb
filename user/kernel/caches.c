#include "kernel/caches.h"

#include <stdio.h>
#include <sys/stat.h>

#include <bpf/bpf.h>

#include "base/cleanup.h"

struct pruning {
	const struct programs *programs;
	const char *mount;
};

int caches_find_cgroup(const struct programs *programs, uint64_t id, struct cgroup_entry *entry)
{
	return bpf_map_lookup_elem(programs->cgroups_fd, &id, entry) || !entry->ready ? -ENOENT : 0;
}

static bool cgroup_has_gone(const struct pruning *pruning, const struct cgroup_rules_key *key)
{
	char directory[PATH_MAX + CGROUP_PATH_SIZE];
	struct cgroup_entry entry;
	struct stat status;

	if (caches_find_cgroup(pruning->programs, key->cgroup_id, &entry) ||
	    entry.length == CGROUP_PATH_SIZE - 1)
		return false;
	(void)snprintf(directory, sizeof(directory), "%s%.*s", pruning->mount, (int)entry.length,
		       entry.path);
	return stat(directory, &status) ? errno == ENOENT : status.st_ino != key->cgroup_id;
}

static bool answer_is_stale(const struct pruning *pruning, const struct cgroup_rules_key *key)
{
	struct cgroup_entry entry;

	return key->generation != pruning->programs->host->generation ||
	       caches_find_cgroup(pruning->programs, key->cgroup_id, &entry);
}

/* The keys of both maps begin with the cgroup's id. */
static void prune(int map_fd, const struct pruning *pruning,
		  bool (*is_stale)(const struct pruning *, const struct cgroup_rules_key *))
{
	struct cgroup_rules_key next = { 0 };
	bool more = !bpf_map_get_next_key(map_fd, NULL, &next);

	/* The walk starts over when the kernel evicts its key, so it needs a bound. */
	for (int i = 0; more && i < CACHED_CGROUPS; i++) {
		const struct cgroup_rules_key key = next;

		more = !bpf_map_get_next_key(map_fd, &key, &next);
		if (is_stale(pruning, &key))
			(void)bpf_map_delete_elem(map_fd, &key);
	}
}

void caches_prune(const struct programs *programs, const char *mount)
{
	const struct pruning pruning = { programs, mount };

	prune(programs->cgroups_fd, &pruning, cgroup_has_gone);
	prune(programs->cgroup_rules_fd, &pruning, answer_is_stale);
}
