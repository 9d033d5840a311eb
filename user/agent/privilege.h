/* Gives up every capability that a running agent does not need. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct needs {
	bool signals_others;
	bool reads_files;
	bool writes_files;
};

/* Capabilities belong to a thread, so call it before any other starts. */
int privilege_drop(struct needs needs, struct error *error);
