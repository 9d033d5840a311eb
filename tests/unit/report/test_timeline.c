#include "unit.h"

#include <math.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "report/timeline.h"

#define START_US 1790000000123456ULL

static void add(struct timeline *timeline, uint64_t from_us, uint64_t length_us, double value)
{
	struct stretch stretch = { .from_us = START_US + from_us,
				   .to_us = START_US + from_us + length_us,
				   .limits = { TX_LOSS, LIMIT_UNKNOWN } };

	for (int series = 0; series < SERIES_COUNT; series++)
		stretch.values[series] = series == SERIES_SEND_CAP ? NAN : value;
	timeline_add(timeline, &stretch);
}

TEST(widening_loses_no_time_and_no_peak_in_any_order)
{
	unsigned short seed[3] = { 4, 5, 6 };

	for (int run = 0; run < 50; run++) {
		AUTO_FREE struct timeline *timeline = calloc(1, sizeof(*timeline));
		double seconds = 0, bytes = 0, peak = 0, kept_peak = 0;

		for (int step = 0; step < 30; step++) {
			uint64_t from =
				(1ULL << 36) + (uint64_t)(jrand48(seed) % (2L << step)) * 16;
			uint64_t length = 1 + (uint64_t)nrand48(seed) % 1000000;
			double value = erand48(seed) * 1000;

			add(timeline, from, length, value);
			seconds += (double)length / 1e6;
			bytes += value * (double)length / 1e6;
			peak = fmax(peak, value);
		}
		assert_in_range(timeline_length(timeline), TIMELINE_BUCKETS / 2, TIMELINE_BUCKETS);
		for (int index = 0; index < timeline_length(timeline); index++) {
			seconds -= timeline->buckets[index].limits[TX_LOSS];
			bytes -= timeline->buckets[index].values[SERIES_TX_RATE];
			kept_peak =
				fmax(kept_peak, timeline_value(timeline, index, SERIES_SEND_QUEUE));
		}
		assert_true(fabs(seconds) < 1e-6 && fabs(bytes) < 1e-3 && kept_peak == peak);
	}
}

TEST(values_stay_where_they_were_put)
{
	AUTO_FREE struct timeline *timeline = calloc(1, sizeof(*timeline));
	int last;

	add(timeline, 5000000, 1000000, 7);
	add(timeline, 0, 1000000, 10);
	add(timeline, 0, 1000000, 30);
	last = timeline_length(timeline) - 1;
	assert_float_equal(timeline_value(timeline, 0, SERIES_TX_RATE), 20, 1e-3);
	assert_float_equal(timeline_total(timeline, 0, SERIES_TX_RATE), 40, 1e-3);
	assert_float_equal(timeline_flows(timeline, 0, TX_LOSS), 2, 1e-3);
	assert_float_equal(timeline_value(timeline, last, SERIES_TX_RATE), 7, 1e-3);
	assert_true(isnan(timeline_value(timeline, last / 2, SERIES_TX_RATE)));
	assert_true(isnan(timeline_value(timeline, 0, SERIES_SEND_CAP)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(widening_loses_no_time_and_no_peak_in_any_order),
		cmocka_unit_test(values_stay_where_they_were_put),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
