/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The receive cap: a window clamp bounds the rate. Memory needs a lock on the buffer too, which
 * ends autotuning, so it is taken only once the buffer has outgrown the cap.
 */
#pragma once

#include "flow.bpf.h"
#include "tune.bpf.h"

#define ASK_AGAIN_MS 50
#define BRAKE_LIMIT_MS 2000

/* Never 0, which the state uses for "never". */
static __always_inline __u32 now_ms(void)
{
	return (__u32)(bpf_ktime_get_ns() / 1000000) | 1;
}

static __always_inline bool agent_helps(void)
{
	return bpf_ktime_get_ns() < host.helps_until_ns;
}

static __noinline void ask_agent(struct sock *sk, __u32 rcvbuf, __u32 window)
{
	struct help_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);

	if (!event)
		return;
	event->head.type = EVENT_HELP;
	event->head.generation = 0;
	read_identity(sk, &event->head.id);
	event->rcvbuf = rcvbuf;
	event->window = window;
	bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
}

/* The `auto` cap, or 0 where the flow is left to the kernel. */
static __always_inline __u32 metered_cap(const struct tuner *tuner)
{
	struct tuning *state = tuner->state;
	struct tcp_sock *tp = tuner->tp;
	struct arrival arrival = {
		.bytes = tp->rcv_nxt - state->meter_start_bytes,
		.period_us = (__u32)tp->tcp_mstamp - state->meter_start_us,
		.min_rtt_us = min_rtt_us(tp),
		.rcv_rtt_us = tp->rcv_rtt_est.rtt_us >> 3,
		.unread = tp->rcv_nxt - tp->copied_seq,
	};

	if (!state->auto_window) {
		if (!tuner->hooked || arrival.min_rtt_us > AUTO_NEAR_RTT_US)
			return 0;
		/* A flow that is already under way starts from the window that it has. */
		state->auto_window = clamp_to(tp->rcv_wnd, AUTO_MIN_RECV_CAP, AUTO_MAX_CAP);
	} else if (arrival.period_us >= auto_period_us(arrival.min_rtt_us, arrival.rcv_rtt_us)) {
		state->auto_window = auto_recv_cap(state->auto_window, &arrival);
	} else {
		return auto_recv_cap_for_reader(state->auto_window, sock_of(tp)->sk_rcvlowat);
	}
	state->meter_start_us = (__u32)tp->tcp_mstamp;
	state->meter_start_bytes = tp->rcv_nxt;
	return auto_recv_cap_for_reader(state->auto_window, sock_of(tp)->sk_rcvlowat);
}

/* Linux measures this from 6.6 on. */
static __always_inline __u32 payload_share(struct tcp_sock *tp)
{
	return bpf_core_field_exists(tp->scaling_ratio) ? tp->scaling_ratio : HALF_SHARE;
}

/* The size to lock the buffer at now, or 0 to leave it. */
static __always_inline __u32 next_lock(const struct tuner *tuner, __u32 window)
{
	struct tuning *state = tuner->state;
	struct tcp_sock *tp = tuner->tp;
	struct sock *sk = sock_of(tp);
	__u32 limit = recv_buffer(window);
	__u32 size = sk->sk_rcvbuf;
	bool locked = user_locks(sk) & SOCK_RCVBUF_LOCK;
	__u32 next;

	if (!locked || !buffer_is_marked(size))
		state->app_rcvbuf = locked ? size : 0;
	if (size > limit) {
		__u32 promised = at_least_zero((__s32)(tp->rcv_wup + tp->rcv_wnd - tp->rcv_nxt));

		/* Shrinking below what is promised would drop data, so it goes in steps. */
		next = max_of(limit,
			      recv_buffer_in_use(sk->sk_backlog.rmem_alloc.counter,
						 recv_window_at_cost(promised, payload_share(tp))));
		if (!locked)
			return min_of(next, buffer_marked(size));
		return next == limit || next < size - size / 16 ? next : 0;
	}
	if (size == limit || !locked || !buffer_is_marked(size))
		return 0;
	if (state->app_rcvbuf)
		return min_of(limit, state->app_rcvbuf);
	/* The cap has risen. Going beyond the kernel's ceiling is a lift, and has a budget. */
	next = min_of(limit, buffer_marked(net_of(sk)->ipv4.sysctl_tcp_rmem[2]));
	return next > size ? next : 0;
}

