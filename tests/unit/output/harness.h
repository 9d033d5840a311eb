/* Drives a stream as the agent does, into a file or a FIFO, and keeps what it logs. */
#pragma once

#include <fcntl.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "output/stream.h"
#include "samples.h"
#include "unit.h"

struct harness {
	char directory[64];
	char path[80];
	struct stream_settings settings;
	struct stream *stream;
	struct observer observer;
	struct flow flow;
	int reader; /* of the FIFO */
	char *text; /* what has been read */
	size_t length;
	char log[4096];
};

static inline void keep_message(void *context, const char *line, size_t length)
{
	struct harness *harness = context;

	if (strlen(harness->log) + length < sizeof(harness->log))
		strncat(harness->log, line, length);
}

static inline int set_up(void **state)
{
	struct harness *harness = calloc(1, sizeof(*harness));

	stpcpy(harness->directory, "/tmp/sockfit-unit-XXXXXX");
	assert_non_null(mkdtemp(harness->directory));
	stpcpy(stpcpy(harness->path, harness->directory), "/out");
	harness->settings.output_file = harness->path;
	harness->flow = sample_flow("/system.slice/nginx.service", "downloads");
	harness->reader = -1;
	log_redirect(keep_message, harness);
	*state = harness;
	return 0;
}

static inline int tear_down(void **state)
{
	struct harness *harness = *state;

	stream_free(harness->stream);
	log_redirect(NULL, NULL);
	flow_release(&harness->flow);
	close_fd(&harness->reader);
	unlink(harness->path);
	rmdir(harness->directory);
	free(harness->text);
	free(harness);
	return 0;
}

static inline struct health health_of(const struct harness *harness)
{
	struct health health = { .attached = true };

	harness->observer.add_losses(harness->stream, &health);
	return health;
}

static inline void start(struct harness *harness, enum stream_format format, const char *fields)
{
	struct health health = { .attached = true };
	struct error error;

	harness->settings.format = format;
	if (fields)
		assert_int_equal(field_choice_parse(fields, &harness->settings.fields, &error), 0);
	assert_int_equal(stream_new(&harness->settings, &harness->stream, &error), 0);
	harness->observer = stream_observer(harness->stream);
	harness->observer.started(harness->stream, &health);
}

static inline void sample(struct harness *harness, const struct flow *flow)
{
	harness->observer.flow_sampled(harness->stream, flow,
				       &(struct flow_gain){ .sent_bytes = 10 });
}

static inline void close_flows(struct harness *harness, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		harness->flow.id.cookie++;
		harness->observer.flow_closed(harness->stream, &harness->flow,
					      &(struct flow_gain){ .sent_bytes = 1 });
	}
	harness->observer.tick(harness->stream);
}

static inline void end_round(struct harness *harness)
{
	struct health health = health_of(harness);

	harness->observer.round_ended(harness->stream, &health);
}

static inline void run_round(struct harness *harness, size_t flows)
{
	harness->observer.round_began(harness->stream);
	for (size_t i = 0; i < flows; i++) {
		while (i % 256 == 0 && harness->observer.congested(harness->stream))
			usleep(1000);
		sample(harness, &harness->flow);
	}
	end_round(harness);
}

/* Returns the final counts. */
static inline struct health stop(struct harness *harness, uint64_t patience_ms)
{
	struct health health = health_of(harness);

	harness->observer.stopped(harness->stream, &health,
				  monotonic_ns() + patience_ms * NS_PER_MS);
	health = health_of(harness);
	stream_free(take_pointer(harness->stream));
	return health;
}

static inline void read_to_end(struct harness *harness, int fd)
{
	FILE *copy;
	char block[65536];

	free(harness->text);
	copy = open_memstream(&harness->text, &harness->length);
	for (ssize_t count; (count = read(fd, block, sizeof(block))) > 0;)
		(void)fwrite(block, 1, (size_t)count, copy);
	(void)fclose(copy);
}

static inline const char *read_file(struct harness *harness, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	read_to_end(harness, fd);
	return harness->text;
}

/* Not with strstr(), which the sanitizer makes quadratic. */
static inline size_t count_lines(const struct harness *harness, const char *part)
{
	const char *end = harness->text + harness->length;
	size_t count = 0;

	for (const char *line = harness->text, *next; line < end; line = next + 1) {
		next = memchr(line, '\n', (size_t)(end - line));
		assert_non_null(next);
		count += memmem(line, (size_t)(next - line), part, strlen(part)) != NULL;
	}
	return count;
}
