#include "output/cell.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "output/digits.h"

#define UNIT_SUFFIX ".service"

struct cell cell_of(const char *format, ...)
{
	struct cell cell;
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(cell.text, sizeof(cell.text), format, arguments);
	va_end(arguments);
	return cell;
}

struct cell cell_endpoint(const union address *address, uint16_t port)
{
	char text[ADDRESS_TEXT_SIZE];

	*digits_put_address(text, address) = '\0';
	return strchr(text, ':') ? cell_of("[%s]:%u", text, port) : cell_of("%s:%u", text, port);
}

struct cell cell_service(const struct name *cgroup)
{
	const char *slash = strrchr(cgroup->bytes, '/');
	const char *last = slash && slash[1] ? slash + 1 : cgroup->bytes;
	size_t length = strlen(last);

	if (length > strlen(UNIT_SUFFIX) &&
	    !strcmp(last + length - strlen(UNIT_SUFFIX), UNIT_SUFFIX))
		length -= strlen(UNIT_SUFFIX);
	return cell_of("%.*s", (int)length, last);
}

struct cell cell_milliseconds(uint32_t microseconds)
{
	if (!microseconds || microseconds == UINT32_MAX)
		return cell_of("-");
	return cell_of("%.*f", (microseconds < 995) + (microseconds < 9950),
		       MIN(microseconds / 1e3, 99999));
}

struct cell cell_rate(double per_s)
{
	static const char *const suffixes[] = { "", "k", "M", "G", "T" };
	int power = 0;

	for (; per_s >= 999.5 && power < 4; power++)
		per_s /= 1000;
	return cell_of("%.*f%s", power && per_s < 99.95, per_s, suffixes[power]);
}

struct cell cell_percent(double share)
{
	double percent = 100 * share;

	return cell_of("%.*f%%", percent >= 0.05 && percent < 9.95, percent);
}
