/*
 * Finds forwarding loops, duplicated multicast and credit loops, by following every packet that
 * could be sent now.
 *
 * A trunk is a switch port whose link carries data to another switch. Only trunks can be part of a
 * cycle. All end ports on one switch use the same routes, and differ only in their VLs, so the
 * walks start at switches. P_Keys are ignored, because some partition may be allowed through.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "sim/audit/audit.h"
#include "sim/audit/credit_graph.h"
#include "sim/forwarding.h"
#include "util/alloc.h"
#include "util/bitset.h"

enum { NO_VL = CREDIT_VLS };

struct walk_port {
	uint32_t next_switch; /* NO_INDEX unless the port is a trunk. */
	uint32_t flood; /* The serial of the last flood that left by this port. */
	/* The VLs on which the switch's own end ports send through this port. */
	uint16_t source_vls;
	uint8_t vls; /* The VLs operational at both ends; 0 if the link carries no data. */
	bool is_source; /* Packets of an end port enter the switch here. */
};

struct walk_switch {
	uint32_t port0;
	uint32_t visit; /* The serial of the last walk or flood through this switch. */
	/* For the LID being checked. */
	uint32_t exit; /* A trunk, or NO_INDEX. */
	uint16_t carried_vls; /* The VLs that have already been followed from `exit`. */
	/* For the MLID being checked. */
	uint32_t first_branch, branch_count; /* The trunks in the MFT entry, in walk.branches. */
	uint32_t entry; /* The port by which the flood entered. */
};

/* A copy of a multicast packet, on a trunk. */
struct copy {
	uint32_t port;
	unsigned vls;
};

struct walk {
	const struct sim *sim;
	const struct fabric *fabric;
	unsigned sl;
	uint32_t excused; /* The switch whose hosts' multicast may arrive twice, or NO_INDEX. */
	struct walk_port *ports;
	struct walk_switch *switches;
	uint32_t *branches;
	struct copy *copies;
	uint32_t copy_count, serial;
	struct credit_graph graph;
	struct error *err;
};

static unsigned vl_of(const struct walk *walk, uint32_t in, uint32_t out)
{
	unsigned vl = sim_vl(walk->sim, in, out, walk->sl);

	return vl < walk->ports[out].vls ? vl : NO_VL;
}

static void survey_cables(struct walk *walk)
{
	const struct fabric *fabric = walk->fabric;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct port *near = &fabric->ports[port];

		walk->ports[port].next_switch = NO_INDEX;
		if (near->state != PORT_ACTIVE || near->peer == NO_INDEX ||
		    fabric->ports[near->peer].state < PORT_ARMED)
			continue;
		walk->ports[port].vls = MIN(near->data_vls, fabric->ports[near->peer].data_vls);
		if (fabric_is_switch_port(fabric, port))
			walk->ports[port].next_switch = fabric_switch_of(fabric, near->peer);
		else
			walk->ports[near->peer].is_source = vl_of(walk, port, port) != NO_VL;
	}
}

static void survey_switch(struct walk *walk, uint32_t sw)
{
	const struct node *node = fabric_switch_node(walk->fabric, sw);
	uint32_t first = node->first_port, last = first + node->port_count;

	walk->switches[sw].port0 = first;
	walk->ports[first].is_source = walk->fabric->ports[first].state >= PORT_ARMED;
	for (uint32_t out = first; out <= last; out++)
		for (uint32_t in = first; in <= last && walk->ports[out].next_switch != NO_INDEX;
		     in++)
			if (walk->ports[in].is_source)
				walk->ports[out].source_vls |= 1U << vl_of(walk, in, out) & 0xffff;
}

static int follow_unicast(struct walk *walk, uint32_t lid, struct walk_switch *from)
{
	struct walk_switch *at = from;
	unsigned vls = walk->ports[at->exit].source_vls & ~at->carried_vls;

	walk->serial++;
	while (vls) {
		struct walk_switch *next = &walk->switches[walk->ports[at->exit].next_switch];
		uint32_t in = walk->fabric->ports[at->exit].peer;

		at->carried_vls |= vls;
		at->visit = walk->serial;
		if (next->exit == NO_INDEX || next->exit == in)
			break;

		unsigned vl = vl_of(walk, in, next->exit);

		if (vl == NO_VL)
			break;
		if (next->visit == walk->serial)
			return error_set(walk->err, -EINVAL,
					 "forwarding loop: LID %u from %s comes back to %s", lid,
					 port_label(walk->fabric, from->port0).text,
					 port_label(walk->fabric, next->exit).text);
		credit_graph_add(&walk->graph, at->exit, vls, next->exit, vl);
		vls = 1U << vl & ~next->carried_vls;
		at = next;
	}
	return 0;
}

