/* Listeners and connection attempts: they know the owner and the MSS of the flows to come. */
#pragma once

#include "agent/tracker.h"

/* The existing record of that socket, or a new one. NULL without memory. */
struct opening *opening_of(struct tracker *tracker, const struct identity *id, bool listens);
void opening_remove(struct tracker *tracker, struct opening *opening);
/* Removes those that the space's sweep number `sweep` did not see. */
void openings_prune(struct tracker *tracker, struct space *space, uint32_t sweep);
/* The listener that accepted a flow, or NULL. `cookie` is that listener's, or 0 if unknown. */
const struct opening *opening_listener(const struct tracker *tracker, const struct identity *flow,
				       uint64_t cookie);
