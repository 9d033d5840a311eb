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
#define LIFELINE_FD 5
#define REAP_TRIES 100
#define REAP_PAUSE_US 1000

/* Leaves /dev/null on 0 to 2, and the three sockets after them. */
static int keep_only(int listener, int channel, int lifeline)
{
	int null = open("/dev/null", O_RDWR);
	int sources[] = { null, null, null, listener, channel, lifeline };

	for (int i = 0; i <= LIFELINE_FD; i++)
		sources[i] = fcntl(sources[i], F_DUPFD, LIFELINE_FD + 1);
	for (int i = 0; i <= LIFELINE_FD; i++)
		if (dup2(sources[i], i) < 0)
			return -errno;
	closefrom(LIFELINE_FD + 1);
	return 0;
}

/*
 * The agent gives up the right to signal another user, which PR_SET_PDEATHSIG needs too. So the
 * child has the kernel send it SIGKILL, in its own name, when the agent's end of a socket closes.
 */
static int tie_to_agent(void)
{
	if (fcntl(LIFELINE_FD, F_SETOWN, getpid()) || fcntl(LIFELINE_FD, F_SETSIG, SIGKILL) ||
	    fcntl(LIFELINE_FD, F_SETFL, O_ASYNC))
		return -errno;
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
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0))
		return -errno;
	return drop_capabilities();
}

__attribute__((noreturn)) static void run_child(int listener, int channel, int lifeline)
{
	int result = keep_only(listener, channel, lifeline);

	if (result)
		_exit(EXIT_FAILURE);
	result = confine() ?: tie_to_agent();
	if (send(CHANNEL_FD, &result, sizeof(result), MSG_NOSIGNAL) < 0 || result)
		_exit(EXIT_FAILURE);
	_exit(http_serve(LISTENER_FD, CHANNEL_FD) ? EXIT_FAILURE : EXIT_SUCCESS);
}

static int open_pair(int *ours, int *theirs)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	*ours = ends[0];
	*theirs = ends[1];
	return 0;
}

static int fork_child(struct child *child, int listener)
{
	AUTO_CLOSE int channel = -1;
	AUTO_CLOSE int lifeline = -1;
	AUTO_CLOSE int far_channel = -1;
	AUTO_CLOSE int far_lifeline = -1;
	pid_t pid;

	if (open_pair(&channel, &far_channel) || open_pair(&lifeline, &far_lifeline))
		return -errno;
	pid = fork();
	if (pid < 0)
		return -errno;
	if (pid == 0)
		run_child(listener, far_channel, far_lifeline);
	*child = (struct child){ pid, take_fd(&channel), take_fd(&lifeline) };
	return 0;
}

int child_start(struct child *child, int listener, struct error *error)
{
	int result = -ECHILD;

	if (fork_child(child, listener))
		return error_set(error, -errno, "cannot start the metrics server: %m");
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
	close_fd(&child->lifeline);
	close_fd(&child->channel);
	for (int i = 0; i < REAP_TRIES && waitpid(child->pid, NULL, WNOHANG) == 0; i++)
		usleep(REAP_PAUSE_US);
	child->pid = 0;
}
