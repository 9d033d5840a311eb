/* The verdicts of both directions in one numbering, so that one loop or array covers them all. */
#pragma once

#include "flow/flow.h"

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
