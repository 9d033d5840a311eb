/* Monotonic times as wall time. The flows of a batch share a time, so the text is kept. */
#pragma once

#include <stdint.h>

#include "output/digits.h"

#define STAMP_TEXT_LENGTH (sizeof("2000-01-01T00:00:00.000000Z") - 1)

/* All zeros takes monotonic time for wall time until stamp_sync(). */
struct stamp {
	uint64_t offset_ns;
	uint64_t wall_ns;
	uint64_t second; /* that `text` names */
	char text[40];
	char microseconds[DIGITS_TEXT_SIZE];
	uint8_t microseconds_length;
};

/* Follows steps of the wall clock. */
void stamp_sync(struct stamp *stamp);
void stamp_format(struct stamp *stamp, uint64_t wall_ns);

static inline void stamp_set(struct stamp *stamp, uint64_t monotonic)
{
	if (monotonic + stamp->offset_ns != stamp->wall_ns || !stamp->microseconds_length)
		stamp_format(stamp, monotonic + stamp->offset_ns);
}
