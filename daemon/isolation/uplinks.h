/*
 * Counts how many of a switch's cables to other switches are out of service. That limits isolation,
 * and gives the warning that much capacity is drained.
 *
 * A switch's level is its distance from the leaves. Its uplinks lead to a higher level, and its
 * downlinks to a lower. A switch with a cable to its own level is in no tree, and all its cables to
 * switches count as uplinks.
 */
#pragma once

#include "fabric/drains.h"
#include "fabric/problems.h"

#define MUCH_DRAINED "much-drained"

/* Starts zeroed. */
struct uplinks {
	const struct fabric *fabric, *known;
	const struct drains *avoided;
	bool *is_drained; /* By port. Port 0 stands for the switch. */
	uint32_t *levels; /* By switch; NO_INDEX for one that was absent. */
	uint32_t level_count;
	uint64_t levels_us; /* When the levels were found. */
};

struct cable_count {
	unsigned total; /* With the cables that are known and have no link. */
	unsigned out; /* Those that are lost, sidelined, drained or disabled. */
	unsigned drained; /* Those of `out` that are drained or disabled. */
	bool are_downlinks;
};

/*
 * Prepares for the calls below, and borrows its arguments for them. `known` is the known cabling,
 * or NULL. `avoided` has the drains and the disabled ports.
 */
void uplinks_look(struct uplinks *uplinks, const struct fabric *fabric, const struct fabric *known,
		  const struct drains *avoided, uint64_t now_us);
void uplinks_release(struct uplinks *uplinks);

/* Whether the cable at `port` is drained or disabled, or the switch at either end is drained. */
bool uplinks_is_drained(const struct uplinks *uplinks, uint32_t port);
/*
 * Counts the uplinks of the switch that has `port`, or its downlinks if that port's cable is one.
 * The port's own cable counts as in service. Port 0 asks for the uplinks.
 */
struct cable_count uplinks_count(const struct uplinks *uplinks, uint32_t port);
/* Raises MUCH_DRAINED if over half the uplinks of some switch are drained, or else clears it. */
void uplinks_check_drained(const struct uplinks *uplinks, struct problems *problems);
