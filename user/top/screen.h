/* The whole of `top`'s screen. */
#pragma once

#include "top/view.h"

/* `message` is the latest warning, or NULL. */
void screen_draw(struct view *view, const struct model *model, const char *target,
		 const char *message);
