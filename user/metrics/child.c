#include "metrics/child.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "metrics/channel.h"
#include "metrics/http.h"

#define NOBODY 65534
#define NICENESS 5 /* a flood of requests must not take the agent's CPU */
#define LISTENER_FD 3
#define CHANNEL_FD 4
#define REAP_TRIES 100
#define REAP_PAUSE_US 1000

/* Leaves /dev/null on 0 to 2, and the two sockets on 3 and 4. */
static int keep_only(int listener, int channel)
{
	int null = open("/dev/null", O_RDWR);
	int sources[] = { null, null, null, listener, channel };

	for (int i = 0; i <= CHANNEL_FD; i++)
		sources[i] = fcntl(sources[i], F_DUPFD, CHANNEL_FD + 1);
	for (int i = 0; i <= CHANNEL_FD; i++)
		if (dup2(sources[i], i) < 0)
			return -errno;
	closefrom(CHANNEL_FD + 1);
	return 0;
}

static int drop_capabilities(void)
{
	cap_t none = cap_init();
	int result = !none || cap_set_proc(none) ? -errno : 0;

	cap_free(none);
	return result;
}

static int confine(void)
{
	const struct rlimit descriptors = { HTTP_MAX_DESCRIPTORS, HTTP_MAX_DESCRIPTORS };
	const struct rlimit nothing = { 0, 0 };

	/* Signals for the whole group are the agent's business: the child ends when it does. */
	(void)signal(SIGINT, SIG_IGN);
	(void)signal(SIGTERM, SIG_IGN);
	(void)signal(SIGHUP, SIG_IGN);
	(void)signal(SIGPIPE, SIG_IGN);
	setsid();
	prctl(PR_SET_NAME, "sockfit-http");
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
	setrlimit(RLIMIT_NOFILE, &descriptors);
	if ((getuid() == 0 || geteuid() == 0) &&
	    (setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
	     setresuid(NOBODY, NOBODY, NOBODY)))
		return -errno;
	if (chdir("/") || setrlimit(RLIMIT_NPROC, &nothing) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0))
		return -errno;
	return drop_capabilities();
}

__attribute__((noreturn)) static void run_child(int listener, int channel)
{
	int result = keep_only(listener, channel);

	if (result)
		_exit(EXIT_FAILURE);
	result = confine();
	if (send(CHANNEL_FD, &result, sizeof(result), MSG_NOSIGNAL) < 0 || result)
		_exit(EXIT_FAILURE);
	_exit(http_serve(LISTENER_FD, CHANNEL_FD) ? EXIT_FAILURE : EXIT_SUCCESS);
}

int child_start(struct child *child, int listener, struct error *error)
{
	int result = -ECHILD;
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_set(error, -errno, "cannot start the metrics server: %m");
	pid = fork();
	if (pid == 0)
		run_child(listener, ends[1]);
	close_fd(&ends[1]);
	if (pid < 0) {
		close_fd(&ends[0]);
		return error_set(error, -errno, "cannot start the metrics server: %m");
	}
	*child = (struct child){ pid, ends[0] };
	(void)TEMP_FAILURE_RETRY(recv(child->channel, &result, sizeof(result), 0));
	shutdown(child->channel, SHUT_RD);
	if (!result)
		return 0;
	child_stop(child);
	errno = -result;
	return error_set(
		error, -EPERM,
		"the metrics server cannot give up its privileges: %m; grant CAP_SETUID and "
		"CAP_SETGID, or use --prom-file");
}

int child_update(const struct child *child, bool attached, const struct metrics_page *page)
{
	AUTO_CLOSE int fd = page ? memfd_create("sockfit-metrics", MFD_CLOEXEC) : -1;
	int result = 0;

	if (page)
		result = fd < 0 ? -errno : metrics_page_write(page, fd);
	return result ?: channel_send(child->channel, attached, fd);
}

void child_stop(struct child *child)
{
	if (!child->pid)
		return;
	/* The agent may have lost the right to signal it, but the closed channel ends it too. */
	close_fd(&child->channel);
	for (int i = 0; i < REAP_TRIES && waitpid(child->pid, NULL, WNOHANG) == 0; i++) {
		kill(child->pid, SIGKILL);
		usleep(REAP_PAUSE_US);
	}
	child->pid = 0;
}
