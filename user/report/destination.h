/* Where the page goes. A failure leaves an earlier page as it was. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Finds what it can before the long read. `path` is "-" for stdout. Changes nothing. */
int destination_check(const char *path, int input_fd, struct error *error);
int destination_write(const char *path, const char *page, size_t length, struct error *error);
