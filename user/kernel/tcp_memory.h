/* The host's limits on socket memory. All are in bytes. */
#pragma once

#include <stdint.h>

struct tcp_memory {
	uint64_t used;
	uint64_t comfortable; /* tcp_mem[0] */
	uint64_t pressure;    /* tcp_mem[1] */
};

struct tcp_memory tcp_memory_read(void);
/* net.core.rmem_max, or 0 if it cannot be learnt. */
uint32_t tcp_memory_rmem_max(void);
