/*
 * Lists the acknowledged losses and differences as notices, so that status and `why` still show
 * them. What one person has acknowledged for one reason is one notice. The acknowledgement is an
 * event of its own, so the notices are never logged.
 */
#pragma once

#include "daemon/cabling/faults.h"

#define ACKNOWLEDGED "acknowledged"

/* `expected` is NULL if no cabling is expected. */
void acknowledged_list(struct problems *problems, const struct record *record,
		       const struct fabric *known, const struct fabric *expected);
void acknowledged_withdraw(struct problems *problems);
