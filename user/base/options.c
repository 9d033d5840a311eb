#include "base/options.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

enum {
	MAX_OPTIONS = 64,
	FIRST_CODE = 256,
	HELP_COLUMN = 28,
	HELP_WIDTH = 80
};

struct getopt_table {
	struct option options[MAX_OPTIONS + 2];
	const struct option_spec *specs[MAX_OPTIONS];
	size_t offsets[MAX_OPTIONS];
	char letters[2 * MAX_OPTIONS + 4];
	int count;
};

static void build_table(const struct option_group *groups, struct getopt_table *table)
{
	char *letter = stpcpy(table->letters, ":h");

	for (const struct option_group *group = groups; group && group->title; group++) {
		for (const struct option_spec *spec = group->options;
		     spec->name && table->count < MAX_OPTIONS; spec++) {
			int index = table->count++;

			table->specs[index] = spec;
			table->offsets[index] = group->offset + spec->offset;
			table->options[index] = (struct option){
				spec->name, spec->value ? required_argument : no_argument, NULL,
				spec->letter ? spec->letter : FIRST_CODE + index
			};
			if (spec->letter)
				*letter++ = spec->letter;
			if (spec->letter && spec->value)
				*letter++ = ':';
		}
	}
	table->options[table->count] = (struct option){ "help", no_argument, NULL, 'h' };
}

static int apply_option(const struct getopt_table *table, int code, void *settings,
			const char *word, struct error *error)
{
	if (code == ':')
		return error_set(error, -EINVAL, "%s needs a value; see --help", word);
	for (int i = 0; i < table->count; i++) {
		struct error cause;

		if (table->options[i].val != code)
			continue;
		if (table->specs[i]->parse(optarg, (char *)settings + table->offsets[i], &cause))
			return error_set(error, -EINVAL, "--%s: %s", table->specs[i]->name,
					 cause.text);
		return 0;
	}
	if (optopt > 0 && optopt < FIRST_CODE && strncmp(word, "--", 2) != 0)
		return error_set(error, -EINVAL, "unknown option -%c; see --help", optopt);
	return error_set(error, -EINVAL, "unknown option %s; see --help", word);
}

int options_parse(const struct option_group *groups, void *settings, int argc, char **argv,
		  struct operands *operands, struct error *error)
{
	struct getopt_table table = { 0 };
	int code;

	*operands = (struct operands){ 0 };
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--") == 0) {
			operands->command = argv + i + 1;
			argv[i] = NULL;
			argc = i;
		}
	}
	build_table(groups, &table);
	optind = 0;
	opterr = 0;
	while ((code = getopt_long(argc, argv, table.letters, table.options, NULL)) != -1) {
		if (code == 'h')
			operands->help = true;
		else if (apply_option(&table, code, settings, argv[optind - 1], error))
			return -EINVAL;
	}
	operands->words = argv + optind;
	operands->count = argc - optind;
	return 0;
}

static void print_wrapped(const char *text, int column, FILE *out)
{
	while (*text) {
		int length = (int)strcspn(text, " ");

		if (column > HELP_COLUMN && column + 1 + length > HELP_WIDTH) {
			(void)fputc('\n', out);
			column = 0;
		}
		column += fprintf(out, "%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1,
				  "", length, text);
		text += length + (text[length] == ' ');
	}
	(void)fputc('\n', out);
}

void options_print_help(const struct option_group *groups, FILE *out)
{
	for (const struct option_group *group = groups; group && group->title; group++) {
		(void)fprintf(out, "\n%s:\n", group->title);
		for (const struct option_spec *spec = group->options; spec->name; spec++) {
			int column = spec->letter ? fprintf(out, "  -%c, ", spec->letter)
						  : fprintf(out, "      ");

			column += fprintf(out, "--%s", spec->name);
			if (spec->value)
				column += fprintf(out, " %s", spec->value);
			print_wrapped(spec->help, column, out);
		}
	}
}

int option_flag(const char *text, void *field, struct error *error)
{
	(void)text;
	(void)error;
	*(bool *)field = true;
	return 0;
}

int option_string(const char *text, void *field, struct error *error)
{
	if (!*text)
		return error_set(error, -EINVAL, "the value is empty");
	*(const char **)field = text;
	return 0;
}
