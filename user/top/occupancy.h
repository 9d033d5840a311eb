/* How full one direction is: its queue against the cap, or else its memory against the buffer. */
#pragma once

#include "flow/flow.h"
#include "output/cell.h"

struct occupancy {
	uint64_t used;
	uint64_t limit;
	bool capped;
};

struct occupancy send_occupancy(const struct flow *flow);
struct occupancy recv_occupancy(const struct flow *flow);

/* "[##   ]" against a cap, "(##   )" against the kernel's buffer; `width` includes the ends. */
struct cell occupancy_bar(struct occupancy occupancy, int width);
/* "1.2M/1M". */
struct cell occupancy_fraction(struct occupancy occupancy);
