#include "agent/lift.h"

#include "agent/errands.h"
#include "agent/lookup.h"
#include "agent/spaces.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "kernel/tcp_memory.h"
#include "sizing.h"

/* One direction of a flow that has a lift or wants one. */
struct claim {
	struct errand *errand;
	enum buffer buffer;
	uint32_t ceiling;
	uint32_t size;
	uint32_t floor; /* a smaller buffer would drop data that is on its way */
	uint32_t window;
	bool lifted;
};

struct hearing {
	struct tracker *tracker;
	struct claim *claims;
	uint32_t *wishes;
	size_t count;
};

void lifter_init(struct lifter *lifter, struct tracker *tracker, uint64_t budget)
{
	*lifter = (struct lifter){ .tracker = tracker,
				   .budget = budget ?: tcp_memory_read().pressure / 4 };
}

static void mark_denied(struct tracked *tracked, enum buffer buffer, bool denied)
{
	if (buffer == BUFFER_SEND)
		tracked->circumstances.send_lift_denied = denied;
	else
		tracked->circumstances.recv_lift_denied = denied;
}

static bool hear_side(struct hearing *hearing, struct errand *errand, const struct sample *sample,
		      enum buffer buffer, uint64_t now_ns)
{
	const struct action *action = &errand->tracked->flow.action;
	uint32_t setting = buffer == BUFFER_SEND ? action->send_cap : action->recv_cap;
	struct lift *lift = &errand->lifts[buffer];
	struct claim claim = {
		.errand = errand,
		.buffer = buffer,
		.ceiling = lift_ceiling(sample, buffer),
		.size = lift_size(sample, buffer),
		.window = setting == SETTING_AUTO ? AUTO_MAX_CAP : setting,
		.lifted = lift_is_on(sample, buffer),
	};

	lift_observe(lift, sample, buffer, setting, now_ns);
	claim.floor = lift_floor(lift, sample, buffer);
	if (setting == SETTING_OFF || (!lift->demand && !claim.lifted)) {
		mark_denied(errand->tracked, buffer, false);
		return !lift_is_idle(lift, now_ns);
	}
	hearing->wishes[hearing->count] = lift->demand ? lift->demand - claim.ceiling : 0;
	hearing->claims[hearing->count++] = claim;
	return true;
}

static void hear(void *context, struct tracked *tracked, const struct sample *sample,
		 uint64_t now_ns)
{
	struct hearing *hearing = context;
	struct errand *errand = id_map_get(&hearing->tracker->errands, tracked->flow.id.cookie);
	bool sends;
	bool receives;

	if (!sample) {
		errand->attended = false;
		return;
	}
	tracker_refresh_rule(hearing->tracker, tracked);
	sends = hear_side(hearing, errand, sample, BUFFER_SEND, now_ns);
	receives = hear_side(hearing, errand, sample, BUFFER_RECV, now_ns);
	errand->attended = sends || receives;
}

static uint32_t excess(const struct claim *claim)
{
	return claim->lifted ? claim->size - claim->ceiling : 0;
}

static int set_size(int socket, const struct claim *claim, uint32_t size)
{
	int result = size > claim->ceiling ? buffer_lock(socket, claim->buffer, size)
					   : buffer_unlock(socket, claim->buffer, claim->ceiling);

	if (result || claim->buffer == BUFFER_SEND)
		return result;
	return buffer_set_window(socket, claim->window);
}

static void resize(struct lifter *lifter, struct claim *claim, uint32_t size)
{
	AUTO_CLOSE int socket = errand_borrow(lifter->tracker, claim->errand);
	int result = socket < 0 ? socket : set_size(socket, claim, size);

	if (result && socket >= 0)
		errand_failed(lifter->tracker, claim->errand, result);
	if (result)
		return;
	lifter->lifted_bytes -= excess(claim);
	claim->lifted = size > claim->ceiling;
	claim->size = size;
	lifter->lifted_bytes += excess(claim);
}

static uint32_t size_with(const struct claim *claim, uint64_t extra)
{
	return buffer_marked(claim->ceiling + extra / BUFFER_GRAIN * BUFFER_GRAIN);
}

static uint32_t granted_size(const struct claim *claim, uint32_t share)
{
	uint32_t demand = claim->errand->lifts[claim->buffer].demand;

	return size_with(claim, demand ? min_of(demand - claim->ceiling, share) : 0);
}

static void shrink(struct lifter *lifter, struct claim *claim, uint32_t share)
{
	uint32_t size = granted_size(claim, share);

	if (!claim->lifted || size >= claim->size)
		return;
	/* A lower window first drains what the peer has been promised. */
	if (claim->floor > size) {
		claim->window = min_of(claim->window, size / 2);
		size = min_of(claim->floor, claim->size);
	}
	resize(lifter, claim, size);
}

static void grow(struct lifter *lifter, struct claim *claim, uint32_t share, bool may_grow)
{
	struct tracked *tracked = claim->errand->tracked;
	uint32_t demand = claim->errand->lifts[claim->buffer].demand;
	uint64_t spare =
		may_grow ? lifter->budget - min_of(lifter->lifted_bytes, lifter->budget) : 0;
	uint32_t size = granted_size(claim, min_of(share, excess(claim) + spare));

	if (size > claim->ceiling && size > claim->size)
		resize(lifter, claim, size);
	mark_denied(tracked, claim->buffer,
		    claim->size < demand - demand / 8 &&
			    (size < demand - demand / 8 || tracked->circumstances.unreachable));
}

/* Above tcp_mem[0] no lift grows, and above tcp_mem[1] all are taken back. */
static void decide(struct lifter *lifter, struct hearing *hearing)
{
	struct tcp_memory memory = tcp_memory_read();
	bool may_grow = memory.used < memory.comfortable;
	uint32_t share = lift_fair_share(hearing->wishes, hearing->count,
					 memory.used < memory.pressure ? lifter->budget : 0);

	if (!may_grow && !lifter->warned_of_pressure)
		log_warning(
			"TCP memory on this host is past the first value of net.ipv4.tcp_mem, so "
			"lifting has stopped; lower the caps, or raise that sysctl");
	lifter->warned_of_pressure |= !may_grow;
	for (size_t i = 0; i < hearing->count; i++)
		lifter->lifted_bytes += excess(&hearing->claims[i]);
	for (size_t i = 0; i < hearing->count; i++)
		shrink(lifter, &hearing->claims[i], share);
	for (size_t i = 0; i < hearing->count; i++)
		grow(lifter, &hearing->claims[i], share, may_grow);
}

void lifter_tick(struct lifter *lifter)
{
	struct tracker *tracker = lifter->tracker;
	size_t most = tracker->errands.count * BUFFER_COUNT;
	AUTO_FREE struct claim *claims = most ? calloc(most, sizeof(*claims)) : NULL;
	AUTO_FREE uint32_t *wishes = most ? calloc(most, sizeof(*wishes)) : NULL;
	struct hearing hearing = { tracker, claims, wishes, 0 };
	struct lookup lookup = { .tracker = tracker, .context = &hearing, .deliver = hear };

	lifter->lifted_bytes = 0;
	if (!claims || !wishes)
		return;
	id_map_for_each(&tracker->errands, slot) {
		const struct errand *errand = slot->value;

		if (errand->attended)
			lookup_add(&lookup, errand->tracked);
	}
	lookup_flush(&lookup);
	spaces_go_home(tracker);
	if (hearing.count)
		decide(lifter, &hearing);
}
