#include "output/backlog.h"

#include <sys/mman.h>

#define BLOCK_FLOWS 1024

/* Mapped, not allocated, so that the memory of a past stall goes back to the system. */
struct backlog_block {
	struct backlog_block *next;
	size_t start;
	size_t end;
	struct flow flows[BLOCK_FLOWS];
};

bool backlog_push(struct backlog *backlog, const struct flow *flow)
{
	struct backlog_block *block = backlog->last;

	if (backlog->count == BACKLOG_LIMIT)
		return false;
	if (!block || block->end == BLOCK_FLOWS) {
		block = mmap(NULL, sizeof(*block), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (block == MAP_FAILED)
			return false;
		*(backlog->last ? &backlog->last->next : &backlog->first) = block;
		backlog->last = block;
	}
	flow_copy(&block->flows[block->end++], flow);
	backlog->count++;
	return true;
}

const struct flow *backlog_peek(const struct backlog *backlog)
{
	return &backlog->first->flows[backlog->first->start];
}

void backlog_pop(struct backlog *backlog)
{
	struct backlog_block *block = backlog->first;

	flow_release(&block->flows[block->start++]);
	backlog->count--;
	if (block->start < block->end)
		return;
	backlog->first = block->next;
	if (!backlog->first)
		backlog->last = NULL;
	munmap(block, sizeof(*block));
}

size_t backlog_clear(struct backlog *backlog)
{
	size_t count = backlog->count;

	while (backlog->count)
		backlog_pop(backlog);
	return count;
}
