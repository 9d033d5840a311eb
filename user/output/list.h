/* Option values of the form "a,b,c". */
#pragma once

#include "base/error.h"

/* Calls `each` for every item, without the spaces around it, until one fails. */
int list_parse(const char *text, int (*each)(const char *item, void *context, struct error *error),
	       void *context, struct error *error);
