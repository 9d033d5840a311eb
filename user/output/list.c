#include "output/list.h"

#include <string.h>

#include "base/cleanup.h"

int list_parse(const char *text, int (*each)(const char *item, void *context, struct error *error),
	       void *context, struct error *error)
{
	AUTO_FREE char *copy = strdup(text);
	char *rest = copy;

	if (!copy)
		return error_set(error, -ENOMEM, "out of memory");
	while (rest) {
		char *item = strsep(&rest, ",");
		size_t length;
		int result;

		item += strspn(item, " ");
		for (length = strlen(item); length && item[length - 1] == ' '; length--)
			item[length - 1] = '\0';
		if (!length)
			return error_set(error, -EINVAL,
					 "'%s' has an empty item; put one comma between items",
					 text);
		result = each(item, context, error);
		if (result)
			return result;
	}
	return 0;
}
