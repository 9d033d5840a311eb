#include "output/stamp.h"

#include "base/clock.h"

#define FRACTION_AT (sizeof("2000-01-01T00:00:00.") - 1)

void stamp_sync(struct stamp *stamp)
{
	uint64_t before = monotonic_ns();
	uint64_t offset = clock_ns(CLOCK_REALTIME) - before;
	uint64_t uncertainty = monotonic_ns() - before + NS_PER_US;

	/* Noise in the readings must not make the times of records go back and forth. */
	if (offset - stamp->offset_ns + uncertainty > 2 * uncertainty)
		stamp->offset_ns = offset;
}

void stamp_format(struct stamp *stamp, uint64_t wall_ns)
{
	uint64_t microseconds = wall_ns / NS_PER_US;
	time_t second = (time_t)(wall_ns / NS_PER_S);

	if ((uint64_t)second != stamp->second || !stamp->text[0]) {
		struct tm parts = { 0 };

		gmtime_r(&second, &parts);
		(void)strftime(stamp->text, sizeof(stamp->text), "%Y-%m-%dT%H:%M:%S.", &parts);
		stamp->second = (uint64_t)second;
	}
	*digits_store(stamp->text + FRACTION_AT, digits_spread(microseconds % US_PER_S), 6) = 'Z';
	stamp->microseconds_length =
		(uint8_t)(digits_put(stamp->microseconds, microseconds) - stamp->microseconds);
	stamp->wall_ns = wall_ns;
}
