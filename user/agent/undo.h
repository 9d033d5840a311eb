/* Gives the target's sockets back what they had before sockfit. */
#pragma once

#include "agent/tenure.h"
#include "agent/tracker.h"

/* Call once detached. Vacates the tenure if nothing is left. The observers hear none of it. */
int undo_tuning(struct tenure *tenure, struct tracker *tracker, struct error *error);

/* Undoes what an agent that has gone left on the cgroup `path`, which need not exist any more. */
int undo_leftovers(const char *path, struct error *error);
