/* Drawing on ncurses' standard screen. Any bytes are safe, and nothing spills over a line's end. */
#pragma once

#include <curses.h>

#include "flow/severity.h"

/* Call once, after the screen is set up. NO_COLOR turns the colours off. */
void paint_setup(void);
attr_t paint_style(enum severity severity);
bool paint_has_unicode(void);

/* The columns that `text` takes. */
int paint_width(const char *text);
/* Draws `width` columns at most, the last as ~ if the text is cut. Returns the column after it. */
int paint_text(int y, int x, int width, attr_t style, const char *text);
/* The same, up to the end of the line. */
__attribute__((format(printf, 4, 5))) int paint_format(int y, int x, attr_t style,
						       const char *format, ...);
/* Fills a line with blanks in a style. */
void paint_line(int y, attr_t style);
/* Wraps our own words over `height` lines at most, and returns the line after them. */
int paint_paragraph(int y, int height, const char *text);
