/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A locked socket that a program is changing. */
#pragma once

#include "maps.bpf.h"

struct tuner {
	void *handle; /* what bpf_setsockopt() takes in this program type */
	struct tcp_sock *tp;
	struct tuning *state;
	bool hooked;	     /* we will be called again before its next packet */
	bool policy_changed; /* since the last call */
	bool amid_ack;	     /* perhaps: the bytes in flight are then newer than the packets */
	bool sender_is_calm;
	bool receiver_is_calm;
};

static __always_inline bool set_option(void *handle, int level, int name, __u32 value)
{
	if (!bpf_setsockopt(handle, level, name, &value, sizeof(value)))
		return true;
	count(COUNTER_APPLY_ERRORS);
	return false;
}

static __always_inline bool tune(const struct tuner *tuner, int level, int name, __u32 value)
{
	if (set_option(tuner->handle, level, name, value))
		return true;
	tuner->state->failed = 1;
	return false;
}
