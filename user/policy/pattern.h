/* The values of a rule's `cgroup` key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define SERVICE_SUFFIX ".service"

struct pattern {
	const char *text; /* borrowed; without outer slashes and the star */
	size_t length;
	unsigned int flags; /* enum pattern_flag */
	bool also_service;  /* a bare name, which stands for NAME.service too */
};

int pattern_validate(const char *written, struct error *error);
/* `written` must be valid. */
struct pattern pattern_of(const char *written);
/* Whether `outer` surely matches every cgroup that `inner` does. */
bool pattern_covers(const struct pattern *outer, const struct pattern *inner);
