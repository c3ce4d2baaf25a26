/*
 * The judge of every table before it is written. It reads only the fabric and the bytes, and
 * shares no logic with any engine. Its calls return 0, or -EINVAL with the fault in `err`.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/groups.h"
#include "fabric/plan.h"
#include "routing/verify/turn_counts.h"
#include "util/error.h"

/*
 * Every live LID is reached from every switch over usable links. Any other LID is dropped, or
 * follows such links to a port without a cable. Each spanning tree is one, over all switches. All
 * these routes and trees together have no credit loop on the plan's lanes, which the links have.
 */
int verify_plan(const struct fabric *fabric, const struct plan *plan, struct error *err);
/*
 * The same, but returns the plan's sorted dependencies, which the caller owns; NULL on a fault.
 * `tally` may be NULL. Passing the same one each time makes a similar plan quick to verify.
 */
struct channels *verify_prove(const struct fabric *fabric, const struct plan *plan,
			      struct turn_counts *turn_counts, struct error *err);

/*
 * `ports` is a connected part of `spanning`, a tree of a plan verified for this fabric, with both
 * ends of each link. Every live member of `groups` (chained by next_on_mlid) can send into it, and
 * it delivers to exactly those that receive.
 */
int verify_multicast(const struct fabric *fabric, const struct spanning_tree *spanning,
		     const struct group *groups, const uint32_t *ports, size_t count,
		     struct error *err);

/*
 * Whether `ports` are a tree, two-way on every link, whose turns fit into the proof of a plan. They
 * are added to it as far as they do.
 */
bool verify_foreign_tree(struct channels *proof, const uint32_t *ports, size_t count);

/*
 * The lane on which an SL2VL table, SL 0 in its highest bits, puts every SL that it does not drop,
 * among so many lanes; 255 if they are not all on one.
 */
unsigned verify_lane_of(uint64_t sl2vl, unsigned lane_count);

/* Words for a cycle that channels_sort() has found: "credit loop of 4 links: ...". */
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
