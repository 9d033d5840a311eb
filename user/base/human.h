/* Numbers for people. The results live until the end of the full expression that asked for them. */
#pragma once

#include <stdint.h>

struct human {
	char text[24];
};

/* Five characters at most, in powers of 1024: "0", "1000", "256K", "1.5M". */
struct human human_bytes(uint64_t bytes);
/* In decimal units: "850 kB/s", "1.5 MB/s". */
struct human human_rate(double bytes_per_s);
