/* Keeps a stderr that nobody reads from blocking the agent. Only one thread may log meanwhile. */
#pragma once

#include <stdint.h>

struct log_writer;

/*
 * Sends the log through a bounded queue and a thread of its own; dropped messages are counted in a
 * later one. Returns NULL, and leaves the log as it was, if the thread cannot start.
 */
struct log_writer *log_writer_start(void);
/*
 * Waits until `deadline_ns` for the queue to empty, or 50 ms if that is later. If stderr is still
 * stuck then, later messages are dropped; else they go straight to stderr. Accepts NULL.
 */
void log_writer_stop(struct log_writer *log_writer, uint64_t deadline_ns);
