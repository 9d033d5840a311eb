/* What the load programs share. They stop at the first failure: a partial load measures nothing. */
#pragma once

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static inline long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static inline double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline long number(const char *text, long min, long max)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < min || value > max)
		errx(2, "%s: expected a number from %ld to %ld", text, min, max);
	return value;
}

static inline struct sockaddr_in endpoint(const char *address, long port)
{
	struct sockaddr_in result = { .sin_family = AF_INET, .sin_port = htons(port) };

	if (inet_pton(AF_INET, address, &result.sin_addr) != 1)
		errx(2, "%s: expected an IPv4 address", address);
	return result;
}

static inline void set_option(int fd, int level, int name, int value)
{
	must(setsockopt(fd, level, name, &value, sizeof(value)), "setsockopt");
}

static inline int tcp_socket(void)
{
	return (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");
}

/* Fills in the port that the kernel chose, if *address has none. */
static inline int listen_on(struct sockaddr_in *address)
{
	socklen_t length = sizeof(*address);
	int fd = tcp_socket();

	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	must(bind(fd, (struct sockaddr *)address, length), "bind");
	must(listen(fd, SOMAXCONN), "listen");
	must(getsockname(fd, (struct sockaddr *)address, &length), "getsockname");
	return fd;
}

/* As listen_on(), but in the network namespace at `path`; NULL means our own. */
static inline int listen_in(const char *path, struct sockaddr_in *address)
{
	if (!path)
		return listen_on(address);

	int home = (int)must(open("/proc/self/ns/net", O_RDONLY), "own namespace");
	int away = (int)must(open(path, O_RDONLY), path);

	must(setns(away, CLONE_NEWNET), path);
	int fd = listen_on(address);

	must(setns(home, CLONE_NEWNET), "own namespace");
	close(home);
	close(away);
	return fd;
}

static inline int connect_to(const struct sockaddr_in *address)
{
	int fd = tcp_socket();

	must(connect(fd, (const struct sockaddr *)address, sizeof(*address)), "connect");
	return fd;
}

static inline int accept_from(int listener)
{
	return (int)must(accept(listener, NULL, NULL), "accept");
}

/* A file in memory whose pages all exist, for sendfile(). */
static inline int memory_file(long size)
{
	int fd = (int)must(memfd_create("payload", 0), "memfd_create");

	must(fallocate(fd, 0, 0, size), "fallocate");
	for (long offset = 0; offset < size; offset += getpagesize())
		must(pwrite(fd, "x", 1, offset), "pwrite");
	return fd;
}
