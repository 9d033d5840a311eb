#include "flow/severity.h"

#define WEIGHT_BITS 56

enum severity tx_limit_severity(enum tx_limit limit)
{
	static const enum severity severities[TX_LIMIT_COUNT] = {
		[TX_IDLE] = SEVERITY_IDLE,	    [TX_APP] = SEVERITY_FREE,
		[TX_SEND_CAP] = SEVERITY_CAP,	    [TX_SNDBUF] = SEVERITY_BUFFER,
		[TX_PEER_WINDOW] = SEVERITY_BUFFER, [TX_ZERO_WINDOW] = SEVERITY_BLOCKED,
		[TX_LOSS] = SEVERITY_LOSS,	    [TX_PATH] = SEVERITY_PATH,
		[TX_STALLED] = SEVERITY_STALLED,
	};

	return severities[limit];
}

enum severity rx_limit_severity(enum rx_limit limit)
{
	static const enum severity severities[RX_LIMIT_COUNT] = {
		[RX_IDLE] = SEVERITY_IDLE,     [RX_READER] = SEVERITY_BLOCKED,
		[RX_RECV_CAP] = SEVERITY_CAP,  [RX_RCVBUF] = SEVERITY_BUFFER,
		[RX_UPSTREAM] = SEVERITY_FREE,
	};

	return severities[limit];
}

bool verdict_is_about_receiving(const struct verdict *verdict)
{
	enum severity tx = tx_limit_severity(verdict->tx_limit);
	enum severity rx = rx_limit_severity(verdict->rx_limit);

	return rx != tx ? rx > tx : verdict->rx_bytes_per_s > verdict->tx_bytes_per_s;
}

enum severity verdict_severity(const struct verdict *verdict)
{
	if (!verdict->known)
		return SEVERITY_IDLE;
	return verdict_is_about_receiving(verdict) ? rx_limit_severity(verdict->rx_limit)
						   : tx_limit_severity(verdict->tx_limit);
}

const struct text *verdict_word(const struct verdict *verdict)
{
	if (!verdict->known)
		return NULL;
	return verdict_is_about_receiving(verdict) ? &rx_limit_words[verdict->rx_limit]
						   : &tx_limit_words[verdict->tx_limit];
}

uint64_t flow_severity(const struct flow *flow)
{
	const uint64_t heaviest = (1ULL << WEIGHT_BITS) - 1;
	uint64_t weight =
		flow_memory(flow) + flow->verdict.tx_bytes_per_s + flow->verdict.rx_bytes_per_s;

	return (uint64_t)verdict_severity(&flow->verdict) << WEIGHT_BITS |
	       (weight < heaviest ? weight : heaviest);
}
