/* Why a flow ran no faster between two samples. */
#pragma once

#include "flow/flow.h"

/*
 * Judges `flow`, whose sample and standing are the new ones, against the sample before it.
 * With `dry_run` the caps are not in force, and `would_limit` is filled in.
 */
void verdict_update(struct flow *flow, const struct sample *before, uint64_t elapsed_ns,
		    bool dry_run);
/* A closed socket's queues and windows say nothing, so an earlier verdict stands. */
void verdict_close(struct flow *flow, const struct sample *before, uint64_t elapsed_ns,
		   bool dry_run);
