#include "output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_stderr_too(const struct stat *status)
{
	struct stat other;

	return fstat(STDERR_FILENO, &other) == 0 && other.st_dev == status->st_dev &&
	       other.st_ino == status->st_ino;
}

struct sink sink_of(int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return (struct sink){ fd, SINK_FILE }; /* the first write reports it */
	if (S_ISFIFO(status.st_mode))
		return (struct sink){ fd, is_stderr_too(&status) ? SINK_SHARED_PIPE : SINK_PIPE };
	return (struct sink){ fd,
			      S_ISSOCK(status.st_mode) || isatty(fd) ? SINK_DEVICE : SINK_FILE };
}

bool sink_wait(const struct sink *sink, int wake_fd)
{
	struct pollfd waits[] = { { sink->fd, POLLOUT, 0 }, { wake_fd, POLLIN, 0 } };

	return sink->kind == SINK_FILE || (poll(waits, 2, -1) > 0 && waits[0].revents);
}

/*
 * A pipe holds pages, not bytes. Any two neighbours hold more than one page of data, except at the
 * end that is being read, so the unread bytes bound the pages in use.
 */
static size_t pipe_room(int fd, bool *empty)
{
	long page = sysconf(_SC_PAGESIZE);
	long size = fcntl(fd, F_GETPIPE_SZ);
	int unread = 0;
	long used;

	*empty = ioctl(fd, FIONREAD, &unread) || !unread;
	used = *empty ? 0 : (2 * (unread / page) + 2) * page;
	return size - used > PIPE_BUF ? (size_t)(size - used) : PIPE_BUF;
}

static size_t whole_lines(const char *bytes, size_t length)
{
	const char *end = memrchr(bytes, '\n', length);

	return end ? (size_t)(end + 1 - bytes) : 0;
}

size_t sink_fit(const struct sink *sink, const char *lines, size_t length)
{
	size_t room = PIPE_BUF;
	bool empty = true;
	size_t first;
	size_t fit;

	if (sink->kind == SINK_FILE || length <= PIPE_BUF)
		return length;
	if (sink->kind == SINK_PIPE)
		room = pipe_room(sink->fd, &empty);
	fit = whole_lines(lines, length < room ? length : room);
	if (fit)
		return fit;
	/* One long line must wait until it fits, or until waiting cannot help. */
	first = (size_t)((const char *)memchr(lines, '\n', length) + 1 - lines);
	if (sink->kind == SINK_SHARED_PIPE)
		room = pipe_room(sink->fd, &empty);
	return first <= room || empty || sink_reader_gone(sink) ? first : 0;
}

static void cut_back(int fd, size_t excess)
{
	off_t end = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	/* If the file has grown since, the end is someone else's. */
	if (excess && fstat(fd, &status) == 0 && status.st_size == end &&
	    ftruncate(fd, end - (off_t)excess) == 0)
		lseek(fd, end - (off_t)excess, SEEK_SET);
}

int sink_write(const struct sink *sink, const char *lines, size_t length, size_t *written)
{
	size_t done = 0;

	while (done < length) {
		ssize_t count = write(sink->fd, lines + done, length - done);
		int cause = count ? errno : EIO;

		if (count > 0) {
			done += (size_t)count;
		} else if (cause == EAGAIN) {
			sink_wait(sink, -1);
		} else if (cause != EINTR) {
			*written = whole_lines(lines, done);
			cut_back(sink->fd, done - *written);
			return cause == ECONNRESET ? -EPIPE : -cause;
		}
	}
	*written = length;
	return 0;
}

bool sink_reader_gone(const struct sink *sink)
{
	struct pollfd state = { sink->fd, 0, 0 };

	return sink->kind != SINK_FILE && poll(&state, 1, 0) > 0;
}
