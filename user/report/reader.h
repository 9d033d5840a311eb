/* From a JSON recording to records, a line at a time. */
#pragma once

#include "report/record.h"

struct reader_hooks {
	void *self;
	/* The record is borrowed. A negative errno ends the reading. */
	int (*record)(void *self, const struct record *record);
	/* After each block; may be NULL. */
	void (*progress)(void *self, uint64_t bytes_read);
};

/* Reads to the end. Bad input fails with -EINVAL, and an error that starts with "NAME:LINE: ". */
int reader_read(int fd, const char *name, const struct reader_hooks *hooks, struct skipped *skipped,
		struct error *error);
