#include "cmd/print_line.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define LINE_SIZE 4096

void print_line(const char *format, ...)
{
	char raw[LINE_SIZE];
	char shown[TEXT_ESCAPED_SIZE(LINE_SIZE)];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	*text_escape_terminal(shown, raw, strlen(raw)) = 0;
	puts(shown);
}
