/*
 * crowd SOCKETS: holds that many idle loopback sockets, half of them clients and half servers.
 * Prints "ready" once all are connected, and closes all at once when stdin ends.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "load.h"

enum {
	MOST_PAIRS_PER_WORKER = 5000,
	SPARE_DESCRIPTORS = 16
};

static void await_end(int fd)
{
	char ignored[256];

	while (read(fd, ignored, sizeof(ignored)) > 0)
		;
}

static long pairs_per_worker(void)
{
	struct rlimit limit;

	must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
	limit.rlim_cur = limit.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
	if (limit.rlim_cur >= 2 * MOST_PAIRS_PER_WORKER + SPARE_DESCRIPTORS)
		return MOST_PAIRS_PER_WORKER;
	if (limit.rlim_cur < SPARE_DESCRIPTORS + 2)
		errx(1, "the limit on open files is too low");
	return ((long)limit.rlim_cur - SPARE_DESCRIPTORS) / 2;
}

/* Each worker has its own loopback address, so that ports do not run out. */
static void connect_pairs(int worker, long pairs)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK + worker) };
	int listener = listen_on(&address);
	char byte = 'x';

	while (pairs--) {
		int client = connect_to(&address);
		int server = accept_from(listener);

		if (write(client, &byte, 1) != 1 || read(server, &byte, 1) != 1 ||
		    write(server, &byte, 1) != 1 || read(client, &byte, 1) != 1)
			err(1, "exchange");
	}
	close(listener);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: crowd SOCKETS");

	long share = pairs_per_worker();
	int connected[2], alive[2], workers = 0, started = 0, failed = 0;

	must(pipe(connected), "pipe");
	must(pipe(alive), "pipe");
	for (long left = number(argv[1], 2, 2000000) / 2; left > 0; left -= share, workers++) {
		if (must(fork(), "fork"))
			continue;
		close(alive[1]);
		connect_pairs(workers, left < share ? left : share);
		must(write(connected[1], "", 1), "write");
		close(connected[1]);
		await_end(alive[0]);
		_exit(0);
	}
	close(connected[1]);
	for (char byte; read(connected[0], &byte, 1) == 1;)
		started++;
	if (started == workers) {
		puts("ready");
		fflush(stdout);
		await_end(STDIN_FILENO);
	}
	close(alive[1]);
	for (int status; wait(&status) > 0;)
		failed |= status != 0;
	return failed;
}
