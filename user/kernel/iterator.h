/* One pass of a BPF iterator that writes entries of a fixed size. */
#pragma once

#include <stddef.h>

struct iteration {
	int link_fd;
	size_t entry_size;
	void *context;
	void (*visit)(void *context, const void *entry);
	/* Called when every entry that the kernel has produced so far has been visited. May be
	 * NULL. */
	void (*caught_up)(void *context);
};

/* An iterator over sockets sees the calling thread's network namespace. */
int iterator_run(const struct iteration *iteration);
