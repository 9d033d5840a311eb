#include "agent/spaces.h"

#include "agent/holders.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "kernel/netns.h"

#define SEARCH_AGAIN_NS NS_PER_S

struct space *space_of(struct tracker *tracker, uint32_t inode)
{
	struct space *space = id_map_get(&tracker->spaces_by_inode, inode);

	if (space)
		return space;
	space = calloc(1, sizeof(*space));
	if (!space || id_map_put(&tracker->spaces_by_inode, inode, space)) {
		free(space);
		return NULL;
	}
	space->inode = inode;
	space->fd = -1;
	TAILQ_INSERT_TAIL(&tracker->spaces, space, link);
	return space;
}

static bool is_needed(const struct space *space)
{
	return !LIST_EMPTY(&space->flows) || space->wants_sweep;
}

static void open_if_needed(void *context, uint32_t inode, const char *path)
{
	struct tracker *tracker = context;
	struct space *space = id_map_get(&tracker->spaces_by_inode, inode);

	if (space && space->fd < 0 && is_needed(space))
		space->fd = netns_open(path, inode);
}

static int open_through_socket(const struct space *space)
{
	AUTO_CLOSE int socket = borrow_socket(&space->holder, 0);

	return socket < 0 ? socket : netns_of_socket(socket, space->inode);
}

/* From the cheapest way to the dearest. */
static void search(struct tracker *tracker, struct space *space)
{
	const struct tracked *newest = LIST_FIRST(&space->flows);
	const struct opening *opening = LIST_FIRST(&space->openings);
	uint32_t pid = newest ? newest->flow.owner.pid : opening ? opening->owner.pid : 0;

	space->fd = netns_of_process(pid ?: space->holder.pid, space->inode);
	if (space->fd >= 0 || monotonic_ns() < space->next_search_ns)
		return;
	netns_for_each(open_if_needed, tracker);
	if (space->fd < 0)
		space->fd = open_through_socket(space);
	if (space->fd < 0 && !holders_scan(tracker))
		space->fd = open_through_socket(space);
	if (space->fd < 0)
		space->next_search_ns = monotonic_ns() + SEARCH_AGAIN_NS;
}

static int move_to(struct tracker *tracker, uint32_t inode, int fd)
{
	int result = tracker->current_inode == inode ? 0 : netns_enter(fd);

	if (!result)
		tracker->current_inode = inode;
	return result;
}

int space_enter(struct tracker *tracker, struct space *space)
{
	if (space->inode == tracker->home_inode)
		return move_to(tracker, space->inode, tracker->home_fd);
	if (space->fd < 0)
		search(tracker, space);
	return space->fd < 0 ? -ENOENT : move_to(tracker, space->inode, space->fd);
}

void spaces_go_home(struct tracker *tracker)
{
	(void)move_to(tracker, tracker->home_inode, tracker->home_fd);
}

static void add_if_unknown(void *context, uint32_t inode, const char *path)
{
	struct tracker *tracker = context;
	AUTO_CLOSE int fd = -1;
	struct space *space;

	if (id_map_get(&tracker->spaces_by_inode, inode))
		return;
	fd = netns_open(path, inode);
	space = fd < 0 ? NULL : space_of(tracker, inode);
	if (space) {
		space->fd = take_fd(&fd);
		space->wants_sweep = true;
	}
}

void spaces_add_unknown(struct tracker *tracker)
{
	netns_for_each(add_if_unknown, tracker);
}

void spaces_prune(struct tracker *tracker)
{
	for (struct space *space = TAILQ_FIRST(&tracker->spaces), *next; space; space = next) {
		next = TAILQ_NEXT(space, link);
		if (is_needed(space))
			continue;
		close_fd(&space->fd);
		if (!LIST_EMPTY(&space->openings) || space->untracked_flows)
			continue;
		TAILQ_REMOVE(&tracker->spaces, space, link);
		id_map_remove(&tracker->spaces_by_inode, space->inode);
		free(space);
	}
}
