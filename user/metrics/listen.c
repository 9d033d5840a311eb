#include "metrics/listen.h"

#include <arpa/inet.h>
#include <stdint.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"

#define BACKLOG 128
/* Fixed sizes bound the kernel memory that clients can tie up. */
#define SEND_BUFFER (192 * 1024)
#define RECEIVE_BUFFER (16 * 1024)

static bool parse_host(const char *text, size_t length, uint16_t port,
		       union listen_address *address)
{
	char host[INET6_ADDRSTRLEN + 2] = "";

	if (length >= sizeof(host))
		return false;
	memcpy(host, text, length);
	if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
		host[length - 1] = '\0';
		address->ipv6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = port };
		return inet_pton(AF_INET6, host + 1, &address->ipv6.sin6_addr) == 1;
	}
	address->ipv4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = port };
	return !length || inet_pton(AF_INET, strcmp(host, "localhost") != 0 ? host : "127.0.0.1",
				    &address->ipv4.sin_addr) == 1;
}

int listen_parse(const char *text, union listen_address *address, struct error *error)
{
	const char *colon = strrchr(text, ':');
	const char *digits = colon ? colon + 1 : text;
	const char *host = colon ? text : "localhost";
	unsigned long port = strtoul(digits, NULL, 10);

	if (digits[strspn(digits, "0123456789")] || !port || port > UINT16_MAX)
		return error_set(error, -EINVAL,
				 "'%s' does not end in a port from 1 to 65535; write PORT for "
				 "loopback, or ADDR:PORT",
				 text);
	if (!parse_host(host, colon ? (size_t)(colon - text) : strlen(host), htons((uint16_t)port),
			address))
		return error_set(error, -EINVAL,
				 "'%s' does not start with an IP address; write 0.0.0.0:%lu or "
				 "[::1]:%lu, for example",
				 text, port, port);
	return 0;
}

static const char *remedy_for(int cause)
{
	switch (cause) {
	case EADDRINUSE:
		return "stop what listens there, or give --listen another port";
	case EADDRNOTAVAIL:
		return "give --listen an address of this host";
	case EACCES:
		return "give --listen a port above 1023";
	default:
		return "give --listen another address";
	}
}

static void set_option(int fd, int option, int value)
{
	setsockopt(fd, SOL_SOCKET, option, &value, sizeof(value));
}

int listen_open(const char *text, struct error *error)
{
	union listen_address address = { 0 };
	AUTO_CLOSE int fd = -1;

	if (listen_parse(text, &address, error))
		return -EINVAL;
	fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd >= 0) {
		set_option(fd, SO_REUSEADDR, 1);
		set_option(fd, SO_SNDBUF, SEND_BUFFER);
		set_option(fd, SO_RCVBUF, RECEIVE_BUFFER);
	}
	if (fd < 0 || bind(fd, &address.any, sizeof(address)) || listen(fd, BACKLOG))
		return error_set(error, -errno, "cannot listen on %s: %m; %s", text,
				 remedy_for(errno));
	log_info("metrics are at http://%s%s/metrics",
		 !strchr(text, ':') ? "127.0.0.1:"
		 : *text == ':'	    ? "0.0.0.0"
				    : "",
		 text);
	return take_fd(&fd);
}
