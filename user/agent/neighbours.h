/* Lets a watcher name the rules and caps of the agents that tune its flows. */
#pragma once

#include "agent/rulebook.h"

/* Rereads their policies into `book`, if any has changed since `*stamp`. */
void neighbours_refresh(struct rulebook *book, uint64_t *stamp);
