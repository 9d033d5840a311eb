#include <stdlib.h>

#include "base/cleanup.h"
#include "sizing.h"
#include "unit.h"

#define END(array) ((array) + ARRAY_SIZE(array))
#define TRIALS 100000
#define LARGEST_CAP (1024 * MIB)

static const uint32_t option_sizes[] = { 0, TIMESTAMP_OPTION_BYTES, MD5_OPTION_BYTES };
static const uint32_t mss_settings[] = { SETTING_AUTO, 8192, 16384, 24576 };
static const uint32_t caps[] = { 32 * KIB, 100000, 256 * KIB, 32 * MIB, LARGEST_CAP };

/* Every magnitude is as likely as any other. */
static uint32_t any_size(unsigned short seed[3])
{
	uint32_t bits = (uint32_t)jrand48(seed);

	return bits >> nrand48(seed) % 32;
}

static void check_route(uint32_t setting, uint32_t route, uint32_t options)
{
	uint32_t limit = setting == SETTING_AUTO ? 24576 : setting;
	uint32_t expected = 0;

	for (uint32_t payload = 8192; payload <= limit && payload + options <= route;
	     payload += 8192)
		expected = payload + options;
	assert_int_equal(mss_for_route(setting, route, options), expected);
	assert_int_equal(mss_has_our_form(expected), expected != 0);
}

TEST(a_route_gets_the_largest_multiple_that_fits)
{
	for (const uint32_t *setting = mss_settings; setting < END(mss_settings); setting++)
		for (const uint32_t *options = option_sizes; options < END(option_sizes); options++)
			for (uint32_t route = 0; route <= UINT16_MAX; route++)
				check_route(*setting, route, *options);
	assert_int_equal(mss_for_route(SETTING_OFF, 65535, 12), 0);
}

TEST(a_listener_gets_one_unit_unless_told_otherwise)
{
	assert_int_equal(mss_for_listener(SETTING_AUTO, 12), 8204);
	assert_int_equal(mss_for_listener(16384, 20), 16404);
	assert_int_equal(mss_for_listener(SETTING_OFF, 12), 0);
}

TEST(the_usual_sizes_of_applications_are_not_taken_for_ours)
{
	static const uint32_t usual[] = { 0, 536, 1448, 1460, 8948, 8960, 65483 };

	for (const uint32_t *mss = usual; mss < END(usual); mss++)
		assert_false(mss_has_our_form(*mss));
	for (uint32_t size = 2 * KIB; size <= 64 * MIB; size += KIB)
		assert_false(buffer_is_marked(size));
}

TEST(the_clamp_fills_the_cap_to_within_a_segment)
{
	for (const uint32_t *cap = caps; cap < END(caps); cap++) {
		for (uint32_t mss = 0; mss <= UINT16_MAX; mss++) {
			uint64_t segment = mss ?: 1;
			uint64_t clamp = send_clamp(*cap, mss, 0, 0);

			assert_true(clamp >= MIN_SEGMENTS);
			assert_true(clamp == MIN_SEGMENTS || clamp * segment <= *cap);
			assert_true((clamp + 1) * segment > *cap);
			assert_int_equal(send_clamp(*cap, mss, 10 * mss, 10), clamp);
		}
	}
}

TEST(the_clamp_widens_for_small_packets_and_never_narrows)
{
	unsigned short seed[3] = { 1 };

	assert_int_equal(send_clamp(64 * KIB, 8948, 2000, 20), 655);
	for (int i = 0; i < TRIALS; i++) {
		uint32_t cap = any_size(seed), mss = any_size(seed) % 65536;
		uint32_t bytes = any_size(seed), packets = any_size(seed);

		assert_true(send_clamp(cap, mss, bytes, packets) >= send_clamp(cap, mss, 0, 0));
	}
}

TEST(no_window_is_below_four_segments)
{
	for (const uint32_t *cap = caps; cap < END(caps); cap++)
		for (uint32_t mss = 0; mss <= UINT16_MAX; mss++)
			if (*cap >= 4 * mss)
				assert_int_equal(recv_window(*cap, mss), *cap);
			else
				assert_in_range(recv_window(*cap, mss), 9 * mss / 2, 5 * mss - 1);
}

