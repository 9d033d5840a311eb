/* Taking the terminal, reading its keys, and giving it back. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct terminal {
	struct screen *screen; /* ncurses' SCREEN; NULL while closed */
};

/* Whether stdin and stdout are a terminal that can show the view. Leaves it as it is. */
int terminal_check(struct error *error);

int terminal_open(struct terminal *terminal);
void terminal_close(struct terminal *terminal);

/* A byte or an enum view_key; -1 if none is waiting. */
int terminal_read_key(void);
bool terminal_has_gone(void);
/* After SIGWINCH. */
void terminal_resize(void);
