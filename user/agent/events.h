/* Applies the sockops program's events to the flow table. */
#pragma once

#include "agent/tracker.h"

/* A ring_handler, whose context is the tracker. */
void events_handle(void *context, const struct identity_event *event);

/* Gives a flow whose opening was not seen its rule, and what its listener can tell. */
void events_assume_opening(struct tracker *tracker, struct tracked *tracked);
