/* A flow's facts as short strings. The results live until the end of the full expression. */
#pragma once

#include "flow/flow.h"

struct cell {
	char text[256]; /* not escaped */
};

/* How full one direction is: its queue against the cap, or else its memory against the buffer. */
struct occupancy {
	uint64_t used;
	uint64_t limit;
	bool capped;
};

struct occupancy send_occupancy(const struct flow *flow);
struct occupancy recv_occupancy(const struct flow *flow);

__attribute__((format(printf, 1, 2))) struct cell cell_of(const char *format, ...);
/* "10.0.0.1:80" or "[fd00::1]:80". */
struct cell cell_endpoint(const union address *address, uint16_t port);
/* The last part of a cgroup's path, without ".service". */
struct cell cell_service(const struct name *cgroup);
/* Five characters at most: "0.05", "1.5", "180". */
struct cell cell_milliseconds(uint32_t microseconds);
/* Five characters at most, in decimal units: "850k", "1.5M". */
struct cell cell_rate(double per_s);
/* "[##   ]" against a cap, "(##   )" against the kernel's buffer; `width` includes the ends. */
struct cell cell_bar(struct occupancy occupancy, int width);
/* "1.2M/1M". */
struct cell cell_fraction(struct occupancy occupancy);
