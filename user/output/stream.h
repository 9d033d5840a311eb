/* The records on stdout or in a file. */
#pragma once

#include "base/options.h"
#include "flow/observer.h"

struct stream;

/* All zeros gives the defaults. */
struct stream_settings {
	const char *output_file;
	bool dry_run; /* adds `would_limit` */
	bool once;    /* a single round: no table redraws, and no flow is hidden */
};

/* --format, --output-file, --fields, --port, --why, --active and --by. */
extern const struct option_spec stream_options[];

/* Opens the output. Starts no thread: the writer starts with the observer's `started`. */
int stream_new(const struct stream_settings *settings, struct stream **stream, struct error *error);
struct observer stream_observer(struct stream *stream);
void stream_free(struct stream *stream);
