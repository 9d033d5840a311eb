/* What each signal means to the agent, and which of them go on to the command. */
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/state.h"

int signals_take(struct agent *agent)
{
	static const int ours[] = { SIGINT, SIGTERM, SIGHUP };
	static const int for_command[] = { SIGCHLD, SIGQUIT, SIGUSR1, SIGUSR2 };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
		sigaddset(&set, ours[i]);
	for (size_t i = 0; agent->plan.command && i < ARRAY_SIZE(for_command); i++)
		sigaddset(&set, for_command[i]);
	(void)signal(SIGCHLD, SIG_DFL);
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &set, &agent->original_mask);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void handle(struct agent *agent, const struct signalfd_siginfo *signal)
{
	int number = (int)signal->ssi_signo;
	struct error error;

	if (number == SIGCHLD) {
		loop_command_changed(agent);
		return;
	}
	if (number == SIGHUP) {
		TELL_OBSERVERS(&agent->tracker, reopen);
		if (agent->config_file)
			(void)steer_reload(agent, &error);
	}
	/* What the terminal sends has reached the command already. */
	if (agent->child.pid && signal->ssi_code != SI_KERNEL)
		kill(agent->child.pid, number);
	if (!agent->child.pid && (number == SIGINT || number == SIGTERM))
		agent_stop(agent);
}

void signals_handle(struct agent *agent)
{
	struct signalfd_siginfo signal;

	while (read(agent->signal_fd, &signal, sizeof(signal)) == sizeof(signal))
		handle(agent, &signal);
}
