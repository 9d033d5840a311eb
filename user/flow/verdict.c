#include "flow/verdict.h"

#include "base/clock.h"
#include "sizing.h"

#define LOSS_MEMORY_US 5e6
/* Data comes in a burst for each round trip, so a rate over less than a few is noise. */
#define RATE_MEMORY_RTTS 3
/* What delayed ACKs and scheduling add to a round trip with no queue in it. */
#define RTT_SLACK_US 1000.0

struct interval {
	const struct sample *before;
	const struct sample *now;
	double length_us;
};

#define GAIN(interval, counter)              \
	((double)((interval)->now->counter - \
		  min_of((interval)->before->counter, (interval)->now->counter)))

static double base_rtt_us(const struct sample *sample)
{
	return sample->min_rtt_us == UINT32_MAX ? sample->srtt_us : sample->min_rtt_us;
}

static double unqueued_rtt_us(const struct sample *sample)
{
	return 1.15 * base_rtt_us(sample) + RTT_SLACK_US;
}

static double bytes_per_round_trip(double bytes_per_s, double rtt_us)
{
	return bytes_per_s * rtt_us / US_PER_S;
}

/* Less than a segment may wait for Nagle's algorithm, which is the application's choice. */
static bool wants_more(const struct sample *sample)
{
	return sample->notsent >= sample->mss || sample->unacked >= sample->cwnd;
}

/* cwnd also sits at the clamp when a slower link has queued the excess. */
static bool send_cap_binds(const struct flow *flow)
{
	const struct sample *now = &flow->sample;

	if (flow->action.send_cap <= SETTING_AUTO || !wants_more(now) ||
	    now->cwnd < now->cwnd_clamp ||
	    now->cwnd_clamp + now->cwnd_clamp / 8 < flow->action.send_cap / max_of(now->mss, 1))
		return false;
	if (bytes_per_round_trip(flow->verdict.steady_tx_rate, base_rtt_us(now)) >=
	    0.85 * now->cwnd_clamp * now->mss)
		return true;
	return now->unacked + 1 >= 0.85 * now->cwnd_clamp && now->srtt_us <= unqueued_rtt_us(now);
}

static bool sndbuf_binds(const struct interval *interval)
{
	const struct sample *now = interval->now;

	/* Under cubic a full buffer does not run the kernel's timer. */
	return GAIN(interval, sndbuf_limited_us) >= 0.2 * GAIN(interval, busy_us) ||
	       (now->send_mem >= now->sndbuf / 3 * 2 && !wants_more(now));
}

static enum tx_limit judge_sender(const struct flow *flow, const struct interval *interval,
				  bool capped)
{
	const struct sample *now = interval->now;
	const struct verdict *verdict = &flow->verdict;

	if (now->timeouts >= 2)
		return TX_STALLED;
	if (!now->snd_wnd && now->notsent)
		return TX_ZERO_WINDOW;
	if (!GAIN(interval, sent_bytes) && !now->send_queue)
		return TX_IDLE;
	if (GAIN(interval, busy_us) < 0.5 * interval->length_us)
		return TX_APP;
	if (GAIN(interval, rwnd_limited_us) >= 0.2 * GAIN(interval, busy_us))
		return TX_PEER_WINDOW;
	if (capped && send_cap_binds(flow))
		return TX_SEND_CAP;
	if (sndbuf_binds(interval))
		return TX_SNDBUF;
	if (!wants_more(now))
		return TX_APP;
	if (verdict->recent_retrans_bytes > 0.01F * verdict->recent_sent_bytes)
		return TX_LOSS;
	return TX_PATH;
}

/* Loss fills the buffer too, but with nothing that could be read. */
static bool reader_is_behind(const struct sample *sample)
{
	return sample->recv_queue && sample->recv_mem >= sample->rcvbuf / 2;
}

/* Under a window clamp the buffer can be far larger than anything the peer may fill. */
static bool window_is_shut(const struct sample *sample)
{
	return sample->recv_queue && sample->rcv_wnd < sample->advmss;
}

