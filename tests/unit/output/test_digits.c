#include <inttypes.h>
#include <stdio.h>

#include "output/digits.h"
#include "output/stamp.h"
#include "samples.h"
#include "unit.h"

static void check_number(uint64_t value)
{
	char expected[DIGITS_TEXT_SIZE];
	char text[DIGITS_TEXT_SIZE];

	(void)snprintf(expected, sizeof(expected), "%" PRIu64, value);
	*digits_put(text, value) = '\0';
	assert_string_equal(text, expected);
}

TEST(numbers_equal_those_of_printf)
{
	uint64_t seed = 1;

	for (uint64_t value = 0; value < 20000; value++) {
		check_number(value);
		check_number(value * 10001);
	}
	for (uint64_t power = 10, i = 1; i < 20; i++, power *= 10) {
		check_number(power - 1);
		check_number(power);
	}
	check_number(UINT64_MAX);
	for (int i = 0; i < 100000; i++)
		check_number(next_random(&seed) >> i % 64);
}

TEST(ipv6_equals_inet_ntop_wherever_the_zeros_are)
{
	uint64_t seed = 2;

	for (unsigned int pattern = 0; pattern < 256; pattern++) {
		char expected[ADDRESS_TEXT_SIZE];
		char text[ADDRESS_TEXT_SIZE];
		union address address = { 0 };

		for (size_t i = 0; i < 8; i++) {
			uint16_t group = htons((uint16_t)(next_random(&seed) >> (49 + 2 * i) | 1));

			if (pattern >> i & 1)
				memcpy(address.bytes + 2 * i, &group, sizeof(group));
		}
		*digits_put_address(text, &address) = '\0';
		inet_ntop(AF_INET6, &address, expected, sizeof(expected));
		/* glibc still prints the obsolete IPv4-compatible form. */
		if (!strchr(expected, '.'))
			assert_string_equal(text, expected);
	}
}

TEST(mapped_ipv4_prints_as_ipv4)
{
	char text[ADDRESS_TEXT_SIZE];
	union address address;

	inet_pton(AF_INET6, "::ffff:0.9.105.255", &address);
	*digits_put_address(text, &address) = '\0';
	assert_string_equal(text, "0.9.105.255");
}

TEST(times_cross_seconds_and_days_in_both_directions)
{
	struct stamp stamp = { .offset_ns = 1709251199 * NS_PER_S };

	stamp_set(&stamp, NS_PER_S - 1);
	assert_memory_equal(stamp.text, "2024-02-29T23:59:59.999999Z", STAMP_TEXT_LENGTH);
	stamp_set(&stamp, NS_PER_S + 7000);
	assert_memory_equal(stamp.text, "2024-03-01T00:00:00.000007Z", STAMP_TEXT_LENGTH);
	stamp_set(&stamp, 0);
	assert_memory_equal(stamp.text, "2024-02-29T23:59:59.000000Z", STAMP_TEXT_LENGTH);
	assert_int_equal(stamp.microseconds_length, 16);
	assert_memory_equal(stamp.microseconds, "1709251199000000", 16);
}

TEST(monotonic_time_becomes_wall_time)
{
	uint64_t before = clock_ns(CLOCK_REALTIME);
	struct stamp stamp = { 0 };

	stamp_sync(&stamp);
	stamp_set(&stamp, monotonic_ns());
	assert_in_range(stamp.wall_ns, before - NS_PER_S, clock_ns(CLOCK_REALTIME) + NS_PER_S);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_equal_those_of_printf),
		cmocka_unit_test(ipv6_equals_inet_ntop_wherever_the_zeros_are),
		cmocka_unit_test(mapped_ipv4_prints_as_ipv4),
		cmocka_unit_test(times_cross_seconds_and_days_in_both_directions),
		cmocka_unit_test(monotonic_time_becomes_wall_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
