#include "agent/privilege.h"

#include <errno.h>
#include <sys/capability.h>
#include <sys/prctl.h>

static bool is_needed(cap_value_t capability, struct needs needs)
{
	switch (capability) {
	case CAP_SYS_ADMIN:  /* to enter network namespaces; it also stands for CAP_BPF */
	case CAP_SYS_PTRACE: /* to open other processes' namespaces, and borrow their sockets */
	case CAP_NET_ADMIN:  /* to force buffer sizes, and ask a socket for its namespace */
		return true;
	case CAP_KILL:
		return needs.signals_others;
	case CAP_DAC_READ_SEARCH:
		return needs.reads_files;
	case CAP_DAC_OVERRIDE:
		return needs.writes_files;
	default:
		return false;
	}
}

int privilege_drop(struct needs needs, struct error *error)
{
	cap_t own = cap_get_proc();
	bool failed = !own || cap_clear_flag(own, CAP_INHERITABLE);

	for (cap_value_t capability = 0; !failed && capability < cap_max_bits(); capability++) {
		if (is_needed(capability, needs))
			continue;
		/* This takes CAP_SETPCAP. Without it, no_new_privs serves the same end. */
		(void)cap_drop_bound(capability);
		failed = cap_set_flag(own, CAP_PERMITTED, 1, &capability, CAP_CLEAR) ||
			 cap_set_flag(own, CAP_EFFECTIVE, 1, &capability, CAP_CLEAR);
	}
	failed = failed || cap_set_proc(own) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (failed)
		error_set(error, 0, "cannot drop privileges: %m; allow capset and prctl");
	cap_free(own);
	return failed ? -EPERM : 0;
}
