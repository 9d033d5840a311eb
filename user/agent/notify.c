#include "agent/notify.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"

/* A name is an absolute path, or "@" and an abstract name. */
static int send_datagram(const char *name, const char *state)
{
	const struct timeval patience = { .tv_sec = 1 };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strlen(name);
	AUTO_CLOSE int fd = -1;

	if (name[0] != '/' && name[0] != '@')
		return -EAFNOSUPPORT;
	if (length >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, name, length + 1);
	if (name[0] == '@')
		address.sun_path[0] = '\0';

	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)))
		return -errno;
	if (sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
		   offsetof(struct sockaddr_un, sun_path) + length) < 0)
		return -errno;
	return 0;
}

void notify_send(const char *state)
{
	const char *name = getenv("NOTIFY_SOCKET");
	int result = name && *name ? send_datagram(name, state) : 0;

	if (result)
		log_warning("cannot notify the service manager at %s: %s", name, strerror(-result));
}

/* 0 for anything but a decimal number. */
static uint64_t parse_number(const char *text)
{
	uint64_t value;
	char *end;

	if (!text || *text < '0' || *text > '9')
		return 0;
	errno = 0;
	value = strtoull(text, &end, 10);
	return errno || *end ? 0 : value;
}

uint64_t notify_watchdog_ns(void)
{
	uint64_t timeout_us = parse_number(getenv("WATCHDOG_USEC"));
	const char *owner = getenv("WATCHDOG_PID");

	/* A process started from a service inherits the variables, but not the duty. */
	if (owner && parse_number(owner) != (uint64_t)getpid())
		return 0;
	return timeout_us > UINT64_MAX / NS_PER_US ? 0 : timeout_us * NS_PER_US / 2;
}
