#include "top/terminal.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "top/paint.h"
#include "top/view.h"

/* Last, because it defines hundreds of lower-case macros. */
#include <term.h>

#define ESCAPE 0x1b
#define DELETE 0x7f
#define CONTROL_L 0x0c
/* How long an Esc waits for the rest of a key's sequence. */
#define ESCAPE_DELAY_MS 50

int terminal_check(struct error *error)
{
	const char *name = getenv("TERM");
	bool addressable;
	int status;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return error_set(
			error, -EINVAL,
			"top needs a terminal (with ssh, add -t); in a script, use `sockfit "
			"watch TARGET --once --format table`");
	if (setupterm(NULL, STDOUT_FILENO, &status) == ERR)
		return error_set(error, -EINVAL,
				 "TERM='%s' is not a terminal that this host knows; try TERM=xterm",
				 name ? name : "");
	addressable = cursor_address != NULL;
	del_curterm(cur_term);
	if (!addressable)
		return error_set(
			error, -EINVAL,
			"TERM='%s' cannot move the cursor; try TERM=xterm, or use `sockfit "
			"watch`",
			name);
	return 0;
}

int terminal_open(struct terminal *terminal)
{
	/* Not LC_ALL: numbers keep their decimal point. */
	(void)setlocale(LC_CTYPE, "");
	terminal->screen = newterm(NULL, stdout, stdin);
	if (!terminal->screen)
		return -EIO;
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	paint_setup();
	return 0;
}

void terminal_close(struct terminal *terminal)
{
	endwin();
	delscreen(terminal->screen);
	terminal->screen = NULL;
}

int terminal_read_key(void)
{
	static const int translations[][2] = {
		{ KEY_UP, VIEW_UP },	       { KEY_DOWN, VIEW_DOWN }, { KEY_PPAGE, VIEW_PAGE_UP },
		{ KEY_NPAGE, VIEW_PAGE_DOWN }, { KEY_HOME, VIEW_HOME }, { KEY_END, VIEW_END },
		{ KEY_ENTER, VIEW_ENTER },     { '\n', VIEW_ENTER },	{ '\r', VIEW_ENTER },
		{ ESCAPE, VIEW_BACK },	       { DELETE, VIEW_ERASE },	{ '\b', VIEW_ERASE },
		{ KEY_BACKSPACE, VIEW_ERASE },
	};

	for (int key = getch(); key != ERR; key = getch()) {
		for (size_t i = 0; i < sizeof(translations) / sizeof(translations[0]); i++)
			if (key == translations[i][0])
				return translations[i][1];
		if (key == CONTROL_L)
			clearok(curscr, true);
		else if (key < VIEW_UP)
			return key;
	}
	return -1;
}

bool terminal_has_gone(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };

	return poll(&input, 1, 0) > 0;
}

void terminal_resize(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resizeterm(size.ws_row, size.ws_col);
	clearok(curscr, true);
}
