/*
 * Keeps routes off avoided cables and switches. An engine is shown a fabric in which they are
 * sidelined, as far as it stays connected, so it repairs and goes back as it does for a failure.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"

/* Whether any switch or cable is avoided or frozen. */
bool avoidance_is_needed(const struct fabric *fabric);
/* The switches and cable ends that are avoided although they work. */
uint32_t avoidance_count_drains(const struct fabric *fabric);
/*
 * A copy of the fabric, which the caller owns, without its avoided cables, and with one link left
 * to each switch that is `shut`, by switch index.
 */
struct fabric *avoidance_mask(const struct fabric *fabric, const bool *shut);
/* Shuts the avoided switches through which a route or tree passes. False if none is new. */
bool avoidance_shut_transit(const struct fabric *fabric, const struct plan *plan, bool *shut);
/* From the most to the least that is put back. */
enum restoration {
	RESTORE_BOTH_WAYS, /* The rows of frozen and shut switches, and the routes to shut ones. */
	RESTORE_ROWS,
	RESTORE_ROWS_ON_VL0, /* Their packets go on from the next switch as if they started there.
			      */
	RESTORATION_COUNT
};

/*
 * Where nothing passes through a switch, no loop can, so its own traffic may use all its links.
 * Puts back the entries of `old` for such traffic. The result must be verified.
 */
void avoidance_restore(const struct fabric *fabric, const bool *shut, const struct plan *old,
		       enum restoration what, struct plan *plan);
/*
 * Hangs each frozen switch on the spanning trees by the link that its hosts' groups use in `old`.
 * Returns whether that changed anything. The result must be verified.
 */
bool avoidance_restore_branches(const struct fabric *fabric, const struct plan *old,
				struct plan *plan);
/*
 * A frozen switch still sends its hosts' multicast along branches that the tree has given up. This
 * has such packets go on from the next switch as if they started there, which the proof covers.
 */
void avoidance_put_stray_multicast_on_vl0(const struct fabric *fabric, struct plan *plan);
