/*
 * The verifier, which checks every plan before it is written. It reads only the fabric and the
 * tables, and includes no engine, so it cannot share an engine's mistake. A check that returns an
 * int gives 0, or -EINVAL with the fault in `err`.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/groups.h"
#include "fabric/plan.h"
#include "routing/verify/turn_counts.h"
#include "util/error.h"

/*
 * Checks that every live LID is reached from every switch over usable links; that any other LID is
 * dropped, or is sent over such links to a port without a cable; that each spanning tree is a tree
 * over all switches; that the links have the plan's lanes; and that all routes and trees together
 * have no credit loop on those lanes.
 */
int verify_plan(const struct fabric *fabric, const struct plan *plan, struct error *err);
/*
 * Like verify_plan(), but returns the plan's sorted dependency graph, which the caller owns; or
 * NULL on a fault. `turn_counts` may be NULL. Passing the same counts each time makes a similar
 * plan quick to verify.
 */
struct channels *verify_prove(const struct fabric *fabric, const struct plan *plan,
			      struct turn_counts *turn_counts, struct error *err);

/*
 * Checks one MLID's tree. `ports` must be a connected part of `spanning`, with both ends of each
 * link, where `spanning` belongs to a plan that is verified for this fabric. Every live member of
 * `groups` (chained by next_on_mlid) must be able to send into the tree, and the tree must deliver
 * to exactly the members that receive.
 */
int verify_multicast(const struct fabric *fabric, const struct spanning_tree *spanning,
		     const struct group *groups, const uint32_t *ports, size_t count,
		     struct error *err);

/*
 * Checks a tree that another manager wrote: `ports` must form a tree, with both ends of each link,
 * that adds no credit loop to `proof`. Its turns are added to `proof`, up to the first that does
 * not fit.
 */
bool verify_foreign_tree(struct channels *proof, const uint32_t *ports, size_t count);

/*
 * The lane on which an SL2VL table puts all SLs that it does not drop, where a VL's lane is the VL
 * modulo `lane_count`; or 255 if they use different lanes. SL 0 is in the highest bits.
 */
unsigned verify_lane_of(uint64_t sl2vl, unsigned lane_count);

/* Describes a cycle that channels_sort() has found: "credit loop of 4 links: ...". */
void verify_describe_cycle(const struct channels *channels, const uint32_t *cycle, size_t length,
			   struct error *err);

/* The switch port that delivers to a live end port over a usable link; otherwise NO_INDEX. */
static inline uint32_t verify_delivering_port(const struct fabric *fabric, uint32_t end_port)
{
	if (end_port == NO_INDEX || !fabric_is_live_end_port(fabric, end_port) ||
	    fabric->ports[end_port].sidelined)
		return NO_INDEX;

	uint32_t port = fabric->ports[end_port].number ? fabric->ports[end_port].peer : end_port;
	const struct node *node = fabric_node_of(fabric, port);

	return node->type == NODE_SWITCH && node->present ? port : NO_INDEX;
}
