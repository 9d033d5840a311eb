#include "unit.h"

#include <arpa/inet.h>

#include "agent/openings.h"
#include "agent/spaces.h"

static struct tracker table;
static struct space space;

/* In place of spaces.c, which needs the kernel. */
struct space *space_of(struct tracker *tracker __attribute__((unused)),
		       uint32_t inode __attribute__((unused)))
{
	return &space;
}

static struct identity at(uint64_t cookie, const char *address)
{
	struct identity id = { .cookie = cookie, .cgroup_id = 7, .netns = 1, .local_port = 80 };

	assert_int_equal(inet_pton(AF_INET6, address, id.local.bytes), 1);
	return id;
}

static struct opening *listen_as(struct identity id)
{
	return opening_of(&table, &id, true);
}

static const struct opening *listener_of(struct identity flow)
{
	return opening_listener(&table, &flow, 0);
}

static int forget_all(void **state __attribute__((unused)))
{
	openings_prune(&table, &space, UINT32_MAX);
	assert_int_equal(table.openings.count + table.listeners.count, 0);
	id_map_clear(&table.openings);
	id_map_clear(&table.listeners);
	return 0;
}

TEST(the_most_specific_listener_accepts)
{
	struct opening *any_ipv4 = listen_as(at(1, "::ffff:0.0.0.0"));
	struct opening *exact = listen_as(at(2, "::ffff:10.0.0.1"));
	struct opening *any = listen_as(at(3, "::"));

	assert_ptr_equal(listener_of(at(9, "fd00::1")), any);
	assert_ptr_equal(listener_of(at(9, "::ffff:10.0.0.1")), exact);
	opening_remove(&table, exact);
	assert_ptr_equal(listener_of(at(9, "::ffff:10.0.0.1")), any_ipv4);
	opening_remove(&table, any_ipv4);
	assert_ptr_equal(listener_of(at(9, "::ffff:10.0.0.1")), any);
}

TEST(namespaces_cgroups_and_devices_keep_listeners_apart)
{
	struct identity bound = at(1, "::");
	struct identity flow = at(9, "fd00::1");
	struct opening *listener;

	bound.bound_device = 3;
	listener = listen_as(bound);
	assert_null(listener_of(flow));
	flow.bound_device = 3;
	assert_ptr_equal(listener_of(flow), listener);
	flow.netns++;
	assert_null(listener_of(flow));
	flow.netns--;
	flow.cgroup_id++;
	assert_null(listener_of(flow));
}

TEST(a_cookie_picks_among_listeners_that_share_a_port)
{
	const struct identity flow = at(9, "fd00::1");
	struct opening *first = listen_as(at(1, "::"));
	struct opening *second = listen_as(at(2, "::"));

	assert_ptr_equal(opening_listener(&table, &flow, 1), first);
	assert_ptr_equal(opening_listener(&table, &flow, 2), second);
}

TEST(a_sweep_forgets_the_listeners_that_it_did_not_see)
{
	struct opening *seen = listen_as(at(1, "fd00::1"));

	listen_as(at(2, "fd00::2"));
	space.sweeps++;
	assert_ptr_equal(listen_as(at(1, "fd00::1")), seen);
	openings_prune(&table, &space, space.sweeps);
	assert_ptr_equal(listener_of(at(9, "fd00::1")), seen);
	assert_null(listener_of(at(9, "fd00::2")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(the_most_specific_listener_accepts, forget_all),
		cmocka_unit_test_teardown(namespaces_cgroups_and_devices_keep_listeners_apart,
					  forget_all),
		cmocka_unit_test_teardown(a_cookie_picks_among_listeners_that_share_a_port,
					  forget_all),
		cmocka_unit_test_teardown(a_sweep_forgets_the_listeners_that_it_did_not_see,
					  forget_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
