#pragma once

#include "base/log.h"

/* A line for people on stdout, with controls and invalid UTF-8 shown as escapes. */
LOG_FORMAT(1) void print_line(const char *format, ...);
