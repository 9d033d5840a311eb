/* A tuning agent's control socket: one request and one reply for each connection. */
#pragma once

#include "base/error.h"

#define CONTROL_RELOAD "reload"
#define CONTROL_RELEASE "release"

struct control;
struct event_base;

/* Returns 0, or a negative errno with the reason in `error`. */
typedef int control_handler(void *context, const char *request, struct error *error);

int control_open(struct event_base *base, const char *target, control_handler *handler,
		 void *context, struct control **control, struct error *error);
void control_close(struct control *control);

/* Sends a request to the agent on `target`, and returns what its handler did, or -EPROTO. */
int control_request(const char *target, const char *request, struct error *error);
