#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cmd/command.h"
#include "report/destination.h"
#include "report/page.h"
#include "report/progress.h"
#include "report/reader.h"

#define DEFAULT_FLOWS 20

struct report_settings {
	const char *output;
	size_t flows;
};

struct reading {
	struct digest digest;
	struct progress progress;
};

static int parse_flows(const char *text, void *field, struct error *error)
{
	char *end;
	long count = strtol(text, &end, 10);

	if (*end || count < 1 || count > TRACKER_MAX_CHOSEN)
		return error_set(error, -EINVAL, "'%s' is not a number from 1 to %d", text,
				 TRACKER_MAX_CHOSEN);
	*(size_t *)field = (size_t)count;
	return 0;
}

static const struct option_spec report_options[] = {
	{ .name = "output-file",
	  .letter = 'o',
	  .value = "FILE",
	  .help = "write the page there; - is stdout",
	  .parse = option_string,
	  .offset = offsetof(struct report_settings, output) },
	{ .name = "flows",
	  .value = "N",
	  .help = "plot this many flows, up to 200 (default: 20)",
	  .parse = parse_flows,
	  .offset = offsetof(struct report_settings, flows) },
	{ 0 },
};

static int take_record(void *self, const struct record *record)
{
	return digest_add(&((struct reading *)self)->digest, record);
}

static void show_progress(void *self, uint64_t bytes_read)
{
	progress_update(&((struct reading *)self)->progress, bytes_read);
}

static int read_recording(int fd, const char *name, struct reading *reading, struct error *error)
{
	struct reader_hooks hooks = { reading, take_record, show_progress };
	const struct digest *digest = &reading->digest;
	struct skip_note note;
	int result;

	reading->progress = progress_start(fd);
	result = reader_read(fd, name, &hooks, &reading->digest.skipped, error);
	progress_end(&reading->progress);
	if (result)
		return result;
	if (!digest->flows && digest->skipped.kinds[SKIP_SUMMARY].count)
		return error_set(error, -EINVAL,
				 "%s has summaries and no flows; record without --by", name);
	for (int kind = 0; kind < SKIP_KIND_COUNT; kind++)
		if (skipped_describe(&digest->skipped, kind, &note))
			log_warning("%s: %s", name, note.text);
	if (!digest->flows)
		log_warning("%s holds no flows", name);
	return 0;
}

static int write_page(const struct report_settings *settings, struct digest *digest,
		      const char *name, struct error *error)
{
	AUTO_FREE char *page = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&page, &length);
	int failed;

	if (!out)
		return error_set(error, -ENOMEM, "out of memory");
	failed = page_write(out, digest, basename(name),
			    settings->flows ? settings->flows : DEFAULT_FLOWS) ||
		 ferror(out);
	if (fclose(out) || failed)
		return error_set(error, -ENOMEM, "out of memory");
	return destination_write(settings->output, page, length, error);
}

static int report_main(void *untyped, const struct operands *operands)
{
	const struct report_settings *settings = untyped;
	const char *name = operands->words[0];
	AUTO_FREE struct reading *reading = calloc(1, sizeof(*reading));
	AUTO_CLOSE int fd = -1;
	struct error error;
	int result;

	if (!name || !settings->output)
		return log_error(EXIT_USAGE, "name %s: sockfit report FILE -o OUT.html",
				 name ? "the page to write" : "a recording, or - for stdin");
	if (!reading)
		return log_error(EXIT_FAILED, "out of memory");
	if (!strcmp(name, "-")) {
		name = "stdin";
		fd = dup(STDIN_FILENO);
	} else {
		fd = open(name, O_RDONLY | O_CLOEXEC);
	}
	if (fd < 0)
		return log_error(EXIT_FAILED, "cannot read %s: %m", name);
	if (destination_check(settings->output, fd, &error))
		return log_error(EXIT_USAGE, "%s", error.text);
	result = read_recording(fd, name, reading, &error);
	if (!result)
		result = write_page(settings, &reading->digest, name, &error);
	digest_clear(&reading->digest);
	return result ? log_error(EXIT_FAILED, "%s", error.text) : EXIT_OK;
}

const struct command command_report = {
	.name = "report",
	.synopsis = "FILE -o OUT.html",
	.summary = "Plot a recorded JSON stream (- for stdin) as one HTML page",
	.groups = (const struct option_group[]){ { "Page", report_options, 0 }, { 0 } },
	.settings_size = sizeof(struct report_settings),
	.max_operands = 1,
	.main = report_main,
};
