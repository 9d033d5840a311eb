/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The send cap: a cwnd clamp bounds what is in flight, and TCP_NOTSENT_LOWAT what waits behind
 * it. SO_SNDBUF would do neither: it is a fixed size, and the kernel lets the queue pass it.
 */
#pragma once

#include "tune.bpf.h"

#include "sizing.h"

#define NO_CLAMP 0x7fffffffU
#define NO_PACE 0xffffffffU

static __always_inline void write_clamp(const struct tuner *tuner, __u32 clamp)
{
	if (tune(tuner, SOL_TCP, TCP_BPF_SNDCWND_CLAMP, min_of(clamp, NO_CLAMP)))
		tuner->state->clamp_set = tuner->tp->snd_cwnd_clamp;
}

/* Each write also overwrites ssthresh, so the clamp moves only when that matters. */
static __always_inline bool clamp_must_move(const struct tuner *tuner, __u32 wanted)
{
	struct tcp_sock *tp = tuner->tp;
	__u64 clamp = tp->snd_cwnd_clamp;
	__u64 cwnd = tp->snd_cwnd;

	if (wanted > clamp)
		return tuner->policy_changed ||
		       (wanted > clamp + clamp / 32 && 2ULL * tp->packets_out >= clamp);
	if (wanted + wanted / 64ULL >= clamp)
		return false;
	if (!tp->packets_out && tuner->state->clamp_set && !tuner->policy_changed)
		return false;
	/* After a loss, a write far above cwnd would start slow start again. */
	return !tuner->hooked || max_of(cwnd + cwnd / 7, tp->snd_ssthresh) >= wanted;
}

/* Small packets open the clamp only if there are enough of them to need it. */
static __always_inline __u32 wanted_clamp(const struct tuner *tuner)
{
	struct tcp_sock *tp = tuner->tp;
	__u32 cap = tuner->state->send_cap;
	__u32 wanted = send_clamp(cap, tp->mss_cache, tp->snd_nxt - tp->snd_una, tp->packets_out);

	if (!tuner->amid_ack && 2ULL * tp->packets_out >= tp->snd_cwnd_clamp)
		return wanted;
	return min_of(wanted, max_of(tp->snd_cwnd_clamp, send_clamp(cap, tp->mss_cache, 0, 0)));
}

static __always_inline void hold_cwnd(const struct tuner *tuner)
{
	struct tuning *state = tuner->state;
	struct tcp_sock *tp = tuner->tp;
	__u32 wanted;

	if (tp->snd_cwnd_clamp != state->clamp_set) {
		state->app_clamp = tp->snd_cwnd_clamp;
		state->clamp_set = 0;
	}
	if (state->send_cap <= SETTING_AUTO) {
		if (state->clamp_set)
			write_clamp(tuner, state->app_clamp);
		state->clamp_set = 0;
		return;
	}
	wanted = min_of(wanted_clamp(tuner), state->app_clamp);
	if (!clamp_must_move(tuner, wanted))
		return;
	write_clamp(tuner, wanted);
	/* The clamp bites at the next ACK, which is too late for the first flight. */
	if (!tp->data_segs_out && tp->snd_cwnd > wanted)
		tune(tuner, SOL_TCP, TCP_BPF_IW, wanted);
}

static __always_inline bool ignores_clamp(const struct tuner *tuner)
{
	struct tcp_sock *tp = tuner->tp;

	if (!tuner->state->clamp_set || tp->snd_cwnd <= tp->snd_cwnd_clamp)
		return false;
	return tuner->state->pace_set || (tp->packets_out > tp->snd_cwnd_clamp &&
					  tp->snd_nxt - tp->snd_una > tuner->state->send_cap &&
					  !BPF_CORE_READ_BITFIELD(tp, is_cwnd_limited));
}

/*
 * Cubic and Reno apply the clamp only while they grow cwnd. A flow that something else holds back
 * keeps its larger cwnd, which BPF cannot write, so it is paced at a cap a round trip meanwhile.
 */
static __always_inline void hold_pace(const struct tuner *tuner)
{
	struct tuning *state = tuner->state;
	struct tcp_sock *tp = tuner->tp;
	bool paces = ignores_clamp(tuner);
	__u64 now, wanted;

	if (!paces && !state->pace_set)
		return;
	now = sock_of(tp)->sk_max_pacing_rate;
	if (!state->pace_set || now != state->pace_set) {
		state->app_pace = min_of(now, NO_PACE);
		state->pace_set = 0;
	}
	wanted = max_of(state->send_cap, (__u64)MIN_SEGMENTS * tp->mss_cache) * 1000000 /
		 max_of(tp->srtt_us >> 3, 1);
	if (!paces || wanted >= state->app_pace) {
		if (state->pace_set)
			tune(tuner, SOL_SOCKET, SO_MAX_PACING_RATE, state->app_pace);
		state->pace_set = 0;
	} else if ((wanted < now || wanted > now + now / 32) &&
		   tune(tuner, SOL_SOCKET, SO_MAX_PACING_RATE, wanted)) {
		state->pace_set = wanted;
	}
}

static __always_inline bool is_sprinting(const struct tuner *tuner)
{
	struct tuning *state = tuner->state;
	struct tcp_sock *tp = tuner->tp;
	bool in_time = (__u32)tp->tcp_mstamp - state->sprint_start_us <= SPRINT_PERIOD_US;

	if (state->send_cap != SETTING_AUTO || !tuner->hooked)
		return false;
	if (!in_time || (__u32)tp->bytes_acked - state->sprint_start_bytes >= SPRINT_BYTES) {
		state->sprinting = in_time;
		state->sprint_start_us = (__u32)tp->tcp_mstamp;
		state->sprint_start_bytes = (__u32)tp->bytes_acked;
	}
	return state->sprinting;
}

static __always_inline void hold_unsent(const struct tuner *tuner)
{
	struct tuning *state = tuner->state;
	struct tcp_sock *tp = tuner->tp;
	__u32 ours =
		send_lowat(state->send_cap, (__u64)tp->snd_cwnd * tp->mss_cache, min_rtt_us(tp));
	__u32 theirs;

	if (!state->lowat_set || tp->notsent_lowat != state->lowat_set)
		state->app_lowat = tp->notsent_lowat;
	theirs = state->app_lowat ?: net_of(sock_of(tp))->ipv4.sysctl_tcp_notsent_lowat;
	state->lowat_set = !is_sprinting(tuner) && ours < theirs ? ours : 0;
	if (tp->notsent_lowat != (state->lowat_set ?: state->app_lowat))
		tune(tuner, SOL_TCP, TCP_NOTSENT_LOWAT, state->lowat_set ?: state->app_lowat);
}

/* Whether the flow has used up the kernel's own ceiling, and its cap allows more. */
static __always_inline bool send_may_need_lift(const struct tuner *tuner)
{
	struct sock *sk = sock_of(tuner->tp);
	__u32 ceiling;

	if ((__u32)sk->sk_wmem_queued < (__u32)sk->sk_sndbuf / 2)
		return false;
	ceiling = net_of(sk)->ipv4.sysctl_tcp_wmem[2];
	return (__u32)sk->sk_sndbuf >= ceiling && !(user_locks(sk) & SOCK_SNDBUF_LOCK) &&
	       cap_exceeds_ceiling(tuner->state->send_cap, ceiling);
}