TEST(unsent_data_is_bounded_and_never_zero)
{
	unsigned short seed[3] = { 2 };

	for (int i = 0; i < TRIALS; i++) {
		uint64_t cwnd = (uint64_t)any_size(seed) * (any_size(seed) % 65536);
		uint32_t rtt_us = any_size(seed);
		uint32_t lowat = send_lowat(SETTING_AUTO, cwnd, rtt_us);

		assert_in_range(lowat, 64 * KIB, rtt_us < LIFT_MIN_RTT_US ? 128 * KIB : 2 * MIB);
		assert_true(send_lowat(SETTING_AUTO, 2 * cwnd, rtt_us) >= lowat);
		assert_in_range(auto_send_cap(cwnd), min_of(cwnd, AUTO_MAX_CAP), AUTO_MAX_CAP);
		for (const uint32_t *cap = caps; cap < END(caps); cap++)
			assert_in_range(send_lowat(*cap, cwnd, rtt_us), 16 * KIB,
					min_of(*cap / 2, 256 * KIB));
	}
	assert_int_equal(send_lowat(SETTING_AUTO, 512ULL * KIB, 4000), 256 * KIB);
	assert_int_equal(send_lowat(SETTING_AUTO, 8ULL * MIB, 180000), MIB);
}

TEST(a_marked_size_is_close_and_survives_the_kernels_doubling)
{
	unsigned short seed[3] = { 3 };

	for (int i = 0; i < TRIALS; i++) {
		uint64_t wanted = (uint64_t)any_size(seed) * 2;
		uint32_t possible = clamp_to(wanted, 16 * KIB, MAX_BUFFER);
		uint32_t size = buffer_marked(wanted);

		assert_true(buffer_is_marked(size));
		assert_in_range(size, possible - 16, possible + BUFFER_GRAIN);
		assert_true(size <= INT32_MAX);
		assert_int_equal(size / 2 * 2, size);
		assert_int_equal(buffer_marked(size), size);
	}
	assert_in_range(recv_buffer(LARGEST_CAP), LARGEST_CAP, INT32_MAX);
}

TEST(the_brake_leaves_a_segment_and_stays_within_the_room)
{
	for (uint32_t mss = 0; mss <= UINT16_MAX; mss++) {
		uint32_t window = recv_window(256 * KIB, mss), buffer = recv_buffer(window);

		assert_int_equal(recv_brake(window, buffer, 0, mss), window);
		assert_int_equal(recv_brake(window, buffer, buffer + 1, mss), mss);
		assert_in_range(recv_brake(window, buffer, buffer - 100 * KIB, mss), mss,
				100 * KIB);
	}
}

TEST(a_buffer_can_shrink_to_its_limit_whatever_packets_cost)
{
	for (uint32_t share = 1; share <= UINT8_MAX; share++) {
		for (uint32_t window = 32 * KIB; window <= 64 * MIB; window += window / 3) {
			uint32_t offered = recv_window_that_fits(window, share);
			uint32_t needed =
				recv_buffer_in_use(0, recv_window_at_cost(offered, share));

			assert_true(needed <= recv_buffer(window));
			if (share < HALF_SHARE)
				assert_true(needed + 32 >= 256ULL * offered / share);
		}
	}
}

/* One metering period of a flow whose path carries `rate` bytes a microsecond. */
static uint32_t next_window(uint32_t window, uint32_t rate, uint32_t min_rtt_us, uint32_t rtt_us)
{
	struct arrival arrival = { .period_us = auto_period_us(min_rtt_us, rtt_us),
				   .min_rtt_us = min_rtt_us,
				   .rcv_rtt_us = rtt_us };

	arrival.bytes = min_of((uint64_t)rate * arrival.period_us,
			       (uint64_t)window * arrival.period_us / rtt_us);
	return auto_recv_cap(window, &arrival);
}

static uint32_t settled(uint32_t window, int periods, uint32_t rate, uint32_t rtt_us)
{
	while (periods--)
		window = next_window(window, rate, rtt_us, rtt_us);
	return window;
}

TEST(an_auto_window_opens_within_five_periods_and_then_rests)
{
	unsigned short seed[3] = { 4 };

	for (int i = 0; i < TRIALS; i++) {
		uint32_t rate = 1 + any_size(seed) % 5000;
		uint32_t rtt_us = 1 + nrand48(seed) % AUTO_NEAR_RTT_US;
		uint64_t in_flight = (uint64_t)rate * rtt_us;
		uint32_t window = settled(AUTO_MIN_RECV_CAP, 10, rate, rtt_us);

		assert_true(settled(AUTO_MIN_RECV_CAP, 5, rate, rtt_us) >= in_flight);
		assert_in_range(window, 2 * in_flight, max_of(4 * in_flight, AUTO_MIN_RECV_CAP));
		assert_int_equal(settled(window, 10, rate, rtt_us), window);
	}
}

