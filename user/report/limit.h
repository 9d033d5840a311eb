/* The verdicts of both directions in one numbering, so that one array holds time for them all. */
#pragma once

#include "flow/advice.h"
#include "flow/severity.h"

#define LIMIT_OF_RX(rx_limit) (TX_LIMIT_COUNT + (rx_limit))
#define LIMIT_COUNT LIMIT_OF_RX(RX_LIMIT_COUNT)
#define LIMIT_UNKNOWN (-1)

enum direction {
	SENDING,
	RECEIVING,
	DIRECTION_COUNT,
};

static inline enum direction limit_direction(int limit)
{
	return limit < TX_LIMIT_COUNT ? SENDING : RECEIVING;
}

static inline const char *limit_word(int limit)
{
	return limit < TX_LIMIT_COUNT ? tx_limit_words[limit].bytes
				      : rx_limit_words[limit - TX_LIMIT_COUNT].bytes;
}

static inline enum severity limit_severity(int limit)
{
	return limit < TX_LIMIT_COUNT ? tx_limit_severity(limit)
				      : rx_limit_severity(limit - TX_LIMIT_COUNT);
}

static inline const struct advice *limit_advice(int limit)
{
	return limit < TX_LIMIT_COUNT ? tx_advice(limit) : rx_advice(limit - TX_LIMIT_COUNT);
}

/* What a second under the limit counts for: four times more with each step of severity. */
static inline double limit_weight(int limit)
{
	enum severity severity = limit_severity(limit);

	return severity == SEVERITY_IDLE ? 0 : 1U << (2 * severity);
}

/* The limit whose time weighs most, or LIMIT_UNKNOWN if there is no time at all. */
static inline int limit_that_dominates(const double seconds[LIMIT_COUNT])
{
	int best = LIMIT_UNKNOWN;

	for (int limit = 0; limit < LIMIT_COUNT; limit++)
		if (seconds[limit] > 0 &&
		    (best == LIMIT_UNKNOWN ||
		     seconds[limit] * limit_weight(limit) > seconds[best] * limit_weight(best)))
			best = limit;
	return best;
}

static inline double direction_seconds(const double seconds[LIMIT_COUNT], enum direction direction)
{
	double sum = 0;

	for (int limit = 0; limit < LIMIT_COUNT; limit++)
		if (limit_direction(limit) == direction)
			sum += seconds[limit];
	return sum;
}
