/* Sums over groups of flows, for summaries and metrics. The number of groups is bounded. */
#pragma once

#include "flow/flow.h"
#include "flow/spread.h"

#define RATE_UNKNOWN UINT64_MAX
/* The name of the group that takes the flows of all groups past the limit. */
#define OVERFLOW_GROUP "(other)"
/* How long a group may go without flows, if its cgroup is still there. */
#define TOTALS_IDLE_NS (3600 * 1000000000ULL)

struct totals;

enum grouping {
	BY_NOTHING,
	BY_CGROUP,
	BY_RULE,
	BY_CGROUP_AND_RULE,
};

/* Over open and closed flows; these only grow. */
struct counters {
	uint64_t opens;
	uint64_t closes;
	uint64_t sent_bytes;
	uint64_t acked_bytes;
	uint64_t received_bytes;
	uint64_t retrans_bytes;
	uint64_t busy_us;
	uint64_t rwnd_limited_us;
	uint64_t sndbuf_limited_us;
	uint64_t drops;
	uint64_t close_reasons[CLOSE_TIMEOUT + 1];
	struct histogram histograms[HISTOGRAM_COUNT];
};

/* Over the flows of one round. */
struct gauges {
	uint64_t flows;
	uint64_t mem_bytes;
	uint64_t send_queue_bytes;
	uint64_t notsent_bytes;
	uint64_t send_mem_bytes;
	uint64_t recv_queue_bytes;
	uint64_t recv_mem_bytes;
	uint64_t tx_bytes_per_s; /* or RATE_UNKNOWN */
	uint64_t rx_bytes_per_s;
	uint32_t srtt_p50_us; /* 0 if no flow has an RTT */
	uint32_t srtt_p90_us;
	uint32_t srtt_p99_us;
	uint32_t tx_limits[TX_LIMIT_COUNT];
	uint32_t rx_limits[RX_LIMIT_COUNT];
	uint32_t mss_statuses[MSS_STATUS_COUNT];
	uint32_t send_statuses[CAP_STATUS_COUNT];
	uint32_t recv_statuses[CAP_STATUS_COUNT];
};

struct flow_group {
	struct flow_group *next; /* in the order of their first flows */
	struct name *cgroup;	 /* NULL unless grouped by it */
	struct name *rule;	 /* likewise, or for flows without one */
	struct counters ever;
	struct gauges now; /* as of the last whole round */
};

struct totals_settings {
	enum grouping by;
	size_t max_groups;
	uint64_t linger_ns; /* how long a group outlives its cgroup and its last flow */
	bool histograms;
	const char *cgroup_mount; /* if NULL or empty, groups end only by being idle */
};

struct totals *totals_new(const struct totals_settings *settings);
void totals_free(struct totals *totals);

/* Retires groups, so their last values must have been passed on after the round before. */
void totals_begin_round(struct totals *totals, uint64_t now_ns);
void totals_add_sample(struct totals *totals, const struct flow *flow,
		       const struct flow_gain *gain);
void totals_add_close(struct totals *totals, const struct flow *flow, const struct flow_gain *gain);
void totals_end_round(struct totals *totals, uint64_t now_ns);

const struct flow_group *totals_first(const struct totals *totals);
