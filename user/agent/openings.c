#include "agent/openings.h"

#include <arpa/inet.h>
#include <string.h>

#include "agent/spaces.h"
#include "base/cleanup.h"

static uint64_t port_key(const struct identity *id)
{
	return (uint64_t)id->netns << 16 | id->local_port;
}

struct opening *opening_of(struct tracker *tracker, const struct identity *id, bool listens)
{
	struct opening *opening = id_map_get(&tracker->openings, id->cookie);
	struct space *space = space_of(tracker, id->netns);

	if (opening && opening->listens == listens && port_key(&opening->id) == port_key(id)) {
		opening->sweep = opening->space->sweeps;
		return opening;
	}
	if (opening)
		opening_remove(tracker, opening);
	opening = space ? calloc(1, sizeof(*opening)) : NULL;
	if (!opening || id_map_put(&tracker->openings, id->cookie, opening)) {
		free(opening);
		return NULL;
	}
	*opening = (struct opening){ .id = *id, .space = space, .sweep = space->sweeps };
	LIST_INSERT_HEAD(&space->openings, opening, link);
	if (listens) {
		opening->next_on_port = id_map_get(&tracker->listeners, port_key(id));
		opening->listens = !id_map_put(&tracker->listeners, port_key(id), opening);
	}
	return opening;
}

static void leave_port(struct tracker *tracker, struct opening *listener)
{
	uint64_t key = port_key(&listener->id);
	struct opening *first = id_map_remove(&tracker->listeners, key);
	struct opening **link = &first;

	while (*link && *link != listener)
		link = &(*link)->next_on_port;
	if (*link)
		*link = listener->next_on_port;
	if (first)
		(void)id_map_put(&tracker->listeners, key, first);
}

void opening_remove(struct tracker *tracker, struct opening *opening)
{
	if (opening->listens)
		leave_port(tracker, opening);
	id_map_remove(&tracker->openings, opening->id.cookie);
	LIST_REMOVE(opening, link);
	free(opening);
}

void openings_prune(struct tracker *tracker, struct space *space, uint32_t sweep)
{
	for (struct opening *opening = LIST_FIRST(&space->openings), *next; opening;
	     opening = next) {
		next = LIST_NEXT(opening, link);
		if (opening->sweep != sweep)
			opening_remove(tracker, opening);
	}
}

/* Ranks as the kernel does: the exact address, then IPv4's wildcard, then IPv6's. 0 is no match. */
static int fit(const struct identity *listener, const struct identity *flow)
{
	static const union address any_ipv6;
	static const union address any_ipv4 = { .bytes = { [10] = 0xff, 0xff } };
	const size_t mapped_prefix = 12;
	int device = listener->bound_device != 0;

	if (device && listener->bound_device != flow->bound_device)
		return 0;
	if (!memcmp(listener->local.bytes, flow->local.bytes, sizeof(flow->local)))
		return 6 + device;
	if (!memcmp(listener->local.bytes, any_ipv4.bytes, sizeof(any_ipv4)))
		return memcmp(flow->local.bytes, any_ipv4.bytes, mapped_prefix) ? 0 : 4 + device;
	return memcmp(listener->local.bytes, any_ipv6.bytes, sizeof(any_ipv6)) ? 0 : 2 + device;
}

const struct opening *opening_listener(const struct tracker *tracker, const struct identity *flow,
				       uint64_t cookie)
{
	const struct opening *best = cookie ? id_map_get(&tracker->openings, cookie) : NULL;
	int best_fit = 0;

	if (best)
		return best;
	for (const struct opening *listener = id_map_get(&tracker->listeners, port_key(flow));
	     listener; listener = listener->next_on_port) {
		int rank = listener->id.cgroup_id == flow->cgroup_id ? fit(&listener->id, flow) : 0;

		if (rank > best_fit) {
			best = listener;
			best_fit = rank;
		}
	}
	return best;
}
