/*
 * Parses numbers, times and shares on weftsim's command line. Each function returns 0, or
 * WRONG_USAGE with a message in `err` that names the argument as `what`.
 */
#pragma once

#include <errno.h>
#include <stdint.h>

#include "util/error.h"

enum { WRONG_USAGE = -EDOM };

/* Decimal, or hexadecimal after 0x. */
int parse_number(const char *word, const char *what, uint64_t min, uint64_t max, uint64_t *number,
		 struct error *err);
/* 0, or a number with ns, us, ms or s. */
int parse_duration(const char *word, const char *what, unsigned max_s, uint64_t *ns,
		   struct error *err);
/* From 0 to 1, or a percentage. */
int parse_share(const char *word, const char *what, double *share, struct error *err);

/* The exit status is 0 for success, 1 for a refusal or failure, and 2 for wrong usage. */
static inline int exit_status(int rc)
{
	return rc == WRONG_USAGE ? 2 : rc != 0;
}
