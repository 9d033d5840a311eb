/* The events of the sockops program. */
#pragma once

#include "kernel/programs.h"

struct ring;

/* `event` is the head of the struct that its type names, and is valid during the call. */
typedef void ring_handler(void *context, const struct identity_event *event);

int ring_open(const struct programs *programs, ring_handler *handler, void *context,
	      struct ring **ring, struct error *error);
/* Handles at least all that was waiting at the call. Returns whether more has come since. */
bool ring_drain(struct ring *ring);
void ring_close(struct ring *ring);
