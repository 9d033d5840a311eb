/* A progress bar on stderr, if that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	bool shown;
	uint64_t total_bytes; /* 0 for a pipe */
	uint64_t drawn_ns;
};

/* For reading `fd` to its end. */
struct progress progress_start(int fd);
void progress_update(struct progress *progress, uint64_t bytes_read);
/* Leaves the line empty. */
void progress_end(struct progress *progress);
