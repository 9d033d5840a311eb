/* The service manager's notification protocol, as in sd_notify(3). Idle outside a service. */
#pragma once

#include <stdint.h>

/* `state` is one or more lines such as "READY=1". Waits a second at most, and logs a failure. */
void notify_send(const char *state);

/* How often to send "WATCHDOG=1": half of the manager's timeout. 0 if it expects none. */
uint64_t notify_watchdog_ns(void);
