/* Messages for people, on stderr. Control bytes and invalid UTF-8 are shown as escapes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LOG_FORMAT(position) __attribute__((format(printf, position, (position) + 1)))

LOG_FORMAT(1) void log_debug(const char *format, ...);
LOG_FORMAT(1) void log_info(const char *format, ...);
LOG_FORMAT(1) void log_warning(const char *format, ...);
/* Returns `code`, so that a failure is logged and returned in one expression. */
LOG_FORMAT(2) int log_error(int code, const char *format, ...);

void log_set_verbose(bool verbose);
/* Writes the messages that were held back while stderr was full. Call it before exiting. */
void log_flush(void);

/* Hands each finished line to `sink` in place of stderr; NULL restores stderr. */
void log_redirect(void (*sink)(void *context, const char *line, size_t length), void *context);
