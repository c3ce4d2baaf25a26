/* Partitions in JSON: their members for answers, and a whole policy as release 0.1.0 stored it. */
#pragma once

#include <jansson.h>

#include "config/policy.h"

/* By enum partition_origin. */
extern const char *const origin_words[];

/* A new list of the words that member_parse() reads. */
json_t *members_encode(const struct partition *partition);
/* Takes any text. The caller gets one reference; NULL, with the cause in `err`. */
struct policy *policy_decode(const char *text, struct error *err);
