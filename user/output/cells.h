/* The default columns of the table: rounded numbers and short names, for people. */
#pragma once

#include "flow/totals.h"
#include "output/grid.h"

struct cells {
	const char *header;
	const struct grid_column *columns;
};

extern const struct cells flow_cells;
extern const struct cells group_cells;

/* Both write one row for a grid, and return its end. */
char *cells_of_flow(char *out, const struct flow *flow, bool closed);
char *cells_of_group(char *out, const struct flow_group *group);