TEST(an_auto_window_sinks_gently_when_the_rate_falls)
{
	uint32_t wide = settled(AUTO_MIN_RECV_CAP, 10, 1250, 4000);

	assert_in_range(settled(wide, 1, 1, 4000), wide / 8 * 7, wide - 1);
	assert_int_equal(settled(wide, 100, 1, 4000), AUTO_MIN_RECV_CAP);
}

TEST(a_queue_on_the_path_widens_the_window_but_a_slow_reader_does_not)
{
	struct arrival arrival = {
		.bytes = 200 * KIB, .period_us = 90000, .min_rtt_us = 2000, .rcv_rtt_us = 90000
	};

	assert_int_equal(auto_recv_cap(AUTO_MIN_RECV_CAP, &arrival), 600 * KIB);
	arrival.unread = 150 * KIB;
	assert_int_equal(auto_recv_cap(AUTO_MIN_RECV_CAP, &arrival), AUTO_MIN_RECV_CAP);
}

TEST(no_reading_takes_an_auto_window_out_of_bounds)
{
	unsigned short seed[3] = { 5 };

	for (int i = 0; i < TRIALS; i++) {
		struct arrival arrival;
		uint32_t current = clamp_to(any_size(seed), AUTO_MIN_RECV_CAP, AUTO_MAX_CAP);

		arrival.bytes = any_size(seed);
		arrival.period_us = any_size(seed);
		arrival.min_rtt_us = any_size(seed);
		arrival.rcv_rtt_us = any_size(seed);
		arrival.unread = any_size(seed);
		assert_in_range(auto_recv_cap(current, &arrival),
				max_of(AUTO_MIN_RECV_CAP, current / 8 * 7), AUTO_MAX_CAP);
	}
}

TEST(an_auto_window_holds_two_of_the_readers_batches)
{
	assert_int_equal(auto_recv_cap_for_reader(MIB, 1), MIB);
	assert_int_equal(auto_recv_cap_for_reader(MIB, MIB), 2 * MIB);
	assert_int_equal(auto_recv_cap_for_reader(MIB, INT32_MAX), AUTO_MAX_CAP);
}

TEST(only_a_cap_above_half_the_ceiling_can_need_a_lift)
{
	assert_false(cap_exceeds_ceiling(SETTING_OFF, 0));
	assert_false(cap_exceeds_ceiling(2 * MIB, 4 * MIB));
	assert_true(cap_exceeds_ceiling(2 * MIB + 1, 4 * MIB));
	assert_true(cap_exceeds_ceiling(LARGEST_CAP, INT32_MAX));
	assert_true(cap_exceeds_ceiling(SETTING_AUTO, 32 * MIB));
	assert_false(cap_exceeds_ceiling(SETTING_AUTO, 128 * MIB));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_route_gets_the_largest_multiple_that_fits),
		cmocka_unit_test(a_listener_gets_one_unit_unless_told_otherwise),
		cmocka_unit_test(the_usual_sizes_of_applications_are_not_taken_for_ours),
		cmocka_unit_test(the_clamp_fills_the_cap_to_within_a_segment),
		cmocka_unit_test(the_clamp_widens_for_small_packets_and_never_narrows),
		cmocka_unit_test(no_window_is_below_four_segments),
		cmocka_unit_test(unsent_data_is_bounded_and_never_zero),
		cmocka_unit_test(a_marked_size_is_close_and_survives_the_kernels_doubling),
		cmocka_unit_test(the_brake_leaves_a_segment_and_stays_within_the_room),
		cmocka_unit_test(a_buffer_can_shrink_to_its_limit_whatever_packets_cost),
		cmocka_unit_test(an_auto_window_opens_within_five_periods_and_then_rests),
		cmocka_unit_test(an_auto_window_sinks_gently_when_the_rate_falls),
		cmocka_unit_test(a_queue_on_the_path_widens_the_window_but_a_slow_reader_does_not),
		cmocka_unit_test(no_reading_takes_an_auto_window_out_of_bounds),
		cmocka_unit_test(an_auto_window_holds_two_of_the_readers_batches),
		cmocka_unit_test(only_a_cap_above_half_the_ceiling_can_need_a_lift),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
