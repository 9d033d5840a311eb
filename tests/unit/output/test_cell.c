#include "unit.h"

#include <string.h>

#include "output/cell.h"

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

TEST(a_share_fits_in_four_columns)
{
	for (int part = 0; part <= 100000; part++)
		assert_in_range(strlen(cell_percent(part / 1e5).text), 2, 4);
	assert_string_equal(cell_percent(0).text, "0%");
	assert_string_equal(cell_percent(0.028).text, "2.8%");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rates_and_times_fit_in_five_columns),
		cmocka_unit_test(a_share_fits_in_four_columns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
