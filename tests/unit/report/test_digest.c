#include "unit.h"

#include <math.h>
#include <string.h>

#include "base/cleanup.h"
#include "report/digest.h"

#define START_S 1790000000.0

static void free_digest(struct digest **digest)
{
	digest_clear(*digest);
	free(*digest);
}

#define DIGEST(name) CLEANUP(free_digest) struct digest *name = calloc(1, sizeof(struct digest))

struct line {
	enum record_type type;
	double second;
	int id;
	enum tx_limit limit;
	double sent;
	double age; /* 0 for an adopted flow */
	const char *host;
};

static void add(struct digest *digest, struct line line)
{
	struct record record = { .type = line.type, .limits = { line.limit, LIMIT_UNKNOWN } };
	char id[16];

	for (int i = 0; i < NUMBER_COUNT; i++)
		record.numbers[i] = NAN;
	record.numbers[NUMBER_TS] = (START_S + line.second) * 1e6;
	record.numbers[NUMBER_AGE] = line.age > 0 ? line.age * 1e6 : NAN;
	record.numbers[NUMBER_SENT] = line.sent;
	record.labels[LABEL_FLOW_ID] = text_of(id, (size_t)snprintf(id, sizeof(id), "%d", line.id));
	if (line.host)
		record.labels[LABEL_HOST] = text_of(line.host, strlen(line.host));
	assert_int_equal(digest_add(digest, &record), 0);
}

static void status(struct digest *digest, double second)
{
	add(digest, (struct line){ .type = RECORD_STATUS, .second = second });
}

static void flow(struct digest *digest, double second, int id, enum tx_limit limit)
{
	add(digest,
	    (struct line){ .type = RECORD_FLOW, .second = second, .id = id, .limit = limit });
}

TEST(rounds_without_the_flow_are_not_charged_to_its_next_verdict)
{
	DIGEST(digest);

	status(digest, 0);
	for (int second = 1; second <= 20; second++) {
		if (second <= 2 || second == 20)
			flow(digest, second, 1, TX_LOSS);
		status(digest, second);
	}
	assert_float_equal(digest->usage.seconds[TX_LOSS], 3, 1e-6);
	/* A second run, appended an hour later. */
	status(digest, 3600);
	flow(digest, 3601, 1, TX_LOSS);
	assert_float_equal(digest->usage.seconds[TX_LOSS], 4, 1e-6);
	/* And a third, after the second was killed in mid-round. */
	status(digest, 7200);
	flow(digest, 7201, 1, TX_LOSS);
	assert_float_equal(digest->usage.seconds[TX_LOSS], 5, 1e-6);
	assert_int_equal(digest->flows, 1);
}

TEST(bytes_count_from_the_start_of_the_recording_and_include_short_flows)
{
	DIGEST(digest);

	status(digest, 0);
	add(digest, (struct line){ RECORD_FLOW, 1, 1, TX_PATH, .sent = 1e9 });
	status(digest, 1);
	add(digest, (struct line){ RECORD_CLOSE, 1.5, 2, TX_APP, .sent = 20, .age = 0.25 });
	add(digest, (struct line){ RECORD_CLOSE, 1.75, 1, TX_PATH, .sent = 1e9 + 300 });
	assert_int_equal(digest->usage.sent_bytes, 320);
	assert_float_equal(digest->usage.seconds[TX_APP], 0.25, 1e-6);
	assert_int_equal(digest->tracker.open.count, 0);
}

TEST(hosts_may_use_the_same_flow_id)
{
	DIGEST(digest);

	add(digest, (struct line){ RECORD_FLOW, 1, 1, .host = "a" });
	add(digest, (struct line){ RECORD_FLOW, 1, 1, .host = "b" });
	assert_int_equal(digest->flows, 2);
}

TEST(a_flow_that_stalls_late_is_found_among_more_flows_than_are_remembered)
{
	const int count = TRACKER_MAX_TALLIES + 1000;
	DIGEST(digest);

	status(digest, 0);
	for (int second = 1; second <= 3; second++) {
		for (int id = 1; id <= count; id++)
			flow(digest, second, id,
			     second > 1 && id == count - 5 ? TX_STALLED : TX_IDLE);
		status(digest, second);
	}
	assert_true(digest->tracker.open.count <= TRACKER_MAX_TALLIES);
	assert_true(digest->tracker.forgotten > 0);
	assert_float_equal(digest->usage.seconds[TX_IDLE], 3 * count - 2, 1e-3);
	assert_int_equal(tracker_choose(&digest->tracker, 20), 1);
	assert_float_equal(digest->tracker.plotted[0]->usage.seconds[TX_STALLED], 2, 1e-6);
}

TEST(one_capped_flow_is_plotted_beside_a_thousand_stalled_ones)
{
	DIGEST(digest);

	status(digest, 0);
	for (int second = 1; second <= 5; second++) {
		for (int id = 1; id <= 1001; id++)
			flow(digest, second, id, id == 700 ? TX_SEND_CAP : TX_STALLED);
		status(digest, second);
	}
	assert_int_equal(tracker_choose(&digest->tracker, 3), 3);
	assert_float_equal(digest->tracker.plotted[1]->usage.seconds[TX_STALLED], 5, 1e-6);
	assert_float_equal(digest->tracker.plotted[2]->usage.seconds[TX_SEND_CAP], 5, 1e-6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rounds_without_the_flow_are_not_charged_to_its_next_verdict),
		cmocka_unit_test(
			bytes_count_from_the_start_of_the_recording_and_include_short_flows),
		cmocka_unit_test(hosts_may_use_the_same_flow_id),
		cmocka_unit_test(
			a_flow_that_stalls_late_is_found_among_more_flows_than_are_remembered),
		cmocka_unit_test(one_capped_flow_is_plotted_beside_a_thousand_stalled_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
