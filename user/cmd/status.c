#include <string.h>

#include "agent/registry.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "cmd/command.h"
#include "kernel/pins.h"
#include "policy/describe.h"

static void print_text(const char *before, const char *text, const char *after)
{
	AUTO_FREE char *escaped = malloc(TEXT_ESCAPED_SIZE(strlen(text)));

	if (escaped)
		printf("%s%.*s%s", before,
		       (int)(text_escape_terminal(escaped, text, strlen(text)) - escaped), escaped,
		       after);
}

static void print_state(const struct record *record)
{
	if (record->running)
		printf("  state:  tuned by pid %lu%s\n", record->pid,
		       record->kept ? ", with --keep" : "");
	else if (record->kept && pin_link_is_attached(record->pins))
		puts("  state:  kept with no agent; `sockfit run` takes over, and `sockfit "
		     "release` ends it");
	else if (record->kept)
		puts("  state:  detached, since its cgroup was removed; `sockfit run` attaches "
		     "again, and `sockfit release` cleans up");
	else
		puts("  state:  its agent crashed or could not undo; `sockfit release` undoes what "
		     "is left");
}

static void print_policy(const struct record *record)
{
	AUTO_POLICY struct policy *policy = NULL;
	struct error ignored;

	if (*record->config)
		print_text("  config: ", record->config, "\n");
	if (!record->policy ||
	    policy_parse("state", record->policy, strlen(record->policy), &policy, &ignored))
		return;
	for (size_t i = 0; i < policy->rule_count; i++) {
		print_text("  rule ", policy->rules[i].name->bytes, ": ");
		puts(describe_action(policy->rules[i].action).text);
	}
}

static int print_record(void *context, const struct record *record)
{
	size_t *count = context;

	print_text((*count)++ ? "\n" : "", *record->target ? record->target : "/", "\n");
	print_state(record);
	print_policy(record);
	return 0;
}

static int status_main(void *settings __attribute__((unused)),
		       const struct operands *operands __attribute__((unused)))
{
	size_t count = 0;
	int result = registry_for_each(print_record, &count);

	if (result)
		return log_error(EXIT_FAILED, "cannot read " REGISTRY_ROOT ": %s; run as root",
				 strerror(-result));
	if (!count)
		puts("sockfit is tuning nothing");
	return EXIT_OK;
}

const struct command command_status = {
	.name = "status",
	.synopsis = "",
	.summary = "List what is being tuned, and with which policy",
	.main = status_main,
};
