#include "output/log_writer.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "output/writer.h"

#define QUEUE_LIMIT (64 * 1024UL)
#define LEAST_PATIENCE_NS (50 * NS_PER_MS)

struct log_writer {
	struct writer *writer;
	uint64_t dropped;
};

static char *reserve(struct log_writer *self)
{
	return writer_queued(self->writer) < QUEUE_LIMIT ? writer_reserve(self->writer) : NULL;
}

static void report_drops(struct log_writer *self)
{
	char *out = self->dropped ? reserve(self) : NULL;

	if (!out)
		return;
	out += snprintf(out, WRITER_LINE_SIZE,
			"sockfit: warning: %" PRIu64
			" messages were dropped because stderr was not being read\n",
			self->dropped);
	writer_commit(self->writer, out, LINE_OTHER);
	self->dropped = 0;
}

static void queue_line(void *context, const char *line, size_t length)
{
	struct log_writer *self = context;
	char *out;

	report_drops(self);
	out = length <= WRITER_LINE_SIZE ? reserve(self) : NULL;
	if (out)
		writer_commit(self->writer, mempcpy(out, line, length), LINE_OTHER);
	else
		self->dropped++;
	writer_flush(self->writer);
}

static void drop_line(void *context, const char *line, size_t length)
{
	(void)context;
	(void)line;
	(void)length;
}

struct log_writer *log_writer_start(void)
{
	AUTO_FREE struct log_writer *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->writer = writer_new(STDERR_FILENO, false);
	if (!self->writer || writer_start(self->writer)) {
		writer_free(self->writer);
		return NULL;
	}
	log_redirect(queue_line, self);
	return take_pointer(self);
}

void log_writer_stop(struct log_writer *log_writer, uint64_t deadline_ns)
{
	uint64_t earliest = monotonic_ns() + LEAST_PATIENCE_NS;
	struct pollfd room = { STDERR_FILENO, POLLOUT, 0 };
	bool flowing;

	if (!log_writer)
		return;
	if (deadline_ns < earliest)
		deadline_ns = earliest;
	writer_wait(log_writer->writer, 0, deadline_ns);
	report_drops(log_writer);
	flowing = writer_wait(log_writer->writer, 0, deadline_ns) && poll(&room, 1, 0) > 0;
	log_redirect(flowing ? NULL : drop_line, NULL);
	writer_free(log_writer->writer);
	free(log_writer);
}
