#include "flow/standing.h"

#include "sizing.h"

#define IPV4_AND_TCP_BYTES 40
#define IPV6_AND_TCP_BYTES 60

bool sndbuf_is_ours(const struct sample *sample)
{
	return (sample->flags & SAMPLE_SNDBUF_LOCKED) && buffer_is_marked(sample->sndbuf);
}

bool rcvbuf_is_ours(const struct sample *sample)
{
	return (sample->flags & SAMPLE_RCVBUF_LOCKED) && buffer_is_marked(sample->rcvbuf);
}

bool auto_sizes_rcvbuf(const struct sample *sample)
{
	return (sample->flags & SAMPLE_PACKET_HOOK) && sample->min_rtt_us <= AUTO_NEAR_RTT_US;
}

static bool path_is_too_small(const struct sample *sample)
{
	uint32_t headers =
		sample->flags & SAMPLE_IPV6_PATH ? IPV6_AND_TCP_BYTES : IPV4_AND_TCP_BYTES;
	uint32_t needed = sample->user_mss ?: MSS_UNIT + sample->expected_option_bytes;

	/*
	 * A route's advmss can be smaller than its MTU allows. The kernel has taken options off it.
	 */
	return sample->pmtu < headers + needed || sample->advmss + 2 * MD5_OPTION_BYTES < needed;
}

static enum mss_status mss_status_of(const struct sample *sample,
				     const struct circumstances *circumstances)
{
	if (!circumstances->mss_asked)
		return MSS_OFF;
	if (sample->flags & SAMPLE_MPTCP)
		return MSS_MPTCP;
	if (circumstances->mss_outcome == MSS_APP_SET ||
	    (sample->user_mss && !mss_has_our_form(sample->user_mss)))
		return MSS_APP;
	if (sample->mss && sample->mss % MSS_UNIT == 0)
		return MSS_ALIGNED;
	if (circumstances->mss_too_late && !sample->user_mss)
		return MSS_PRE_EXISTING;
	if (path_is_too_small(sample))
		return MSS_PATH_TOO_SMALL;
	if (!sample->user_mss)
		return MSS_FAILED;
	/* The second case is a peer whose window is less than two segments. */
	if (sample->mss_clamp < sample->user_mss || sample->mss + 256U < sample->user_mss)
		return MSS_PEER_SMALLER;
	return MSS_OPTIONS;
}

static uint32_t clamp_for(const struct sample *sample, uint32_t cap)
{
	return send_clamp(cap, sample->mss,
			  sample->send_queue - min_of(sample->notsent, sample->send_queue),
			  sample->unacked);
}

static bool clamp_is_too_wide(const struct sample *sample, uint32_t cap)
{
	uint64_t wanted = clamp_for(sample, cap);

	return sample->cwnd_clamp > wanted + wanted / 16;
}

static enum cap_status send_status_of(const struct sample *sample, uint32_t setting,
				      const struct circumstances *circumstances)
{
	if (circumstances->enforce_failed)
		return CAP_FAILED;
	if (sample->flags & SAMPLE_MPTCP)
		return CAP_RATE_ONLY;
	if (circumstances->send_lift_denied)
		return CAP_KERNEL_LIMIT;
	if (!(sample->flags & SAMPLE_PACKET_HOOK) && setting != SETTING_AUTO &&
	    clamp_is_too_wide(sample, setting))
		return CAP_PENDING;
	return CAP_HELD;
}

static uint32_t window_for(const struct sample *sample, uint32_t cap)
{
	return recv_window(cap, min_of(sample->advmss, sample->mss_clamp));
}

static enum cap_status fixed_recv_status_of(const struct sample *sample, uint32_t cap,
					    const struct circumstances *circumstances)
{
	uint32_t window = window_for(sample, cap);
	uint32_t limit = recv_buffer(window);
	bool hooked = sample->flags & SAMPLE_PACKET_HOOK;
	bool bpf_can_lock = limit / 2 <= circumstances->rmem_max;

	if (circumstances->enforce_failed || (sample->flags & SAMPLE_MPTCP))
		return CAP_FAILED;
	if (circumstances->unreachable && !bpf_can_lock && !rcvbuf_is_ours(sample) &&
	    (sample->rcvbuf > limit ||
	     (!(sample->flags & SAMPLE_RCVBUF_LOCKED) && sample->rcvbuf_ceiling > limit)))
		return CAP_RATE_ONLY;
	/* A read can grow the buffer for the moment until the next ACK locks it. */
	if (sample->rcvbuf > limit && !(hooked && bpf_can_lock && !rcvbuf_is_ours(sample)))
		return circumstances->unreachable && !bpf_can_lock ? CAP_RATE_ONLY : CAP_PENDING;
	if (sample->recv_mem > limit + max_of(limit / 4, 128 * KIB) ||
	    (!hooked && sample->window_clamp > window))
		return CAP_PENDING;
	if (circumstances->recv_lift_denied || 0x10000ULL << sample->rcv_wscale < cap)
		return CAP_KERNEL_LIMIT;
	return CAP_HELD;
}

