#include "kernel/iterator.h"

#include <bpf/bpf.h>

#include "base/cleanup.h"

/* As much as the kernel buffers, so that each read returns whole entries and keeps none back. */
#define BUFFER_PAGES 8

int iterator_run(const struct iteration *iteration)
{
	size_t capacity = (size_t)getpagesize() * BUFFER_PAGES;
	AUTO_CLOSE int fd = bpf_iter_create(iteration->link_fd);
	AUTO_FREE char *buffer = malloc(capacity);

	if (fd < 0 || !buffer)
		return fd < 0 ? fd : -ENOMEM;
	for (;;) {
		ssize_t length = read(fd, buffer, capacity);

		if (!length)
			return 0;
		/* EAGAIN follows a million objects of which none was ours. */
		if (length < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		for (ssize_t at = 0; at < length; at += (ssize_t)iteration->entry_size)
			iteration->visit(iteration->context, buffer + at);
		if (iteration->caught_up)
			iteration->caught_up(iteration->context);
	}
}
