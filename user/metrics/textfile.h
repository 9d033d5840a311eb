/* The page as a file for node_exporter, which must never see half of it. */
#pragma once

#include "base/error.h"
#include "metrics/page.h"

/* Finds out whether the file could be written, and leaves it as it is. */
int textfile_check(const char *path, struct error *error);
/* Replaces the file in one step; after a failure the old one stands. */
int textfile_write(const char *path, const struct metrics_page *page);
