#include "base/human.h"

#include <stdio.h>

struct human human_bytes(uint64_t bytes)
{
	static const char *const suffixes[] = { "", "K", "M", "G", "T", "P", "E" };
	struct human human;
	double value = (double)bytes;
	int power = 0;
	int tenths;

	for (; value >= 1023.5; power++)
		value /= 1024;
	tenths = (int)(value * 10 + 0.5);
	(void)snprintf(human.text, sizeof(human.text), "%.*f%s", tenths < 100 && tenths % 10, value,
		       suffixes[power]);
	return human;
}

struct human human_rate(double bytes_per_s)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB" };
	struct human human;
	int power = 0;

	for (; bytes_per_s >= 999.5 && power < 4; power++)
		bytes_per_s /= 1000;
	(void)snprintf(human.text, sizeof(human.text), "%.*f %s/s", power && bytes_per_s < 99.95,
		       bytes_per_s, units[power]);
	return human;
}
