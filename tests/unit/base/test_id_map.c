#include "unit.h"

#include <stdlib.h>

#include "base/id_map.h"

#define IDS 20000

static char values[IDS];

static void assert_holds(const struct id_map *map, void *const *expected, uint64_t stride)
{
	size_t count = 0;
	size_t visited = 0;

	for (uint64_t i = 0; i < IDS; i++) {
		assert_ptr_equal(id_map_get(map, (i + 1) * stride), expected[i]);
		count += expected[i] != NULL;
	}
	id_map_for_each(map, slot)
		visited++;
	assert_int_equal(map->count, count);
	assert_int_equal(visited, count);
}

/* It fills and drains in turn, so that it both grows and shrinks. */
static void compare_with_an_array(uint64_t stride)
{
	void **expected = calloc(IDS, sizeof(*expected));
	unsigned short seed[3] = { 1, 2, 3 };
	struct id_map map = { 0 };

	for (int phase = 0; phase < 4; phase++) {
		for (int step = 0; step < 5 * IDS; step++) {
			uint64_t i = nrand48(seed) % IDS;

			if (nrand48(seed) % 100 < (phase % 2 ? 2 : 90)) {
				expected[i] = &values[nrand48(seed) % IDS];
				assert_int_equal(id_map_put(&map, (i + 1) * stride, expected[i]),
						 0);
			} else {
				assert_ptr_equal(id_map_remove(&map, (i + 1) * stride),
						 expected[i]);
				expected[i] = NULL;
			}
		}
		assert_holds(&map, expected, stride);
	}
	id_map_clear(&map);
	free(expected);
}

TEST(it_agrees_with_an_array)
{
	compare_with_an_array(1);
	compare_with_an_array(4097);
	compare_with_an_array(1ULL << 16);
}

TEST(an_empty_table_and_the_id_zero_hold_nothing)
{
	struct id_map map = { 0 };

	assert_null(id_map_get(&map, 1));
	assert_null(id_map_remove(&map, 1));
	assert_int_equal(id_map_put(&map, 1, values), 0);
	assert_null(id_map_get(&map, 0));
	assert_null(id_map_remove(&map, 0));
	id_map_clear(&map);
}

TEST(a_burst_gives_its_memory_back)
{
	struct id_map map = { 0 };

	for (uint64_t id = 1; id <= 100000; id++)
		assert_int_equal(id_map_put(&map, id, values), 0);
	for (uint64_t id = 1; id <= 100000; id++)
		id_map_remove(&map, id);
	assert_in_range(map.capacity, 0, 4096);
	id_map_clear(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_agrees_with_an_array),
		cmocka_unit_test(an_empty_table_and_the_id_zero_hold_nothing),
		cmocka_unit_test(a_burst_gives_its_memory_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
