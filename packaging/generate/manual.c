/* The tables, as scdoc(5). */
#include <string.h>

#include "generate.h"
#include "output/fields.h"
#include "policy/keys.h"

/* What is between backquotes becomes bold. */
static void print_escaped(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (strchr("\\*_", text[i]) || (i == 0 && strchr("-#;.[|:", text[i])))
			putchar('\\');
		putchar(text[i] == '`' ? '*' : text[i]);
	}
}

static void print_styled(const char *mark, const char *text)
{
	printf("%s", mark);
	print_escaped(text, strlen(text));
	printf("%s", mark);
}

/* The body of an entry, whose heading is on the line under way. */
static void print_definition(const char *text)
{
	size_t length = strlen(text);

	printf("\n\t");
	print_escaped(text, length);
	puts(length && text[length - 1] == '.' ? "\n" : ".\n");
}

void manual_synopsis(void)
{
	for (const struct command *const *command = commands; *command; command++) {
		for (const char *form = (*command)->synopsis; form;) {
			const char *end = strchrnul(form, '\n');

			printf("*sockfit %s*%s", (*command)->name, end > form ? " " : "");
			print_escaped(form, (size_t)(end - form));
			form = *end ? end + 1 : NULL;
			puts(form || command[1] ? "++" : "");
		}
	}
}

void manual_commands(void)
{
	for (const struct command *const *command = commands; *command; command++) {
		print_styled("*", (*command)->name);
		print_definition((*command)->summary);
	}
}

static bool accepts(const struct command *command, const struct option_spec *options)
{
	for (const struct option_group *group = command->groups; group && group->title; group++)
		if (group->options == options)
			return true;
	return false;
}

static void print_group(const struct option_group *group)
{
	const char *separator = " (";

	printf("## %s", group->title);
	for (const struct command *const *command = commands; *command; command++) {
		if (accepts(*command, group->options)) {
			printf("%s%s", separator, (*command)->name);
			separator = ", ";
		}
	}
	puts(")\n");
	for (const struct option_spec *spec = group->options; spec->name; spec++) {
		if (spec->letter)
			printf("*-%c*, ", spec->letter);
		printf("*--%s*", spec->name);
		if (spec->value) {
			putchar(' ');
			print_styled("_", spec->value);
		}
		print_definition(spec->help);
	}
}

/* A group that several commands share is printed once, with the first. */
void manual_options(void)
{
	for (const struct command *const *command = commands; *command; command++) {
		for (const struct option_group *group = (*command)->groups; group && group->title;
		     group++) {
			const struct command *const *first = commands;

			while (first != command && !accepts(*first, group->options))
				first++;
			if (first == command)
				print_group(group);
		}
	}
}

void manual_fields(void)
{
	for (const struct field *field = field_table; field->name; field++) {
		if (field->kind == FIELD_SECTION) {
			printf("## %s\n\n", field->name);
			continue;
		}
		print_styled("*", field->name);
		if (*field->unit)
			printf(" (%s)", field->unit);
		print_definition(field->meaning);
	}
}

void manual_keys(void)
{
	static const char *const titles[] = {
		[KEY_FILE] = "Before the first rule",
		[KEY_MATCHER] = "Which connections a rule is for",
		[KEY_SETTING] = "What a rule changes",
	};

	for (const struct policy_key *key = policy_keys; key->name; key++) {
		if (key == policy_keys || key->kind != key[-1].kind)
			printf("## %s\n\n", titles[key->kind]);
		print_styled("*", key->name);
		printf(" = ");
		print_styled("_", key->value);
		printf("%s", key->is_list ? ", ..." : "");
		print_definition(key->help);
	}
}
