#include "unit.h"

#include <string.h>

#include "top/cells.h"

TEST(a_bar_measures_against_the_cap_where_there_is_one)
{
	struct flow flow = { .sample = { .send_queue = 500, .send_mem = 1000, .sndbuf = 4000 } };

	assert_string_equal(cell_bar(send_occupancy(&flow), 6).text, "(#   )");
	flow.standing.send_cap = 1000;
	assert_string_equal(cell_bar(send_occupancy(&flow), 6).text, "[##  ]");
	flow.sample.send_queue = 9000;
	assert_string_equal(cell_bar(send_occupancy(&flow), 6).text, "[####]");
	flow.sample.send_queue = 1;
	assert_string_equal(cell_bar(send_occupancy(&flow), 6).text, "[.   ]");
	assert_string_equal(cell_bar(recv_occupancy(&flow), 6).text, "(    )");
}

TEST(rates_and_times_fit_in_five_columns)
{
	for (uint64_t value = 1; value < 1e14; value += 1 + value / 5000) {
		assert_in_range(strlen(cell_rate((double)value).text), 1, 5);
		assert_in_range(strlen(cell_milliseconds((uint32_t)value).text), 1, 5);
	}
	assert_string_equal(cell_rate(1460000).text, "1.5M");
	assert_string_equal(cell_milliseconds(50).text, "0.05");
	assert_string_equal(cell_milliseconds(180200).text, "180");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bar_measures_against_the_cap_where_there_is_one),
		cmocka_unit_test(rates_and_times_fit_in_five_columns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
