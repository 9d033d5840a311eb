/* Values over any length of time in fixed memory: the buckets widen as the time grows. */
#pragma once

#include "flow/limit.h"

#define TIMELINE_BUCKETS 256

enum series {
	/* A bucket keeps the mean of these... */
	SERIES_TX_RATE,
	SERIES_RX_RATE,
	SERIES_CWND,
	SERIES_IN_FLIGHT,
	SERIES_SRTT,
	SERIES_MIN_RTT,
	SERIES_RCV_RTT,
	SERIES_MEMORY,
	/* ...and the peak of these, so that a buffer that was full only briefly still shows. */
	SERIES_FIRST_PEAK,
	SERIES_SEND_QUEUE = SERIES_FIRST_PEAK,
	SERIES_SNDBUF,
	SERIES_SEND_CAP,
	SERIES_RECV_QUEUE,
	SERIES_RCV_WND,
	SERIES_RCVBUF,
	SERIES_RECV_CAP,
	SERIES_COUNT,
};

struct bucket {
	double values[SERIES_COUNT]; /* the integral over seconds, or the peak */
	float seconds[SERIES_COUNT]; /* for which the value was known */
	double limits[LIMIT_COUNT];  /* seconds under each */
};

/* All zeros is an empty timeline. */
struct timeline {
	uint64_t from_us;
	uint64_t to_us;
	uint64_t width_us; /* of a bucket; each starts at a multiple of it */
	struct bucket buckets[TIMELINE_BUCKETS];
};

/* What held from one time to another. Unknown values are NAN. */
struct stretch {
	uint64_t from_us;
	uint64_t to_us;
	double values[SERIES_COUNT];
	int limits[DIRECTION_COUNT];
};

/* Stretches may come in any order, and may overlap. */
void timeline_add(struct timeline *timeline, const struct stretch *stretch);

int timeline_length(const struct timeline *timeline);
/* Where a bucket starts, within from_us and to_us. `index` may be the length. */
uint64_t timeline_edge_us(const struct timeline *timeline, int index);
/* The mean or the peak of one flow's series; NAN where nothing is known. */
double timeline_value(const struct timeline *timeline, int index, enum series series);
/* The mean of the sum over overlapping flows, for a series that keeps means. */
double timeline_total(const struct timeline *timeline, int index, enum series series);
/* The mean number of flows under a limit. */
double timeline_flows(const struct timeline *timeline, int index, int limit);
