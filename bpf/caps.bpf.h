/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Brings a connection in line with the live policy. An empty policy undoes every other. */
#pragma once

#include "calm.bpf.h"
#include "recv_cap.bpf.h"
#include "rule.bpf.h"
#include "send_cap.bpf.h"

#define YOUNG_WINDOW (128 * KIB)
#define LIFT_ASK_AGAIN_MS 200

static __always_inline bool has_caps(const struct action *action)
{
	return action->send_cap != SETTING_OFF || action->recv_cap != SETTING_OFF;
}

static __always_inline bool binds_at_once(struct tcp_sock *tp, const struct action *action)
{
	if (action->send_cap > SETTING_AUTO &&
	    action->send_cap < (__u64)tp->snd_cwnd * tp->mss_cache)
		return true;
	return action->recv_cap > SETTING_AUTO &&
	       action->recv_cap <
		       max_of(YOUNG_WINDOW, max_of(tp->rcv_wnd, (__u32)sock_of(tp)->sk_rcvbuf / 2));
}

/* The caps follow at the next enforce_caps(), since no policy has generation 0. */
static __always_inline struct tuning *create_tuning(void *socket, enum role role)
{
	struct tuning *state =
		bpf_sk_storage_get(&tunings, socket, NULL, BPF_SK_STORAGE_GET_F_CREATE);

	if (!state) {
		count(COUNTER_APPLY_ERRORS);
		return NULL;
	}
	state->role = role;
	return state;
}

static __noinline void follow_policy(struct tuner *tuner)
{
	struct tuning *state = tuner->state;
	struct decision decision = { 0 };

	if (socket_in_target(sock_of(tuner->tp)))
		decide(sock_of(tuner->tp), state->role == ROLE_SERVER ? ROLE_SERVER : ROLE_CLIENT,
		       &decision);
	state->generation = decision.generation;
	state->send_cap = decision.action.send_cap;
	/* MPTCP keeps one window for all subflows, on a socket that we cannot reach. */
	state->recv_cap = is_mptcp(tuner->tp) ? SETTING_OFF : decision.action.recv_cap;
	if (state->recv_cap != SETTING_AUTO)
		state->auto_window = 0;
	state->failed = 0;
	state->waiting_since_ms = 0;
	tuner->policy_changed = true;
}

static __noinline int enforce_send(const struct tuner *tuner)
{
	hold_cwnd(tuner);
	hold_pace(tuner);
	hold_unsent(tuner);
	return 0;
}

static __noinline int enforce_receive(const struct tuner *tuner)
{
	hold_receive(tuner);
	return 0;
}

static __noinline int offer_lift(const struct tuner *tuner)
{
	__u32 now;

	if (!send_may_need_lift(tuner) && !recv_may_need_lift(tuner))
		return 0;
	now = now_ms();
	if (now - tuner->state->lift_asked_ms >= LIFT_ASK_AGAIN_MS) {
		tuner->state->lift_asked_ms = now;
		ask_agent(sock_of(tuner->tp), 0, 0);
	}
	return 0;
}

static __always_inline void enforce_caps(struct tuner *tuner)
{
	if (tuner->state->generation != host.generation)
		follow_policy(tuner);
	/* A refusal would repeat on every packet. */
	if (tuner->state->failed)
		return;
	if (!tuner->sender_is_calm || tuner->policy_changed)
		enforce_send(tuner);
	if (!tuner->receiver_is_calm || tuner->policy_changed)
		enforce_receive(tuner);
	if (min_rtt_us(tuner->tp) >= LIFT_MIN_RTT_US)
		offer_lift(tuner);
}
