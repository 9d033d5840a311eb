#include "kernel/ring.h"

#include <bpf/libbpf.h>

#include "base/cleanup.h"

struct ring {
	struct ring_buffer *buffer;
	ring_handler *handler;
	void *context;
	size_t drained_bytes;
};

static int on_event(void *context, void *event, size_t size)
{
	struct ring *ring = context;

	ring->handler(ring->context, event);
	ring->drained_bytes += size;
	/* Busy producers must not keep the agent here for ever. */
	return ring->drained_bytes < EVENT_RING_SIZE ? 0 : -EAGAIN;
}

int ring_open(const struct programs *programs, ring_handler *handler, void *context,
	      struct ring **ring, struct error *error)
{
	AUTO_FREE struct ring *opened = calloc(1, sizeof(*opened));

	if (opened)
		opened->buffer = ring_buffer__new(programs->events_fd, on_event, opened, NULL);
	if (!opened || !opened->buffer)
		return error_set(error, -errno,
				 "cannot map the event ring: %m; raise this process's limits on "
				 "memory and open files");
	opened->handler = handler;
	opened->context = context;
	*ring = take_pointer(opened);
	return 0;
}

bool ring_drain(struct ring *ring)
{
	ring->drained_bytes = 0;
	return ring_buffer__consume(ring->buffer) == -EAGAIN;
}

void ring_close(struct ring *ring)
{
	if (ring)
		ring_buffer__free(ring->buffer);
	free(ring);
}
