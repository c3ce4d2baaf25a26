/* The parts of a partition that `weftctl partition list` shows as words. */
#pragma once

#include <jansson.h>

#include "config/policy.h"

/* By enum partition_origin. */
extern const char *const origin_words[];

/* A new list of the words that member_parse() reads. */
json_t *members_encode(const struct partition *partition);
