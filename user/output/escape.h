/*
 * Names as each format needs them. Every function returns the end, adds no NUL, and writes at most
 * ESCAPED_SIZE(length) bytes. A byte that is not UTF-8 becomes the four characters \xNN.
 */
#pragma once

#include "base/text.h"

#define ESCAPED_SIZE(length) (TEXT_ESCAPED_SIZE(length) + 3)

/* Without the quotes. */
char *escape_json(char *out, const char *bytes, size_t length);
/* A whole cell on one line, which no spreadsheet takes for a formula. */
char *escape_csv(char *out, const char *bytes, size_t length);
/* A tag value that InfluxDB and VictoriaMetrics read alike. */
char *escape_influx(char *out, const char *bytes, size_t length);
/* A Prometheus label value, without the quotes. */
char *escape_label(char *out, const char *bytes, size_t length);
