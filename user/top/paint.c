#include "top/paint.h"

#include <langinfo.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/cleanup.h"

/* One character of a name, or the escapes that stand for it. */
struct glyph {
	wchar_t characters[4 * 4 + 1];
	int width;
	size_t bytes;
};

static const short colours[] = {
	[SEVERITY_PATH] = COLOR_GREEN,	[SEVERITY_BUFFER] = COLOR_CYAN,
	[SEVERITY_CAP] = COLOR_MAGENTA, [SEVERITY_LOSS] = COLOR_YELLOW,
	[SEVERITY_BLOCKED] = COLOR_RED, [SEVERITY_STALLED] = COLOR_RED,
};

void paint_setup(void)
{
	const char *no_color = getenv("NO_COLOR");

	if ((no_color && *no_color) || !has_colors() || start_color() == ERR)
		return;
	use_default_colors();
	for (size_t severity = SEVERITY_PATH; severity < ARRAY_SIZE(colours); severity++)
		init_pair((short)severity, colours[severity], -1);
}

attr_t paint_style(enum severity severity)
{
	attr_t weight = severity >= SEVERITY_CAP ? A_BOLD : A_NORMAL;

	/* COLOR_PAIRS stays 0 until start_color(). */
	return COLOR_PAIRS && severity >= SEVERITY_PATH ? weight | COLOR_PAIR(severity) : weight;
}

bool paint_has_unicode(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

static struct glyph glyph_at(const char *text)
{
	struct glyph glyph = { .width = 0 };
	uint32_t code_point;

	glyph.bytes = text_decode_utf8(text, strnlen(text, 4), &code_point);
	if (glyph.bytes && !text_is_control(code_point) &&
	    (glyph.bytes == 1 || paint_has_unicode()))
		glyph.width = wcwidth((wchar_t)code_point);
	if (glyph.width > 0) {
		glyph.characters[0] = (wchar_t)code_point;
		return glyph;
	}
	/* Terminals disagree about characters of no width, so those are spelt out too. */
	glyph.bytes = MAX(glyph.bytes, 1);
	glyph.width = 4 * (int)glyph.bytes;
	for (size_t i = 0; i < glyph.bytes; i++)
		(void)swprintf(glyph.characters + 4 * i, 5, L"\\x%02x", (unsigned char)text[i]);
	return glyph;
}

int paint_width(const char *text)
{
	int width = 0;

	while (*text) {
		struct glyph glyph = glyph_at(text);

		width += glyph.width;
		text += glyph.bytes;
	}
	return width;
}

int paint_text(int y, int x, int width, attr_t style, const char *text)
{
	int end = MIN(x + width, COLS);
	bool cut = x + paint_width(text) > end;

	if (x < 0 || x >= end || move(y, x) == ERR)
		return x;
	attrset(style);
	while (*text) {
		struct glyph glyph = glyph_at(text);

		if (x + glyph.width > end - cut)
			break;
		addwstr(glyph.characters);
		x += glyph.width;
		text += glyph.bytes;
	}
	if (cut)
		addch('~');
	attrset(A_NORMAL);
	return x + cut;
}

int paint_format(int y, int x, attr_t style, const char *format, ...)
{
	char text[2 * CGROUP_PATH_SIZE];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return paint_text(y, x, COLS, style, text);
}

void paint_line(int y, attr_t style)
{
	mvhline(y, 0, ' ' | style, COLS);
}

int paint_paragraph(int y, int height, const char *text)
{
	for (; *text && height > 0; height--, y++) {
		size_t length = strlen(text);

		if (length > (size_t)COLS && height > 1) {
			const char *space = memrchr(text, ' ', (size_t)COLS + 1);

			length = space ? (size_t)(space - text) : (size_t)COLS;
		}
		paint_format(y, 0, A_NORMAL, "%.*s", (int)length, text);
		text += length + strspn(text + length, " ");
	}
	return y;
}
