/* From what a user typed to a node or port. */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"

struct place {
	uint32_t node;
	uint32_t port; /* NO_INDEX if only a node was named. A LID or a port GUID names a port. */
};

/*
 * `name` is NODE or NODE:PORT, and NODE a description, a host name (its first word), a GUID or a
 * LID. Returns 0; -ENOENT; or -ENOTUNIQ, with some of the candidates in `err`.
 */
int fabric_lookup(const struct fabric *fabric, const char *name, struct place *place,
		  struct error *err);
