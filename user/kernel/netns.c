#include "kernel/netns.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <mntent.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <linux/nsfs.h>

#include "base/cleanup.h"

static int checked(int opened, uint32_t inode)
{
	AUTO_CLOSE int fd = opened;
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -errno;
	if (status.st_ino != inode || ioctl(fd, NS_GET_NSTYPE) != CLONE_NEWNET)
		return -ENOENT;
	return take_fd(&fd);
}

int netns_open(const char *path, uint32_t inode)
{
	return checked(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), inode);
}

int netns_of_process(uint32_t pid, uint32_t inode)
{
	char path[32];

	(void)snprintf(path, sizeof(path), "/proc/%u/ns/net", pid);
	return netns_open(path, inode);
}

int netns_of_socket(int socket, uint32_t inode)
{
	return checked(ioctl(socket, SIOCGSKNS), inode);
}

int netns_current(uint32_t *inode)
{
	AUTO_CLOSE int fd = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -errno;
	*inode = status.st_ino;
	return take_fd(&fd);
}

int netns_enter(int fd)
{
	return setns(fd, CLONE_NEWNET) ? -errno : 0;
}

struct visitor {
	void (*visit)(void *context, uint32_t inode, const char *path);
	void *context;
};

static void visit_path(const struct visitor *visitor, const char *path)
{
	struct stat status;

	if (!stat(path, &status))
		visitor->visit(visitor->context, status.st_ino, path);
}

static void visit_processes(const struct visitor *visitor)
{
	DIR *processes = opendir("/proc");
	char path[NAME_MAX + 16];

	if (!processes)
		return;
	for (struct dirent *entry; (entry = readdir(processes));) {
		if (!isdigit((unsigned char)entry->d_name[0]))
			continue;
		(void)snprintf(path, sizeof(path), "/proc/%s/ns/net", entry->d_name);
		visit_path(visitor, path);
	}
	closedir(processes);
}

static void visit_mounts(const struct visitor *visitor)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");

	if (!mounts)
		return;
	for (struct mntent *mount; (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "nsfs"))
			visit_path(visitor, mount->mnt_dir);
	endmntent(mounts);
}

void netns_for_each(void (*visit)(void *context, uint32_t inode, const char *path), void *context)
{
	const struct visitor visitor = { visit, context };

	visit_mounts(&visitor);
	visit_processes(&visitor);
}