static enum rx_limit judge_receiver(const struct flow *flow, const struct interval *interval,
				    bool capped)
{
	const struct sample *now = interval->now;
	double rtt_us = unqueued_rtt_us(now);

	if (reader_is_behind(now) && reader_is_behind(interval->before) &&
	    now->recv_queue >= now->rcvbuf / 4)
		return RX_READER;
	if (window_is_shut(now) && window_is_shut(interval->before))
		return RX_READER;
	if (!GAIN(interval, received_bytes) &&
	    (interval->length_us > rtt_us || flow->verdict.steady_rx_rate < 1))
		return RX_IDLE;
	if (now->rcv_rtt_us < rtt_us)
		rtt_us = now->rcv_rtt_us ? now->rcv_rtt_us : base_rtt_us(now);
	if (bytes_per_round_trip(flow->verdict.steady_rx_rate, rtt_us) < 0.8 * now->rcv_wnd)
		return RX_UPSTREAM;
	if (capped && flow->standing.recv_cap && now->rcv_wnd >= flow->standing.recv_cap / 8 * 7 &&
	    (flow->action.recv_cap != SETTING_AUTO || base_rtt_us(now) <= AUTO_NEAR_RTT_US))
		return RX_RECV_CAP;
	return RX_RCVBUF;
}

static bool exceeds_cap(const struct sample *sample, double bytes_per_s, uint32_t cap)
{
	return cap > SETTING_AUTO && bytes_per_round_trip(bytes_per_s, base_rtt_us(sample)) >
					     recv_window(cap, sample->mss);
}

static float blend(float steady, uint64_t rate, double weight)
{
	return (float)(weight >= 1 ? (double)rate : steady + weight * ((double)rate - steady));
}

static void measure(struct flow *flow, const struct interval *interval, bool dry_run)
{
	struct verdict *verdict = &flow->verdict;
	double fade = LOSS_MEMORY_US / (LOSS_MEMORY_US + interval->length_us);
	double weight = verdict->known ? interval->length_us /
						 (RATE_MEMORY_RTTS * base_rtt_us(interval->now) + 1)
				       : 1;

	verdict->tx_bytes_per_s =
		(uint64_t)(GAIN(interval, acked_bytes) * US_PER_S / interval->length_us);
	verdict->rx_bytes_per_s =
		(uint64_t)(GAIN(interval, received_bytes) * US_PER_S / interval->length_us);
	/* A SYN or FIN counts as a byte acknowledged, and is no traffic. */
	if (!interval->now->sent_bytes)
		verdict->tx_bytes_per_s = 0;
	verdict->steady_tx_rate = blend(verdict->steady_tx_rate, verdict->tx_bytes_per_s, weight);
	verdict->steady_rx_rate = blend(verdict->steady_rx_rate, verdict->rx_bytes_per_s, weight);
	verdict->recent_sent_bytes =
		(float)(verdict->recent_sent_bytes * fade + GAIN(interval, sent_bytes));
	verdict->recent_retrans_bytes =
		(float)(verdict->recent_retrans_bytes * fade + GAIN(interval, retrans_bytes));
	if (dry_run)
		verdict->would_limit =
			(exceeds_cap(interval->now, verdict->steady_tx_rate, flow->action.send_cap)
				 ? WOULD_LIMIT_SEND
				 : 0) |
			(exceeds_cap(interval->now, verdict->steady_rx_rate, flow->action.recv_cap)
				 ? WOULD_LIMIT_RECV
				 : 0);
}

static struct interval interval_of(const struct flow *flow, const struct sample *before,
				   uint64_t elapsed_ns)
{
	return (struct interval){ before, &flow->sample,
				  (double)max_of(elapsed_ns, NS_PER_US) / NS_PER_US };
}

void verdict_update(struct flow *flow, const struct sample *before, uint64_t elapsed_ns,
		    bool dry_run)
{
	const struct interval interval = interval_of(flow, before, elapsed_ns);

	measure(flow, &interval, dry_run);
	flow->verdict.tx_limit = judge_sender(flow, &interval, !dry_run);
	flow->verdict.rx_limit = judge_receiver(flow, &interval, !dry_run);
	flow->verdict.known = true;
}

void verdict_close(struct flow *flow, const struct sample *before, uint64_t elapsed_ns,
		   bool dry_run)
{
	const struct interval interval = interval_of(flow, before, elapsed_ns);

	if (flow->verdict.known)
		measure(flow, &interval, dry_run);
	else
		verdict_update(flow, before, elapsed_ns, dry_run);
}
