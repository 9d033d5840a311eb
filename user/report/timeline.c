#include "report/timeline.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

static uint64_t first_slot(const struct timeline *timeline)
{
	return timeline->from_us / timeline->width_us;
}

static void merge(struct bucket *into, const struct bucket *from)
{
	for (int series = 0; series < SERIES_COUNT; series++) {
		if (series < SERIES_FIRST_PEAK)
			into->values[series] += from->values[series];
		else
			into->values[series] = fmax(into->values[series], from->values[series]);
		into->seconds[series] += from->seconds[series];
	}
	for (int limit = 0; limit < LIMIT_COUNT; limit++)
		into->limits[limit] += from->limits[limit];
}

static void double_width(struct timeline *timeline)
{
	int odd = (int)(first_slot(timeline) % 2);

	for (int index = 1; index < TIMELINE_BUCKETS; index++) {
		struct bucket bucket = timeline->buckets[index];

		timeline->buckets[index] = (struct bucket){ 0 };
		merge(&timeline->buckets[(index + odd) / 2], &bucket);
	}
	timeline->width_us *= 2;
}

static void make_room(struct timeline *timeline, uint64_t from_us, uint64_t to_us)
{
	bool empty = !timeline->width_us;
	size_t shift;

	if (empty) {
		timeline->from_us = from_us;
		timeline->width_us = 1;
	}
	from_us = MIN(from_us, timeline->from_us);
	to_us = MAX(to_us, timeline->to_us);
	while ((to_us - 1) / timeline->width_us - from_us / timeline->width_us >=
	       TIMELINE_BUCKETS) {
		if (empty)
			timeline->width_us *= 2;
		else
			double_width(timeline);
	}
	shift = first_slot(timeline) - from_us / timeline->width_us;
	if (shift) {
		memmove(timeline->buckets + shift, timeline->buckets,
			(TIMELINE_BUCKETS - shift) * sizeof(struct bucket));
		memset(timeline->buckets, 0, shift * sizeof(struct bucket));
	}
	timeline->from_us = from_us;
	timeline->to_us = to_us;
}

static void fill(struct bucket *bucket, const struct stretch *stretch, double seconds)
{
	for (int series = 0; series < SERIES_COUNT; series++) {
		double value = stretch->values[series];

		if (isnan(value))
			continue;
		if (series < SERIES_FIRST_PEAK)
			bucket->values[series] += value * seconds;
		else
			bucket->values[series] = MAX(bucket->values[series], value);
		bucket->seconds[series] += (float)seconds;
	}
	for (int direction = 0; direction < DIRECTION_COUNT; direction++)
		if (stretch->limits[direction] != LIMIT_UNKNOWN)
			bucket->limits[stretch->limits[direction]] += seconds;
}

void timeline_add(struct timeline *timeline, const struct stretch *stretch)
{
	uint64_t at = stretch->from_us;
	/* A lone sample covers no time, but must still be drawn. */
	uint64_t end = MAX(stretch->to_us, at + 1);

	make_room(timeline, at, end);
	for (uint64_t slot = at / timeline->width_us; at < end; slot++) {
		uint64_t next = MIN(end, (slot + 1) * timeline->width_us);

		fill(&timeline->buckets[slot - first_slot(timeline)], stretch,
		     (double)(next - at) / US_PER_S);
		at = next;
	}
}

int timeline_length(const struct timeline *timeline)
{
	if (!timeline->width_us)
		return 0;
	return (int)((timeline->to_us - 1) / timeline->width_us - first_slot(timeline)) + 1;
}

uint64_t timeline_edge_us(const struct timeline *timeline, int index)
{
	uint64_t edge = (first_slot(timeline) + (uint64_t)index) * timeline->width_us;

	return MIN(MAX(edge, timeline->from_us), timeline->to_us);
}

static double bucket_seconds(const struct timeline *timeline, int index)
{
	return (double)(timeline_edge_us(timeline, index + 1) - timeline_edge_us(timeline, index)) /
	       US_PER_S;
}

double timeline_value(const struct timeline *timeline, int index, enum series series)
{
	const struct bucket *bucket = &timeline->buckets[index];

	if (bucket->seconds[series] <= 0)
		return NAN;
	return bucket->values[series] / (series < SERIES_FIRST_PEAK ? bucket->seconds[series] : 1);
}

double timeline_total(const struct timeline *timeline, int index, enum series series)
{
	const struct bucket *bucket = &timeline->buckets[index];

	if (bucket->seconds[series] <= 0)
		return NAN;
	return bucket->values[series] / bucket_seconds(timeline, index);
}

double timeline_flows(const struct timeline *timeline, int index, int limit)
{
	return timeline->buckets[index].limits[limit] / bucket_seconds(timeline, index);
}
