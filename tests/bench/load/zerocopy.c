/*
 * zerocopy ADDRESS NAMESPACE MEBIBYTES
 *
 * Sends page-aligned data with MSG_ZEROCOPY to a TCP_ZEROCOPY_RECEIVE receiver that listens on
 * ADDRESS in the network namespace at the path NAMESPACE. Neither end sets an MSS. Prints, in JSON,
 * the bytes that were mapped, those that had to be copied, and the receive calls that it took.
 */
#include <errno.h>
#include <linux/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "load.h"

enum {
	CHUNK = 512 << 10
};

struct tally {
	long mapped;
	long copied;
	long calls;
};

static void *map_chunk(int protection, int flags, int fd)
{
	void *memory = mmap(NULL, CHUNK, protection, flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static void send_all(int fd, long total)
{
	char *chunk = map_chunk(PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	memset(chunk, 'x', CHUNK);
	set_option(fd, SOL_SOCKET, SO_ZEROCOPY, 1);
	for (long sent = 0; sent < total; sent += CHUNK) {
		if (send(fd, chunk, CHUNK, MSG_ZEROCOPY) != CHUNK)
			err(1, "send");
		/* Completion notices that are left unread end in ENOBUFS. */
		while (recvmsg(fd, &(struct msghdr){ 0 }, MSG_ERRQUEUE) >= 0)
			;
	}
}

/* Maps what can be mapped, then copies what stands in the way. Returns false at the end. */
static bool receive_some(int fd, void *window, struct tally *tally)
{
	struct tcp_zerocopy_receive request = { .address = (uintptr_t)window, .length = CHUNK };
	char copy[CHUNK];

	if (getsockopt(fd, IPPROTO_TCP, TCP_ZEROCOPY_RECEIVE, &request,
		       &(socklen_t){ sizeof(request) })) {
		if (errno != EIO)
			err(1, "TCP_ZEROCOPY_RECEIVE");
		return false;
	}
	tally->calls++;
	tally->mapped += request.length;
	if (request.recv_skip_hint) {
		size_t size = request.recv_skip_hint < CHUNK ? request.recv_skip_hint : CHUNK;

		tally->calls++;
		tally->copied += must(read(fd, copy, size), "read");
	}
	return true;
}

static struct tally receive_all(int fd, long total)
{
	void *window = map_chunk(PROT_READ, MAP_SHARED, fd);
	struct tally tally = { 0 };

	set_option(fd, SOL_SOCKET, SO_RCVLOWAT, CHUNK);
	while (tally.mapped + tally.copied < total) {
		must(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1), "poll");
		if (!receive_some(fd, window, &tally))
			errx(1, "the stream ended early");
	}
	return tally;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: zerocopy ADDRESS NAMESPACE MEBIBYTES");

	struct sockaddr_in address = endpoint(argv[1], 0);
	long total = number(argv[3], 1, 1 << 20) << 20;
	int listener = listen_in(argv[2], &address);

	if (!must(fork(), "fork")) {
		send_all(connect_to(&address), total);
		return 0;
	}

	struct tally tally = receive_all(accept_from(listener), total);

	wait(NULL);
	printf("{\"mapped\": %ld, \"copied\": %ld, \"calls\": %ld}\n", tally.mapped, tally.copied,
	       tally.calls);
	return 0;
}
