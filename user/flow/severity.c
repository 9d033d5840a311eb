#include "flow/severity.h"

#define WEIGHT_BITS 56

enum severity limit_severity(int limit)
{
	static const enum severity severities[LIMIT_COUNT] = {
		[TX_IDLE] = SEVERITY_IDLE,
		[TX_APP] = SEVERITY_FREE,
		[TX_SEND_CAP] = SEVERITY_CAP,
		[TX_SNDBUF] = SEVERITY_BUFFER,
		[TX_PEER_WINDOW] = SEVERITY_BUFFER,
		[TX_ZERO_WINDOW] = SEVERITY_BLOCKED,
		[TX_LOSS] = SEVERITY_LOSS,
		[TX_PATH] = SEVERITY_PATH,
		[TX_STALLED] = SEVERITY_STALLED,
		[LIMIT_OF_RX(RX_IDLE)] = SEVERITY_IDLE,
		[LIMIT_OF_RX(RX_READER)] = SEVERITY_BLOCKED,
		[LIMIT_OF_RX(RX_RECV_CAP)] = SEVERITY_CAP,
		[LIMIT_OF_RX(RX_RCVBUF)] = SEVERITY_BUFFER,
		[LIMIT_OF_RX(RX_UPSTREAM)] = SEVERITY_FREE,
	};

	return severities[limit];
}

int verdict_limit(const struct verdict *verdict)
{
	int tx = verdict->tx_limit;
	int rx = LIMIT_OF_RX(verdict->rx_limit);

	if (limit_severity(rx) != limit_severity(tx))
		return limit_severity(rx) > limit_severity(tx) ? rx : tx;
	return rx != LIMIT_OF_RX(RX_IDLE) && verdict->rx_bytes_per_s > verdict->tx_bytes_per_s ? rx
											       : tx;
}

enum severity verdict_severity(const struct verdict *verdict)
{
	return verdict->known ? limit_severity(verdict_limit(verdict)) : SEVERITY_IDLE;
}

const char *verdict_word(const struct verdict *verdict)
{
	return verdict->known ? limit_word(verdict_limit(verdict)) : "-";
}

uint64_t flow_severity(const struct flow *flow)
{
	const uint64_t heaviest = (1ULL << WEIGHT_BITS) - 1;
	uint64_t weight =
		flow_memory(flow) + flow->verdict.tx_bytes_per_s + flow->verdict.rx_bytes_per_s;

	return (uint64_t)verdict_severity(&flow->verdict) << WEIGHT_BITS |
	       (weight < heaviest ? weight : heaviest);
}
