/* The parts of the man pages and completions that come from the program's own tables. */
#pragma once

#include "cmd/command.h"

/* Each prints one region to stdout. */
void manual_synopsis(void);
void manual_commands(void);
void manual_options(void);
void manual_fields(void);
void manual_keys(void);
void bash_tables(void);
void zsh_tables(void);
