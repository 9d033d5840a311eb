/* A filter: rewrites what lies between "begin generated NAME" and "end generated". */
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "generate.h"

#define BEGIN "begin generated "
#define END "end generated"

const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "cmd/commands.def"
	NULL,
};

static const struct region {
	const char *name;
	void (*print)(void);
} regions[] = {
	{ "synopsis", manual_synopsis }, { "commands", manual_commands },
	{ "options", manual_options },	 { "fields", manual_fields },
	{ "keys", manual_keys },	 { "bash", bash_tables },
	{ "zsh", zsh_tables },
};

static int print_region(char *name)
{
	name[strcspn(name, " \n")] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		if (!strcmp(name, regions[i].name)) {
			regions[i].print();
			return 0;
		}
	}
	return log_error(-EINVAL, "there is no generated region '%s'", name);
}

int main(void)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	bool inside = false;

	while (getline(&line, &capacity, stdin) > 0) {
		char *begin = strstr(line, BEGIN);

		if (inside && !strstr(line, END))
			continue;
		(void)fputs(line, stdout);
		inside = begin;
		if (begin && print_region(begin + strlen(BEGIN)))
			return EXIT_FAILED;
	}
	if (inside)
		return log_error(EXIT_FAILED, "'" END "' is missing");
	return fflush(stdout) || ferror(stdout) ? EXIT_FAILED : EXIT_OK;
}
