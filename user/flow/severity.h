/* The order of "worst first", shared by every view. */
#pragma once

#include "flow/flow.h"

enum severity {
	SEVERITY_IDLE,
	SEVERITY_FREE, /* moves data as fast as it is given any */
	SEVERITY_PATH,
	SEVERITY_BUFFER, /* a buffer or window that sockfit did not set */
	SEVERITY_CAP,
	SEVERITY_LOSS,
	SEVERITY_BLOCKED, /* an application is not reading */
	SEVERITY_STALLED,
};

enum severity tx_limit_severity(enum tx_limit limit);
enum severity rx_limit_severity(enum rx_limit limit);

/* Whether rx_limit says more than tx_limit. Between equals, the busier direction does. */
bool verdict_is_about_receiving(const struct verdict *verdict);
/* The worse of the two directions; SEVERITY_IDLE while the verdict is unknown. */
enum severity verdict_severity(const struct verdict *verdict);
/* The word of that direction, for a WHY column; NULL while the verdict is unknown. */
const struct text *verdict_word(const struct verdict *verdict);

/* Higher is worse: by verdict first, then by the memory held and the bytes moved in a second. */
uint64_t flow_severity(const struct flow *flow);
