#include "flow/advice.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/human.h"
#include "base/timespan.h"

static const struct advice sending[TX_LIMIT_COUNT] = {
	[TX_IDLE] = {
		"There is nothing to send.",
		"Nothing needs changing.",
	},
	[TX_APP] = {
		"The application writes less than the connection could carry.",
		"If that is too slow, look at the application or at what it waits for.",
	},
	[TX_SEND_CAP] = {
		"Data is waiting because the send cap allows no more in flight.",
		"Raise --send-cap, or send_cap in the flow's rule.",
	},
	[TX_SNDBUF] = {
		"The send buffer is too small to keep the path full.",
		"Stop the application from setting SO_SNDBUF, or lift the flow with a larger "
		"--send-cap, or raise net.ipv4.tcp_wmem.",
	},
	[TX_PEER_WINDOW] = {
		"The peer offers too small a window: it reads slowly, or its buffer is small.",
		"On the peer, check the reader, then raise its receive buffer or cap.",
	},
	[TX_ZERO_WINDOW] = {
		"The peer has stopped reading, and its window is closed.",
		"Find out why the application on the peer is stuck; no buffer size will help.",
	},
	[TX_LOSS] = {
		"The path drops packets, and retransmission slows the flow.",
		"Look for a congested link, a policer or a faulty interface; larger buffers will "
		"not help.",
	},
	[TX_PATH] = {
		"The flow sends as fast as congestion control finds that the path allows.",
		"Only a faster path helps; an RTT far above its minimum points to a queue on the "
		"way.",
	},
	[TX_STALLED] = {
		"Nothing is acknowledged, and retransmissions keep timing out.",
		"Check that the peer is up, and that no firewall, route or MTU black hole drops "
		"the packets.",
	},
};

static const struct advice receiving[RX_LIMIT_COUNT] = {
	[RX_IDLE] = {
		"Nothing is arriving.",
		"If data is expected, look at the sender.",
	},
	[RX_READER] = {
		"The application here does not read what has arrived fast enough.",
		"Find out why it is slow or stuck; a larger buffer would only hold more memory.",
	},
	[RX_RECV_CAP] = {
		"The sender fills the whole window that the receive cap allows.",
		"Raise --recv-cap, or recv_cap in the flow's rule.",
	},
	[RX_RCVBUF] = {
		"The receive buffer is too small to keep the path full.",
		"Stop the application from setting SO_RCVBUF, or lift the flow with a larger "
		"--recv-cap, or raise net.ipv4.tcp_rmem.",
	},
	[RX_UPSTREAM] = {
		"This end takes all that arrives: the sender or the path sets the pace.",
		"If that is too slow, look at tx_limit on the sender.",
	},
};

const struct advice *limit_advice(int limit)
{
	return limit < TX_LIMIT_COUNT ? &sending[limit] : &receiving[limit - TX_LIMIT_COUNT];
}

struct sentence advice_on_cap(uint64_t cap_bytes, uint64_t rtt_us)
{
	struct sentence sentence = { "" };

	if (cap_bytes && rtt_us)
		(void)snprintf(sentence.text, sizeof(sentence.text), "A cap of %s allows %s at %s.",
			       human_bytes(cap_bytes).text,
			       human_rate((double)cap_bytes * US_PER_S / (double)rtt_us).text,
			       human_timespan((double)rtt_us).text);
	return sentence;
}