static int follow_lid(struct walk *walk, uint32_t lid)
{
	struct walk_switch *end = walk->switches + walk->fabric->switch_count;

	for (struct walk_switch *sw = walk->switches; sw < end; sw++) {
		uint32_t out = sim_unicast_exit(walk->sim, sw->port0, lid);

		sw->exit = out != NO_INDEX && walk->ports[out].next_switch != NO_INDEX ? out
										       : NO_INDEX;
		sw->carried_vls = 0;
	}
	for (struct walk_switch *sw = walk->switches; sw < end; sw++)
		if (sw->exit != NO_INDEX && follow_unicast(walk, lid, sw))
			return -EINVAL;
	return 0;
}

static int follow_lids(struct walk *walk)
{
	uint64_t held[BITSET_WORDS(MAX_UNICAST_LID + 1)] = { 0 };
	uint32_t end = 0;

	for (uint32_t port = 0; port < walk->fabric->port_count; port++) {
		const struct port *own = &walk->fabric->ports[port];
		const struct endpoint *endpoint = fabric_endpoint_of(walk->fabric, port);
		uint32_t base = endpoint->lid >> endpoint->lmc << endpoint->lmc,
			 count = 1U << endpoint->lmc;

		if (!endpoint->lid || endpoint->lid > MAX_UNICAST_LID ||
		    own->state != PORT_ACTIVE || !fabric_is_end_port(walk->fabric, port))
			continue;
		for (uint32_t lid = base; lid < base + count; lid++)
			bitset_add(held, lid);
		end = MAX(end, base + count);
	}
	BITSET_FOREACH (lid, held, end)
		if (follow_lid(walk, lid))
			return -EINVAL;
	return 0;
}

static bool delivers(const struct walk *walk, uint32_t in, uint32_t out)
{
	if (in == out || walk->ports[out].next_switch != NO_INDEX)
		return false;
	return walk->fabric->ports[out].number ? vl_of(walk, in, out) != NO_VL
					       : walk->fabric->ports[out].state >= PORT_ARMED;
}

/* Returns a port to an end port that gets a copy both from `in` and from `entry`, or NO_INDEX. */
static uint32_t delivered_twice(const struct walk *walk, uint16_t mlid, uint32_t in, uint32_t entry)
{
	uint32_t exits[SIM_MAX_EXITS];

	for (unsigned i = sim_multicast_exits(walk->sim, in, mlid, exits); i--;)
		if (delivers(walk, in, exits[i]) && delivers(walk, entry, exits[i]))
			return exits[i];
	return NO_INDEX;
}

/*
 * Forwards one copy through the next switch. Returns a port that the flood has now left by twice,
 * or NO_INDEX.
 */
static uint32_t pass_on(struct walk *walk, uint16_t mlid, struct copy copy)
{
	struct walk_switch *at = &walk->switches[walk->ports[copy.port].next_switch];
	uint32_t in = walk->fabric->ports[copy.port].peer;
	uint32_t twice =
		at->visit == walk->serial ? delivered_twice(walk, mlid, in, at->entry) : NO_INDEX;

	at->visit = walk->serial;
	at->entry = in;
	for (uint32_t i = 0; i < at->branch_count; i++) {
		uint32_t out = walk->branches[at->first_branch + i];
		unsigned vl = out == in ? NO_VL : vl_of(walk, in, out);

		if (vl == NO_VL)
			continue;
		credit_graph_add(&walk->graph, copy.port, copy.vls, out, vl);
		if (walk->ports[out].flood == walk->serial) {
			twice = twice == NO_INDEX ? out : twice;
			continue;
		}
		walk->ports[out].flood = walk->serial;
		walk->copies[walk->copy_count++] = (struct copy){ out, 1U << vl };
	}
	return twice;
}

