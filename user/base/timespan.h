#pragma once

#include "base/human.h"

/* "85 us", "1.5 ms", "180 ms", "12 s", "4.5 min", "3 h", "12 d". */
struct human human_timespan(double microseconds);
