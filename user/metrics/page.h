/* The metrics in Prometheus's text format. */
#pragma once

#include "metrics/catalog.h"

/* All zeros is an empty page. Its memory is reused by the next rendering. */
struct metrics_page {
	char *text;
	size_t length;
	size_t capacity;
};

/* `target` may be NULL. Fails only with -ENOMEM. */
int metrics_page_render(struct metrics_page *page, const struct agent_facts *facts,
			const char *target, const struct totals *totals);
/* Returns 0 or a negative errno. */
int metrics_page_write(const struct metrics_page *page, int fd);
void metrics_page_free(struct metrics_page *page);
