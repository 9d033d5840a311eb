/* The report as one HTML page, with no scripts and nothing to fetch. */
#pragma once

#include <stdio.h>

#include "report/digest.h"

/* Plots up to `flow_count` flows. `source` names the recording. */
int page_write(FILE *out, struct digest *digest, const char *source, size_t flow_count);
