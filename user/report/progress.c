#include "report/progress.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/human.h"

#define REDRAW_NS (100 * NS_PER_MS)
#define BAR "##############################"
#define BAR_WIDTH ((int)sizeof(BAR) - 1)
#define LINE_WIDTH (BAR_WIDTH + 22)

struct progress progress_start(int fd)
{
	struct progress progress = { .shown = isatty(STDERR_FILENO) };
	struct stat status;

	if (!fstat(fd, &status) && S_ISREG(status.st_mode))
		progress.total_bytes = (uint64_t)status.st_size;
	return progress;
}

void progress_update(struct progress *progress, uint64_t bytes_read)
{
	uint64_t now = monotonic_ns();
	/* The agent may still be appending. */
	uint64_t total = MAX(progress->total_bytes, bytes_read);

	if (!progress->shown || (progress->drawn_ns && now - progress->drawn_ns < REDRAW_NS))
		return;
	progress->drawn_ns = now;
	if (progress->total_bytes)
		(void)fprintf(stderr, "\r[%-*.*s] %3d%% of %-5s", BAR_WIDTH,
			      (int)(bytes_read * BAR_WIDTH / total), BAR,
			      (int)(bytes_read * 100 / total), human_bytes(total).text);
	else
		(void)fprintf(stderr, "\rread %-5s", human_bytes(bytes_read).text);
}

void progress_end(struct progress *progress)
{
	if (progress->drawn_ns)
		(void)fprintf(stderr, "\r%*s\r", LINE_WIDTH, "");
	progress->drawn_ns = 0;
}
