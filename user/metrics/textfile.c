#include "metrics/textfile.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/log.h"

/* The name does not end in .prom, so that node_exporter passes it by. */
static int open_draft(const char *path, char draft[PATH_MAX])
{
	int fd;

	if (snprintf(draft, PATH_MAX, "%s.tmp", path) >= PATH_MAX)
		return -ENAMETOOLONG;
	/* Whatever has that name, a link above all, must not be written through. */
	unlink(draft);
	fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (fd < 0)
		return -errno;
	/* node_exporter runs as another user, whatever our umask. */
	fchmod(fd, 0644);
	return fd;
}

int textfile_check(const char *path, struct error *error)
{
	char draft[PATH_MAX];
	struct stat status;
	int fd;

	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_set(
			error, -EINVAL,
			"--prom-file: %s is not a regular file, and would be replaced; name "
			"one such as /var/lib/prometheus/node-exporter/sockfit.prom",
			path);
	fd = open_draft(path, draft);
	if (fd < 0) {
		errno = -fd;
		return error_set(error, fd,
				 "cannot write %s: %m; give --prom-file a file in a directory that "
				 "exists and can be written",
				 path);
	}
	close(fd);
	unlink(draft);
	if (strcmp(strrchr(path, '.') ?: "", ".prom") != 0)
		log_warning("node_exporter will pass %s by: it reads only files named *.prom",
			    path);
	return 0;
}

int textfile_write(const char *path, const struct metrics_page *page)
{
	char draft[PATH_MAX];
	int fd = open_draft(path, draft);
	int result;

	if (fd < 0)
		return fd;
	result = metrics_page_write(page, fd);
	if (close(fd) && !result)
		result = -errno;
	if (!result && rename(draft, path))
		result = -errno;
	if (result)
		unlink(draft);
	return result;
}
