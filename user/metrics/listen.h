/* The address of --listen. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

union listen_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

/* PORT (on loopback), ADDR:PORT, [ADDR]:PORT, localhost:PORT, or :PORT (on every IPv4 address). */
int listen_parse(const char *text, union listen_address *address, struct error *error);
/* Returns a listening socket that does not block. */
int listen_open(const char *text, struct error *error);
