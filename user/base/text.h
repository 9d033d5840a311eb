/* Names from outside are bytes, not text, until they have been through here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No escape in any format takes more than six bytes for one. */
#define TEXT_ESCAPED_SIZE(length) (6 * (length) + 1)

/* Borrowed bytes; `bytes` is NULL for an unknown value. */
struct text {
	const char *bytes;
	uint32_t length;
	bool plain; /* no format needs to escape or quote it */
};

/* For literals of letters, digits and hyphens. */
#define TEXT_WORD(literal)                         \
	{                                          \
		literal, sizeof(literal) - 1, true \
	}

struct text text_of(const char *bytes, size_t length);

/* The length of the valid UTF-8 sequence at `bytes` and its code point, or 0. */
size_t text_decode_utf8(const char *bytes, size_t length, uint32_t *code_point);

/* Whether a terminal could act on the character, or let it reorder its neighbours. */
bool text_is_control(uint32_t code_point);

/* Copies with controls and invalid UTF-8 as \xNN, and returns the end. Adds no NUL. */
char *text_escape_terminal(char *out, const char *bytes, size_t length);
