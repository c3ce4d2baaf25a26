/*
 * Keeps routes off avoided cables and switches: those that are drained, and those whose LFT cannot
 * be written ("frozen"). The engine is shown a copy of the fabric in which their links are
 * sidelined, as far as the fabric stays connected. It therefore routes around them, and later back,
 * just as it does for a failed link.
 *
 * An avoided switch is "shut" if routes would otherwise pass through it. The copy leaves such a
 * switch a single link, so that it stays reachable but can carry no transit traffic.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"

/* Whether any switch or cable is avoided or frozen. */
bool avoidance_is_needed(const struct fabric *fabric);
/* Counts the switches and cable ends that are avoided although they work. */
uint32_t avoidance_count_drains(const struct fabric *fabric);
/*
 * Returns the copy of the fabric that the engine is shown; the caller owns it. Avoided cables are
 * sidelined there, and so are all links but one of each shut switch. `shut` is by switch index.
 */
struct fabric *avoidance_mask(const struct fabric *fabric, const bool *shut);
/*
 * Marks each avoided switch in `shut` if a route or tree of the plan passes through it. Returns
 * whether it marked any that was not yet shut.
 */
bool avoidance_shut_transit(const struct fabric *fabric, const struct plan *plan, bool *shut);
/* Which old entries avoidance_restore() puts back, from the most to the fewest. */
enum restoration {
	RESTORE_BOTH_WAYS, /* The rows of frozen and shut switches, and the routes to shut ones. */
	RESTORE_ROWS, /* Those rows alone. */
	/* Those rows, and the next switch's turn goes on VL 0, as if the packet started there. */
	RESTORE_ROWS_ON_VL0,
	RESTORATION_COUNT
};

/*
 * No credit loop can pass through a switch that carries no transit traffic, so that switch's own
 * traffic may use all its links. This puts the entries of `old` for such traffic back into `plan`.
 * The result must be verified.
 */
void avoidance_restore(const struct fabric *fabric, const bool *shut, const struct plan *old,
		       enum restoration what, struct plan *plan);
/*
 * A frozen switch's MFT cannot be changed. This attaches each such switch to the spanning trees by
 * the link that its hosts' groups used in `old`. Returns whether that changed any tree. The result
 * must be verified.
 */
bool avoidance_restore_branches(const struct fabric *fabric, const struct plan *old,
				struct plan *plan);
/*
 * A frozen switch still sends its hosts' multicast along branches that the new tree no longer has.
 * This puts those packets on VL 0 at the next switch, as if they started there, which the
 * verifier's proof covers.
 */
void avoidance_put_stray_multicast_on_vl0(const struct fabric *fabric, struct plan *plan);
