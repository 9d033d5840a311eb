/* Closed flows that wait for a slow reader. As flows they take a third of the room of JSON. */
#pragma once

#include "flow/flow.h"

#define BACKLOG_LIMIT 131072

/* First in, first out. All zeros is empty, and an empty backlog holds no memory. */
struct backlog {
	struct backlog_block *first;
	struct backlog_block *last;
	size_t count;
};

/* Keeps a copy. Returns false at the limit, or if memory has run out. */
bool backlog_push(struct backlog *backlog, const struct flow *flow);
/* The oldest flow, which backlog_pop() removes. The backlog must not be empty. */
const struct flow *backlog_peek(const struct backlog *backlog);
void backlog_pop(struct backlog *backlog);
/* Returns how many flows it held. */
size_t backlog_clear(struct backlog *backlog);