static void stand_auto_recv(struct standing *standing, const struct sample *sample,
			    const struct circumstances *circumstances)
{
	bool is_near = sample->min_rtt_us <= AUTO_NEAR_RTT_US;

	if ((sample->flags & SAMPLE_MPTCP) || (is_near && !auto_sizes_rcvbuf(sample)))
		return;
	standing->recv_cap = clamp_to(is_near ? sample->window_clamp : sample->rcvbuf,
				      AUTO_MIN_RECV_CAP, AUTO_MAX_CAP);
	if (circumstances->enforce_failed)
		standing->recv_status = CAP_FAILED;
	else if (circumstances->recv_lift_denied)
		standing->recv_status = CAP_KERNEL_LIMIT;
	else if (is_near && circumstances->unreachable &&
		 sample->rcvbuf > recv_buffer(max_of(standing->recv_cap, circumstances->rmem_max)))
		standing->recv_status = CAP_RATE_ONLY;
	else
		standing->recv_status = CAP_HELD;
}

static struct standing dry_standing(struct action action, const struct circumstances *circumstances)
{
	return (struct standing){
		.send_cap = action.send_cap > SETTING_AUTO ? action.send_cap : 0,
		.recv_cap = action.recv_cap > SETTING_AUTO ? action.recv_cap : 0,
		.mss_status = circumstances->mss_asked ? MSS_DRY_RUN : MSS_OFF,
		.send_status = action.send_cap == SETTING_OFF ? CAP_OFF : CAP_DRY_RUN,
		.recv_status = action.recv_cap == SETTING_OFF ? CAP_OFF : CAP_DRY_RUN,
	};
}

struct standing standing_of(const struct sample *sample, struct action action,
			    const struct circumstances *circumstances)
{
	struct standing standing = { 0 };

	if (circumstances->dry_run)
		return dry_standing(action, circumstances);
	standing.mss_status = mss_status_of(sample, circumstances);
	if (action.send_cap != SETTING_OFF) {
		standing.send_cap = action.send_cap == SETTING_AUTO
					    ? auto_send_cap((uint64_t)sample->cwnd * sample->mss)
					    : action.send_cap;
		standing.send_status = send_status_of(sample, action.send_cap, circumstances);
	}
	if (action.recv_cap == SETTING_AUTO) {
		stand_auto_recv(&standing, sample, circumstances);
	} else if (action.recv_cap != SETTING_OFF) {
		standing.recv_cap = action.recv_cap;
		standing.recv_status = fixed_recv_status_of(sample, action.recv_cap, circumstances);
	}
	return standing;
}

static bool send_has_drifted(const struct sample *sample, uint32_t setting)
{
	uint32_t lowat =
		send_lowat(setting, (uint64_t)sample->cwnd * sample->mss, sample->min_rtt_us);

	if (sample->notsent_lowat > lowat)
		return true;
	/* Until cwnd is under its clamp the flow is paced, and the pace follows the RTT. */
	if (setting != SETTING_AUTO && sample->cwnd > sample->cwnd_clamp && sample->unacked)
		return true;
	return setting != SETTING_AUTO && (clamp_is_too_wide(sample, setting) ||
					   (2ULL * sample->unacked >= sample->cwnd_clamp &&
					    clamp_for(sample, setting) / 2 > sample->cwnd_clamp));
}

bool caps_have_drifted(const struct sample *sample, struct action action)
{
	uint32_t window = window_for(sample, action.recv_cap);

	if (sample->flags & SAMPLE_PACKET_HOOK)
		return false;
	if (action.send_cap != SETTING_OFF && send_has_drifted(sample, action.send_cap))
		return true;
	return action.recv_cap > SETTING_AUTO && !(sample->flags & SAMPLE_MPTCP) &&
	       (sample->window_clamp > window || sample->rcvbuf > recv_buffer(window));
}
