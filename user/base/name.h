/* A counted copy of a cgroup path or a rule name, shared by the flows that carry it. */
#pragma once

#include "base/text.h"

struct name {
	struct text text;
	unsigned int references;
	char bytes[]; /* ends in a NUL */
};

struct name *name_new(const char *bytes, size_t length);
/* Both accept NULL. */
struct name *name_ref(struct name *name);
void name_unref(struct name *name);
