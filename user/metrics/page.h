/* The metrics in Prometheus's text format. */
#pragma once

#include "metrics/catalog.h"

/* All zeros is an empty page. Its memory is reused by the next rendering. */
struct page {
	char *text;
	size_t length;
	size_t capacity;
};

/* `target` may be NULL. Fails only with -ENOMEM. */
int page_render(struct page *page, const struct agent_facts *facts, const char *target,
		const struct totals *totals);
/* Returns 0 or a negative errno. */
int page_write(const struct page *page, int fd);
void page_free(struct page *page);
