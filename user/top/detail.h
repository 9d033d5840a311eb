/* One flow at length. */
#pragma once

#include "top/model.h"

/* The verdict as a sentence that says what to change. Returns the line after it. */
int detail_draw_advice(const struct flow *flow, int y, int height);
/* Draws from line `y` down; the caller paints over what does not fit. */
void detail_draw(const struct entry *entry, int y);
