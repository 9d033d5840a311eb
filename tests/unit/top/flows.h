/* Made-up flows, and rounds of them. */
#pragma once

#include "unit.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/clock.h"
#include "top/model.h"

/* Its peer is 10.0.0.1, with the cookie for a port. */
static inline struct flow judged(uint64_t cookie, enum tx_limit limit, uint64_t rate)
{
	return (struct flow){
		.id = { .cookie = cookie,
			.remote.words = { 0, 0, htonl(0xffff), htonl(0x0a000001) },
			.remote_port = (uint16_t)cookie },
		.verdict = { .known = true, .tx_limit = limit, .tx_bytes_per_s = rate },
	};
}

static inline void sample(struct model *model, const char *cgroup, struct flow flow)
{
	flow.cgroup = name_new(cgroup, strlen(cgroup));
	model_sample(model, &flow);
	flow_release(&flow);
}

static inline void close_flow(struct model *model, const char *cgroup, uint64_t cookie,
			      uint64_t acked_bytes)
{
	struct flow flow = { .id.cookie = cookie, .close_reason = CLOSE_RESET };

	flow.cgroup = name_new(cgroup, strlen(cgroup));
	model_close(model, &flow, &(struct flow_gain){ .acked_bytes = acked_bytes });
	flow_release(&flow);
}

/* Rounds are two seconds apart. */
static inline void end_round(struct model *model)
{
	model_end_round(model, &(struct health){ .attached = true },
			(model->round + 1) * 2 * NS_PER_S);
}
