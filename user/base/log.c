#include "base/log.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define MESSAGE_SIZE 4096
#define HELD_SIZE 8192

static struct {
	bool verbose;
	void (*sink)(void *context, const char *line, size_t length);
	void *context;
	size_t held_length;
	char held[HELD_SIZE];
} logger;

static void deliver(const char *lines, size_t length)
{
	if (logger.sink)
		logger.sink(logger.context, lines, length);
	else
		(void)fwrite(lines, 1, length, stderr);
}

void log_flush(void)
{
	if (logger.held_length)
		deliver(logger.held, logger.held_length);
	logger.held_length = 0;
}

/* A stderr that is full from the outset must not keep the agent from starting. */
static bool hold(const char *line, size_t length)
{
	struct pollfd output = { .fd = STDERR_FILENO, .events = POLLOUT };

	if (logger.sink || length > HELD_SIZE - logger.held_length || poll(&output, 1, 0))
		return false;
	memcpy(logger.held + logger.held_length, line, length);
	logger.held_length += length;
	return true;
}

__attribute__((format(printf, 2, 0))) static void emit(const char *label, const char *format,
						       va_list arguments)
{
	char message[MESSAGE_SIZE];
	char line[TEXT_ESCAPED_SIZE(MESSAGE_SIZE) + 32];
	int saved = errno;
	char *end = stpcpy(stpcpy(line, "sockfit: "), label);

	(void)vsnprintf(message, sizeof(message), format, arguments);
	end = text_escape_terminal(end, message, strlen(message));
	*end++ = '\n';
	if (!hold(line, (size_t)(end - line))) {
		log_flush();
		deliver(line, (size_t)(end - line));
	}
	errno = saved;
}

#define EMIT(label, format)                     \
	do {                                    \
		va_list arguments;              \
		va_start(arguments, format);    \
		emit(label, format, arguments); \
		va_end(arguments);              \
	} while (0)

void log_debug(const char *format, ...)
{
	if (logger.verbose)
		EMIT("debug: ", format);
}

void log_info(const char *format, ...)
{
	EMIT("", format);
}

void log_warning(const char *format, ...)
{
	EMIT("warning: ", format);
}

int log_error(int code, const char *format, ...)
{
	EMIT("error: ", format);
	return code;
}

void log_set_verbose(bool verbose)
{
	logger.verbose = verbose;
}

void log_redirect(void (*sink)(void *context, const char *line, size_t length), void *context)
{
	logger.sink = sink;
	logger.context = context;
	if (sink)
		log_flush();
}
