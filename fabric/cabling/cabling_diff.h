/*
 * Compares the cables of two fabrics, for `weftctl diff` and for the expected cabling.
 *
 * A node is the same in both if it has the same GUID; or else a name that no other such node has;
 * or else a cable between the same two port numbers to a node that is the same. So a replaced
 * switch or adapter is no difference, but another host in a host's place is.
 *
 * Each cable of either fabric is counted once: as unchanged or slower if both its ends have stayed,
 * as moved if one end has, and otherwise as missing or extra.
 */
#pragma once

#include "fabric/fabric.h"

enum difference_kind { CABLE_SLOWER, CABLE_MOVED, CABLE_MISSING, CABLE_EXTRA };

struct difference {
	enum difference_kind kind;
	/* The same port in the two fabrics. An extra cable has no `was`, and a missing no `now`. */
	uint32_t was, now;
};

struct cabling_diff {
	struct difference *list; /* Sorted by kind. A host's cable is seen from the host's end. */
	size_t count, capacity, unchanged;
	uint32_t *counterparts; /* By port of `was`: the same port in `now`, or NO_INDEX. */
	bool *is_paired; /* By node of `now`: whether `was` has it too. */
};

struct cabling_diff cabling_compare(const struct fabric *was, const struct fabric *now);
/* Zeroes the struct. */
void cabling_diff_release(struct cabling_diff *diff);
