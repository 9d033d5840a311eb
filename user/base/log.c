#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define MESSAGE_SIZE 4096

static struct {
	bool verbose;
	void (*sink)(void *context, const char *line, size_t length);
	void *context;
} logger;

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
	if (logger.sink)
		logger.sink(logger.context, line, (size_t)(end - line));
	else
		(void)fwrite(line, 1, (size_t)(end - line), stderr);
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
}
