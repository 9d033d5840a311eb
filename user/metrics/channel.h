/* From the agent to its HTTP child: a byte that says whether it is attached, and perhaps a page. */
#pragma once

#include <stdbool.h>

/* `page_fd` may be -1. Gives -EAGAIN while the last message is unread, so that none pile up. */
int channel_send(int channel, bool attached, int page_fd);
/* `*page_fd` is -1 if no page came. Gives -EPIPE once the agent has gone. */
int channel_receive(int channel, bool *attached, int *page_fd);
