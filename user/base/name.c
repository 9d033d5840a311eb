#include "base/name.h"

#include <stdlib.h>
#include <string.h>

struct name *name_new(const char *bytes, size_t length)
{
	struct name *name = calloc(1, sizeof(*name) + length + 1);

	if (!name)
		return NULL;
	memcpy(name->bytes, bytes, length);
	name->text = text_of(name->bytes, length);
	name->references = 1;
	return name;
}

struct name *name_ref(struct name *name)
{
	if (name)
		name->references++;
	return name;
}

void name_unref(struct name *name)
{
	if (name && --name->references == 0)
		free(name);
}
