#include "agent/neighbours.h"

#include <string.h>

#include "agent/registry.h"

static int add_chapter(void *context, const struct record *record)
{
	struct rulebook *book = context;
	struct policy *policy;
	struct error ignored;

	if ((record->running || record->kept) && record->policy &&
	    (path_is_within(record->target, book->target->path) ||
	     path_is_within(book->target->path, record->target)) &&
	    !policy_parse("state", record->policy, strlen(record->policy), &policy, &ignored))
		(void)rulebook_put(book, record->target, policy);
	return 0;
}

void neighbours_refresh(struct rulebook *book, uint64_t *stamp)
{
	uint64_t now = registry_stamp();

	if (now == *stamp)
		return;
	*stamp = now;
	rulebook_clear_chapters(book);
	(void)registry_for_each(add_chapter, book);
}
