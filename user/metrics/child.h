/*
 * The process that talks to the network. It has no privileges, and the agent never reads from it.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "metrics/page.h"

struct child {
	pid_t pid; /* 0 if there is none */
	int channel;
	int lifeline; /* the child is killed when this closes */
};

/* Forks, and waits until the child has given up its privileges. The caller keeps `listener`. */
int child_start(struct child *child, int listener, struct error *error);
/* With `page` NULL, only shows that the agent lives. -EAGAIN: try later. -EPIPE: it has died. */
int child_update(const struct child *child, bool attached, const struct metrics_page *page);
void child_stop(struct child *child);
