/* The columns that the table of services and the table of flows share. */
#pragma once

#include <stdio.h>

#include "report/usage.h"

void usage_write_headings(FILE *out);
void usage_write_cells(FILE *out, const struct usage *usage);
