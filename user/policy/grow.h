#pragma once

#include <stdlib.h>

/*
 * Makes room for one more element in an array that only this function has sized, so that its
 * capacity follows from its count. Returns NULL, and leaves the array alone, if memory is short.
 */
static inline void *grow_by_one(void *array, size_t count, size_t element_size)
{
	if (array && (count & (count - 1)))
		return array;
	return reallocarray(array, count ? 2 * count : 1, element_size);
}
