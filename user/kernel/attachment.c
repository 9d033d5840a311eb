#include "kernel/attachment.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <bpf/bpf.h>

#include "base/cleanup.h"

static uint64_t cgroup_id_at(const char *directory)
{
	struct stat status;

	return stat(directory, &status) ? 0 : status.st_ino;
}

uint64_t link_cgroup_id(int link_fd)
{
	struct bpf_link_info info = { 0 };
	__u32 length = sizeof(info);

	return bpf_obj_get_info_by_fd(link_fd, &info, &length) ? 0 : info.cgroup.cgroup_id;
}

void attachment_init(struct attachment *attachment, const struct target *target, bool may_return)
{
	const char *last_slash = strrchr(target->path, '/');

	*attachment = (struct attachment){ .link_fd = -1 };
	memcpy(attachment->anchor, target->directory, sizeof(attachment->anchor));
	if (may_return && last_slash && last_slash != target->path)
		*strrchr(attachment->anchor, '/') = '\0';
}

int attachment_attach(struct attachment *attachment, int program_fd, struct error *error)
{
	AUTO_CLOSE int cgroup = open(attachment->anchor, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;
	int link;

	if (cgroup < 0 || fstat(cgroup, &status))
		return error_set(error, -errno, "cannot open %s: %m; check that the cgroup exists",
				 attachment->anchor);
	link = bpf_link_create(program_fd, cgroup, BPF_CGROUP_SOCK_OPS, NULL);
	if (link < 0)
		return error_set(error, link, "cannot attach to %s: %s; %s", attachment->anchor,
				 strerror(-link),
				 link == -EPERM ? "another sockops program holds it or a cgroup "
						  "above it exclusively (see `bpftool cgroup "
						  "tree`); attach that one with `multi`"
						: "`bpftool cgroup tree` shows what is attached");
	attachment_close(attachment);
	attachment->link_fd = link;
	attachment->anchor_id = status.st_ino;
	return 0;
}

bool attachment_take_over(struct attachment *attachment, int link_fd, int program_fd)
{
	uint64_t id = cgroup_id_at(attachment->anchor);

	if (!id || link_cgroup_id(link_fd) != id || bpf_link_update(link_fd, program_fd, NULL))
		return false;
	attachment->link_fd = link_fd;
	attachment->anchor_id = id;
	return true;
}

bool attachment_is_live(const struct attachment *attachment)
{
	return attachment->link_fd >= 0 &&
	       cgroup_id_at(attachment->anchor) == attachment->anchor_id &&
	       link_cgroup_id(attachment->link_fd) == attachment->anchor_id;
}

void attachment_watch(const struct attachment *attachment, int inotify_fd)
{
	char parent[sizeof(attachment->anchor) + sizeof("/..")];

	(void)snprintf(parent, sizeof(parent), "%s/..", attachment->anchor);
	(void)inotify_add_watch(inotify_fd, parent, IN_CREATE | IN_DELETE);
}

void attachment_close(struct attachment *attachment)
{
	close_fd(&attachment->link_fd);
}

void link_sever(int link_fd)
{
	if (link_fd >= 0)
		(void)bpf_link_detach(link_fd);
}
