#include "agent/lookup.h"

#include "agent/spaces.h"
#include "base/clock.h"

void lookup_add(struct lookup *lookup, struct tracked *tracked)
{
	const struct tracked *first = lookup->batch[0];

	if (lookup->count == SAMPLE_BATCH ||
	    (lookup->count && (first->space != tracked->space ||
			       first->flow.id.bound_device != tracked->flow.id.bound_device)))
		lookup_flush(lookup);
	lookup->tracker->programs->slots[lookup->count].id = tracked->flow.id;
	lookup->batch[lookup->count++] = tracked;
}

void lookup_flush(struct lookup *lookup)
{
	const struct programs *programs = lookup->tracker->programs;
	size_t count = lookup->count;
	uint64_t now_ns;

	lookup->count = 0;
	if (!count)
		return;
	if (space_enter(lookup->tracker, lookup->batch[0]->space)) {
		lookup->unreachable += count;
		return;
	}
	programs_sample(programs, count, lookup->batch[0]->flow.id.bound_device);
	now_ns = monotonic_ns();
	for (size_t i = 0; i < count; i++)
		lookup->deliver(lookup->context, lookup->batch[i],
				programs->slots[i].found ? &programs->slots[i].sample : NULL,
				now_ns);
}