/* Returns whether the lock now waits for the agent. */
static __always_inline bool hold_buffer(const struct tuner *tuner, __u32 window)
{
	struct tuning *state = tuner->state;
	struct sock *sk = sock_of(tuner->tp);
	__u32 size = next_lock(tuner, window);
	__u32 now;

	if (!size) {
		state->waiting_since_ms = 0;
		return false;
	}
	/* An `auto` lock that nobody could raise again would do harm. */
	if (state->recv_cap == SETTING_AUTO && size < (__u32)sk->sk_rcvbuf &&
	    2 * host.rmem_max < 4 * MIB && !agent_helps())
		return false;
	/* The kernel doubles the request, after cutting it to rmem_max without a word. */
	if (size / 2 <= host.rmem_max) {
		tune(tuner, SOL_SOCKET, SO_RCVBUF, size / 2);
		state->waiting_since_ms = 0;
		return false;
	}
	if (!agent_helps())
		return false;
	now = now_ms();
	if (!state->waiting_since_ms || now - state->asked_ms >= ASK_AGAIN_MS) {
		state->waiting_since_ms = state->waiting_since_ms ?: now;
		state->asked_ms = now;
		ask_agent(sk, size, window);
	}
	return tuner->hooked && size < (__u32)sk->sk_rcvbuf &&
	       now - state->waiting_since_ms < BRAKE_LIMIT_MS;
}

/* Autotuning overwrites the clamp whenever it grows the buffer, so it is set again and again. */
static __always_inline void hold_window(const struct tuner *tuner, __u32 window)
{
	__u32 clamp = tuner->tp->window_clamp;
	bool ours = clamp == tuner->state->window_set;

	if ((clamp > window || (ours && clamp < window)) &&
	    tune(tuner, SOL_TCP, TCP_WINDOW_CLAMP, window))
		tuner->state->window_set = window;
}

static __always_inline void release_window(const struct tuner *tuner)
{
	struct tcp_sock *tp = tuner->tp;

	/* A clamp cannot be cleared, but the widest window has the same effect. */
	if (tuner->state->window_set && tp->window_clamp == tuner->state->window_set)
		tune(tuner, SOL_TCP, TCP_WINDOW_CLAMP,
		     0xffffU << BPF_CORE_READ_BITFIELD(tp, rx_opt.rcv_wscale));
	tuner->state->window_set = 0;
}

/* Only the agent can unlock a buffer, but the application's own lock can be put back here. */
static __always_inline void restore_app_buffer(const struct tuner *tuner)
{
	__u32 size = tuner->state->app_rcvbuf;

	if (size && size / 2 <= host.rmem_max && buffer_is_marked(sock_of(tuner->tp)->sk_rcvbuf) &&
	    tune(tuner, SOL_SOCKET, SO_RCVBUF, size / 2))
		tuner->state->app_rcvbuf = 0;
}

static __always_inline void hold_receive(const struct tuner *tuner)
{
	struct tuning *state = tuner->state;
	struct tcp_sock *tp = tuner->tp;
	struct sock *sk = sock_of(tp);
	__u32 cap = state->recv_cap == SETTING_AUTO ? metered_cap(tuner) : state->recv_cap;
	__u32 mss = min_of(tp->advmss, tp->rx_opt.mss_clamp);
	__u32 window = recv_window(cap, mss);
	__u32 size = sk->sk_rcvbuf;

	if (!cap) {
		restore_app_buffer(tuner);
		release_window(tuner);
		return;
	}
	if (hold_buffer(tuner, window))
		window = recv_brake(window, recv_buffer(window), sk->sk_backlog.rmem_alloc.counter,
				    mss);
	else if ((__u32)sk->sk_rcvbuf > recv_buffer(window))
		window = max_of(recv_window_that_fits(window, payload_share(tp)), mss);
	/* `auto` bounds only memory, and a clamp that binds costs a fast flow a fifth. */
	else if (state->recv_cap == SETTING_AUTO)
		window = recv_buffer(window);
	/* From BPF, a larger buffer does not widen the window by itself. */
	if ((__u32)sk->sk_rcvbuf > size)
		state->window_set = tp->window_clamp;
	hold_window(tuner, window);
}

static __always_inline bool recv_may_need_lift(const struct tuner *tuner)
{
	struct sock *sk = sock_of(tuner->tp);
	__u32 size = sk->sk_rcvbuf;
	__u32 ceiling;

	if (tuner->tp->rcvq_space.space < size / 8)
		return false;
	ceiling = net_of(sk)->ipv4.sysctl_tcp_rmem[2];
	return size >= ceiling - ceiling / 8 &&
	       (!(user_locks(sk) & SOCK_RCVBUF_LOCK) || buffer_is_marked(size)) &&
	       cap_exceeds_ceiling(tuner->state->recv_cap, ceiling);
}
