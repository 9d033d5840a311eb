/*
 * A descriptor that is given whole lines only, even if the process ends while its reader stalls.
 * Its flags and its size belong to whoever else has it open, so they are left alone.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum sink_kind {
	SINK_FILE,	  /* takes any amount without waiting for a reader */
	SINK_PIPE,	  /* tells how much fits */
	SINK_SHARED_PIPE, /* has other writers, so only small writes stay in one piece */
	SINK_DEVICE,	  /* a terminal or a socket */
};

struct sink {
	int fd;
	enum sink_kind kind;
};

struct sink sink_of(int fd);

/* Waits for room, or until `wake_fd` is readable. Returns whether there is room. */
bool sink_wait(const struct sink *sink, int wake_fd);
/* After sink_wait(): the length of the lines that can go without blocking. 0 means "not yet". */
size_t sink_fit(const struct sink *sink, const char *lines, size_t length);
/* `*written` covers whole lines. After an error, a file is cut back to its last whole line. */
int sink_write(const struct sink *sink, const char *lines, size_t length, size_t *written);
bool sink_reader_gone(const struct sink *sink);
