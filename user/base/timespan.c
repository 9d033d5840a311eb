#include "base/timespan.h"

#include <math.h>
#include <stdio.h>

#include "base/cleanup.h"

struct human human_timespan(double microseconds)
{
	static const struct {
		const char *name;
		double microseconds;
		double largest;
	} units[] = {
		{ "us", 1, 999.5 },	{ "ms", 1e3, 999.5 },  { "s", 1e6, 119.5 },
		{ "min", 60e6, 119.5 }, { "h", 3600e6, 47.5 }, { "d", 86400e6, 0 },
	};
	struct human human;
	size_t unit = 0;
	double value;

	while (unit + 1 < ARRAY_SIZE(units) &&
	       microseconds / units[unit].microseconds >= units[unit].largest)
		unit++;
	value = microseconds / units[unit].microseconds;
	(void)snprintf(human.text, sizeof(human.text), "%.*f %s",
		       value < 20 && lround(value * 10) % 10, value, units[unit].name);
	return human;
}
