/* Where the records go, and who yields when the reader is slow: samples first, closes last. */
#pragma once

#include "base/error.h"
#include "output/writer.h"

struct outlet {
	struct writer *writer;
	const char *path; /* NULL for stdout */
	int fd;		  /* the writer's */
	struct line_counts lost;
	bool error_logged;
};

/* With `path` NULL, takes stdout. `*fresh` tells whether a header is due. */
int outlet_open(struct outlet *outlet, const char *path, bool *fresh, struct error *error);
/* Opens the path again if it names another file now. Returns whether a header is due. */
bool outlet_reopen(struct outlet *outlet);
void outlet_close(struct outlet *outlet);

/* Whether a round should wait before it adds more samples. */
bool outlet_congested(const struct outlet *outlet);
bool outlet_has_room(const struct outlet *outlet, enum line_kind kind);
/* As writer_reserve(), but a line that finds no room is counted as lost. */
char *outlet_reserve(struct outlet *outlet, enum line_kind kind);
/* As writer_error(), but logs cause and remedy once, unless the reader has merely gone. */
int outlet_failure(struct outlet *outlet);