static int flood(struct walk *walk, uint16_t mlid, struct walk_switch *from)
{
	from->visit = ++walk->serial;
	from->entry = from->port0;
	walk->copy_count = 0;
	for (uint32_t i = 0; i < from->branch_count; i++) {
		uint32_t out = walk->branches[from->first_branch + i];

		if (!walk->ports[out].source_vls)
			continue;
		walk->ports[out].flood = walk->serial;
		walk->copies[walk->copy_count++] =
			(struct copy){ out, walk->ports[out].source_vls };
	}
	while (walk->copy_count) {
		uint32_t twice = pass_on(walk, mlid, walk->copies[--walk->copy_count]);

		if (twice != NO_INDEX && (uint32_t)(from - walk->switches) != walk->excused)
			return error_set(walk->err, -EINVAL,
					 "MLID 0x%x from %s is copied to %s twice", mlid,
					 port_label(walk->fabric, from->port0).text,
					 port_label(walk->fabric, twice).text);
	}
	return 0;
}

/*
 * A switch that has been mute may still hold MFT entries that no SM could remove. They matter only
 * if its hosts send, or if a packet reaches the switch from elsewhere. The switch's port 0 is not
 * counted as a sender, because it cannot have joined a group while mute.
 */
static bool may_send_multicast(const struct walk *walk, const struct walk_switch *sw)
{
	bool may = !sim_node_of(walk->sim, sw->port0)->was_mute;

	for (unsigned i = 1; !may && i <= fabric_node_of(walk->fabric, sw->port0)->port_count; i++)
		may = walk->ports[sw->port0 + i].is_source;
	return may;
}

static int follow_mlid(struct walk *walk, uint16_t mlid)
{
	struct walk_switch *end = walk->switches + walk->fabric->switch_count;
	uint32_t exits[SIM_MAX_EXITS], count = 0;

	for (struct walk_switch *sw = walk->switches; sw < end; sw++) {
		sw->first_branch = count;
		for (unsigned i = sim_multicast_exits(walk->sim, sw->port0, mlid, exits); i--;)
			if (walk->ports[exits[i]].next_switch != NO_INDEX)
				walk->branches[count++] = exits[i];
		sw->branch_count = count - sw->first_branch;
	}
	for (struct walk_switch *sw = walk->switches; count && sw < end; sw++)
		if (sw->branch_count && may_send_multicast(walk, sw) && flood(walk, mlid, sw))
			return -EINVAL;
	return 0;
}

/* An MLID that was never written to any switch cannot be in use, so its garbage is skipped. */
static int follow_mlids(struct walk *walk)
{
	uint32_t written = 0, top = 0;

	for (uint32_t sw = 0; sw < walk->fabric->switch_count; sw++) {
		written = MAX(written, walk->sim->switches[sw].mlids_written);
		top = MAX(top, walk->sim->switches[sw].mft_top ?: PERMISSIVE_LID - 1U);
	}
	for (uint32_t mlid = FIRST_MLID; mlid < FIRST_MLID + written && mlid <= top; mlid++)
		if (follow_mlid(walk, mlid))
			return -EINVAL;
	return 0;
}

int sim_audit_loops_excusing(const struct sim *sim, unsigned sl, uint32_t excused,
			     struct error *err)
{
	const struct fabric *fabric = sim->fabric;
	struct walk walk = {
		.sim = sim,
		.fabric = fabric,
		.sl = sl,
		.excused = excused,
		.ports = xcalloc(fabric->port_count, sizeof(*walk.ports)),
		.switches = xcalloc(fabric->switch_count, sizeof(*walk.switches)),
		.branches = xcalloc(fabric->port_count, sizeof(*walk.branches)),
		.copies = xcalloc(fabric->port_count, sizeof(*walk.copies)),
		.graph.fabric = fabric,
		.err = err,
	};

	survey_cables(&walk);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		survey_switch(&walk, sw);

	int fault = follow_lids(&walk) ?: follow_mlids(&walk) ?: credit_graph_check(&walk.graph, err);

	credit_graph_release(&walk.graph);
	free(walk.ports);
	free(walk.switches);
	free(walk.branches);
	free(walk.copies);
	return fault;
}

int sim_audit_loops(const struct sim *sim, unsigned sl, struct error *err)
{
	return sim_audit_loops_excusing(sim, sl, NO_INDEX, err);
}
