/* A failure in words, for callers that decide where the words go. */
#pragma once

struct error {
	char text[1024];
};

/* Records the cause and the remedy, and returns `code`, a negative errno. */
__attribute__((format(printf, 3, 4))) int error_set(struct error *error, int code,
						    const char *format, ...);
