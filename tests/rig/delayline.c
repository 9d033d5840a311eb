/*
 * A long, rate-limited, lossy link between two network namespaces, for kernels without netem.
 *
 *   delayline NETNS_A NETNS_B DEVICE RTT_MS RATE_MBIT QUEUE_MS LOSS_PERCENT
 *
 * NETNS_A and NETNS_B are paths. Each gets a TUN device, which the caller configures once "ready"
 * is printed, and which vanishes with this process.
 *
 * Each direction is a drop-tail queue, drained at RATE_MBIT (counted in IP bytes), followed by half
 * of the RTT. Nothing is reordered, and random loss has a fixed seed. Every packet costs a read and
 * a write, so high rates need a large MTU.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
	BATCH = 256, /* packets read from one side before the other is served */
	MAX_PACKET = 65536,
	MIN_SLEEP_LIMIT_NS = 500000,
	MAX_SLEEP_NS = 999999999,
};

struct path {
	int64_t delay_ns, queue_ns;
	double ns_per_byte, loss;
};

struct packet {
	struct packet *next;
	int64_t due_ns; /* when it reaches the far end */
	size_t length;
	char data[];
};

struct direction {
	int in, out;
	struct packet *head, *tail;
	int64_t busy_until_ns; /* when the link will have sent its backlog */
	unsigned short seed[3];
};

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int64_t least(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static double number(const char *what, const char *text, double min, double max)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || !(value >= min && value <= max))
		errx(2, "%s must be a number from %g to %g", what, min, max);
	return value;
}

static int make_tun(const char *netns_path, const char *device)
{
	struct ifreq request = { .ifr_flags = IFF_TUN | IFF_NO_PI };
	int netns = open(netns_path, O_RDONLY);
	int tun;

	if (netns < 0 || setns(netns, CLONE_NEWNET))
		err(1, "entering %s", netns_path);
	close(netns);
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", device);
	tun = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
	if (tun < 0 || ioctl(tun, TUNSETIFF, &request))
		err(1, "creating %s in %s", device, netns_path);
	return tun;
}

/* Takes waiting packets and stamps each with its arrival time, or drops it. */
static void admit(struct direction *way, const struct path *path)
{
	char buffer[MAX_PACKET];

	for (int i = 0; i < BATCH; i++) {
		ssize_t length = read(way->in, buffer, sizeof(buffer));
		int64_t now = now_ns();
		struct packet *packet;

		if (length <= 0)
			return;
		if (way->busy_until_ns < now)
			way->busy_until_ns = now;
		if (way->busy_until_ns - now > path->queue_ns || erand48(way->seed) < path->loss)
			continue;
		packet = malloc(sizeof(*packet) + length);
		if (!packet)
			err(1, "queueing a packet");
		way->busy_until_ns += (int64_t)((double)length * path->ns_per_byte);
		packet->next = NULL;
		packet->due_ns = way->busy_until_ns + path->delay_ns;
		packet->length = length;
		memcpy(packet->data, buffer, length);
		*(way->head ? &way->tail->next : &way->head) = packet;
		way->tail = packet;
	}
}

/* Hands over the packets that are due; returns the time until the next one. */
static int64_t deliver(struct direction *way)
{
	int64_t now = now_ns();

	while (way->head && way->head->due_ns <= now) {
		struct packet *packet = way->head;
		/* A device that is down loses the packet, as a wire would. */
		ssize_t written = write(way->out, packet->data, packet->length);

		(void)written;
		way->head = packet->next;
		free(packet);
	}
	return way->head ? way->head->due_ns - now : MAX_SLEEP_NS;
}

static _Noreturn void relay(int a, int b, const struct path *path)
{
	struct direction ways[] = { { .in = a, .out = b, .seed = { 1, 2, 3 } },
				    { .in = b, .out = a, .seed = { 4, 5, 6 } } };
	struct pollfd fds[] = { { .fd = a, .events = POLLIN }, { .fd = b, .events = POLLIN } };
	/* Sleeping at least this long batches packets; it adds under 1% to the RTT. */
	int64_t min_sleep_ns = least(path->delay_ns / 200, MIN_SLEEP_LIMIT_NS);

	for (;;) {
		int64_t wait_ns = least(least(deliver(&ways[0]), deliver(&ways[1])), MAX_SLEEP_NS);
		struct timespec wait = { .tv_nsec =
						 wait_ns > min_sleep_ns ? wait_ns : min_sleep_ns };

		if (ppoll(fds, 2, &wait, NULL) <= 0)
			continue;
		for (int i = 0; i < 2; i++) {
			if (fds[i].revents & POLLERR)
				errx(1, "the device was deleted");
			if (fds[i].revents)
				admit(&ways[i], path);
		}
	}
}

int main(int argc, char **argv)
{
	if (argc != 8)
		errx(2, "usage: delayline NETNS_A NETNS_B DEVICE RTT_MS RATE_MBIT QUEUE_MS "
			"LOSS_PERCENT");

	struct path path = {
		.delay_ns = (int64_t)(number("RTT_MS", argv[4], 0, 10000) * 1e6 / 2),
		.ns_per_byte = 8000 / number("RATE_MBIT", argv[5], 0.01, 100000),
		.queue_ns = (int64_t)(number("QUEUE_MS", argv[6], 0, 100000) * 1e6),
		.loss = number("LOSS_PERCENT", argv[7], 0, 100) / 100,
	};
	int a = make_tun(argv[1], argv[3]);
	int b = make_tun(argv[2], argv[3]);

	/* A line that waits for a core adds jitter. Where this is refused, it still works. */
	(void)setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	puts("ready");
	fflush(stdout);
	relay(a, b, &path);
}
