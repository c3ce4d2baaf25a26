/*
 * No path is walked. Each entry must hand its packet to another switch or deliver it, and each
 * such hand-over is a turn: a dependency of one link on the next. A forwarding loop is a cycle of
 * turns too, so without a cycle every packet arrives, and nothing can deadlock.
 */
#include "routing/verify.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/names.h"
#include "util/alloc.h"
#include "util/bitset.h"

enum { PORT_VALUES = 256, THREADED_ENTRIES = 1 << 22 };

struct port_set {
	uint64_t bits[BITSET_WORDS(PORT_VALUES)];
};

struct verifier {
	const struct fabric *fabric;
	const struct plan *plan;
	struct error *err;
	uint32_t *owner; /* By LID: the end port that must be reached, or NO_INDEX. */
	/* By port: the ports of the switch at its far end by which its packets go on. */
	struct port_set *turns;
};

static bool is_present(const struct fabric *fabric, uint32_t sw)
{
	return fabric_switch_node(fabric, sw)->present;
}

static struct label switch_label(const struct fabric *fabric, uint32_t sw)
{
	return node_label(fabric, fabric->switches[sw].node);
}

/* The switch that a port reaches over a usable link, or NO_INDEX. */
static uint32_t next_switch(const struct fabric *fabric, uint32_t port)
{
	uint32_t sw = fabric_switch_of(fabric, fabric->ports[port].peer);

	return sw != NO_INDEX && is_present(fabric, sw) && !fabric->ports[port].sidelined
		       ? sw
		       : NO_INDEX;
}

static int check_rows_exist(const struct verifier *v)
{
	if (v->plan->switch_count != v->fabric->switch_count)
		return error_set(v->err, -EINVAL, "the plan is for %u switches, not %u",
				 v->plan->switch_count, v->fabric->switch_count);
	for (uint32_t sw = 0; sw < v->fabric->switch_count; sw++) {
		const struct lft *row = v->plan->lft[sw];

		if (!is_present(v->fabric, sw))
			continue;
		if (!row || row->lid_count != v->plan->lid_count)
			return error_set(v->err, -EINVAL, "%s has no table of %u LIDs",
					 switch_label(v->fabric, sw).text, v->plan->lid_count);
		if (!v->plan->tree_count)
			return error_set(v->err, -EINVAL, "the plan has no spanning tree");
	}
	return 0;
}

static int find_owners(struct verifier *v)
{
	const struct fabric *fabric = v->fabric;

	memset(v->owner, 0xff, v->plan->lid_count * sizeof(*v->owner));
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t base = fabric->ports[port].lid;

		if (!base || verify_delivering_port(fabric, port) == NO_INDEX)
			continue;
		for (uint32_t lid = base; lid < base + (1U << fabric->ports[port].lmc); lid++) {
			if (lid >= v->plan->lid_count)
				return error_set(v->err, -EINVAL,
						 "the tables end before LID %u of %s", lid,
						 port_label(fabric, port).text);
			if (v->owner[lid] != NO_INDEX)
				return error_set(v->err, -EINVAL, "both %s and %s have LID %u",
						 port_label(fabric, v->owner[lid]).text,
						 port_label(fabric, port).text, lid);
			v->owner[lid] = port;
		}
	}
	return 0;
}

/* What is wrong with an entry that does not lead to another switch; NULL if nothing is. */
static const char *judge_last_hop(const struct verifier *v, const struct node *node, uint32_t lid,
				  uint8_t number)
{
	uint32_t owner = v->owner[lid], port = node->first_port + number;

	if (number == NO_ROUTE)
		return owner == NO_INDEX ? NULL : "which means no route";
	if (number > node->port_count)
		return "which it does not have";
	if (v->fabric->ports[port].sidelined)
		return "whose link is sidelined";
	if (number && v->fabric->ports[port].peer == NO_INDEX)
		return owner == NO_INDEX ? NULL : "which has no link";
	return verify_delivering_port(v->fabric, owner) == port ? NULL
								: "which leads to the wrong node";
}

/* Records a switch's turns. Returns its first LID with a bad entry, or NO_INDEX. */
static uint32_t scan_row(const struct verifier *v, uint32_t sw)
{
	const struct node *node = fabric_switch_node(v->fabric, sw);
	const uint8_t *row = v->plan->lft[sw]->port, *next_row[PORT_VALUES] = { NULL };
	struct port_set *turns = v->turns + node->first_port;

	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t next = next_switch(v->fabric, node->first_port + number);

		if (next != NO_INDEX)
			next_row[number] = v->plan->lft[next]->port;
	}
	for (uint32_t lid = 0, end = v->plan->lid_count; lid < end; lid++) {
		uint8_t number = row[lid];

		if (!next_row[number]) {
			if (judge_last_hop(v, node, lid, number))
				return lid;
		} else if (!bitset_has(turns[number].bits, next_row[number][lid])) {
			bitset_add(turns[number].bits, next_row[number][lid]);
		}
	}
	return NO_INDEX;
}

static int report_hole(const struct verifier *v, uint32_t sw, uint32_t lid)
{
	uint8_t number = v->plan->lft[sw]->port[lid];
	uint32_t owner = v->owner[lid];

	return error_set(v->err, -EINVAL, "%s sends LID %u of %s to port %u, %s",
			 switch_label(v->fabric, sw).text, lid,
			 owner == NO_INDEX ? "no live port" : port_label(v->fabric, owner).text,
			 number, judge_last_hop(v, fabric_switch_node(v->fabric, sw), lid, number));
}

static int check_entries(const struct verifier *v)
{
	uint32_t count = v->fabric->switch_count, first_bad = NO_INDEX;

#pragma omp parallel for schedule(dynamic, 16) \
	reduction(min                          \
		  : first_bad) if ((uint64_t)count * v->plan->lid_count > THREADED_ENTRIES)
	for (uint32_t sw = 0; sw < count; sw++)
		if (sw < first_bad && is_present(v->fabric, sw) && scan_row(v, sw) != NO_INDEX)
			first_bad = sw;
	return first_bad == NO_INDEX ? 0 : report_hole(v, first_bad, scan_row(v, first_bad));
}

/* Fills in `parent`, with the root as its own, and each switch's `members`: its tree ports. */
static int read_tree(const struct verifier *v, uint32_t tree, uint32_t *parent,
		     struct port_set *members)
{
	const struct fabric *fabric = v->fabric;
	bool has_root = false;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		const struct node *node = fabric_switch_node(fabric, sw);
		uint8_t number = v->plan->trees[tree].toward_root[sw];
		uint32_t port = node->first_port + number;

		parent[sw] = sw;
		if (!node->present)
			continue;
		if (!number && !has_root) {
			has_root = true;
			continue;
		}
		if (!number)
			return error_set(v->err, -EINVAL, "spanning tree %u has a second root, %s",
					 tree, switch_label(fabric, sw).text);
		parent[sw] = number > node->port_count ? NO_INDEX : next_switch(fabric, port);
		if (parent[sw] == NO_INDEX || parent[sw] == sw)
			return error_set(
				v->err, -EINVAL,
				"spanning tree %u leaves %s by port %u, which has no usable link "
				"to another switch",
				tree, switch_label(fabric, sw).text, number);
		bitset_add(members[sw].bits, number);
		bitset_add(members[parent[sw]].bits,
			   fabric->ports[fabric->ports[port].peer].number);
	}
	return 0;
}

/* A switch that is known to reach the root becomes its own parent. */
static int check_tree_is_rooted(const struct verifier *v, uint32_t tree, uint32_t *parent)
{
	for (uint32_t sw = 0; sw < v->fabric->switch_count; sw++) {
		uint32_t at = sw;

		for (uint32_t steps = 0; parent[at] != at; at = parent[at])
			if (++steps > v->fabric->switch_count)
				return error_set(v->err, -EINVAL,
						 "spanning tree %u has a loop through %s", tree,
						 switch_label(v->fabric, at).text);
		for (uint32_t next = sw; parent[next] != next;) {
			at = next;
			next = parent[at];
			parent[at] = at;
		}
	}
	return 0;
}

/* A packet that enters a switch on a tree link may leave on any other. */
static void add_tree_turns(const struct verifier *v, const struct port_set *members)
{
	for (uint32_t sw = 0; sw < v->fabric->switch_count; sw++) {
		uint32_t first_port = fabric_switch_node(v->fabric, sw)->first_port;

		BITSET_FOREACH (in, members[sw].bits, PORT_VALUES) {
			struct port_set *turns = &v->turns[v->fabric->ports[first_port + in].peer];
			struct port_set out = members[sw];

			bitset_remove(out.bits, in);
			for (size_t word = 0; word < ARRAY_SIZE(out.bits); word++)
				turns->bits[word] |= out.bits[word];
		}
	}
}

static int check_tree(const struct verifier *v, uint32_t tree)
{
	uint32_t *parent = xcalloc(v->fabric->switch_count, sizeof(*parent));
	struct port_set *members = xcalloc(v->fabric->switch_count, sizeof(*members));
	int rc = read_tree(v, tree, parent, members);

	if (!rc)
		rc = check_tree_is_rooted(v, tree, parent);
	if (!rc)
		add_tree_turns(v, members);
	free(members);
	free(parent);
	return rc;
}

struct step {
	uint32_t port;
	uint32_t next_turn;
};

/* A LID that every port of the cycle forwards, or NO_INDEX. */
static uint32_t find_circling_lid(const struct verifier *v, const struct step *cycle, size_t length)
{
	for (uint32_t lid = 0; lid < v->plan->lid_count; lid++) {
		size_t i = 0;

		while (i < length && plan_port(v->plan, fabric_switch_of(v->fabric, cycle[i].port),
					       lid) == v->fabric->ports[cycle[i].port].number)
			i++;
		if (i == length)
			return lid;
	}
	return NO_INDEX;
}

/* The cycle is the end of `path`, from `port` on. */
static int report_cycle(const struct verifier *v, const struct step *path, size_t depth,
			uint32_t port)
{
	for (; path->port != port; path++)
		depth--;

	uint32_t lid = find_circling_lid(v, path, depth);
	char *text = v->err->text;

	if (lid == NO_INDEX)
		error_format(v->err, "credit loop of %zu links:", depth);
	else
		error_format(v->err, "forwarding loop of %zu links for LID %u:", depth, lid);
	for (size_t i = 0; i < depth; i++) {
		size_t used = strlen(text);

		snprintf(text + used, sizeof(v->err->text) - used, "%s %s", i ? " ->" : "",
			 port_label(v->fabric, path[i].port).text);
	}
	return -EINVAL;
}

enum visit { UNVISITED, ON_PATH, CLEARED };

/* Depth first, with `path` for a stack. */
static int search_from(const struct verifier *v, uint32_t start, uint8_t *visits, struct step *path)
{
	size_t depth = 1;

	path[0] = (struct step){ .port = start };
	visits[start] = ON_PATH;
	while (depth) {
		struct step *top = &path[depth - 1];
		size_t number = bitset_next(v->turns[top->port].bits, NO_ROUTE, top->next_turn);

		if (number == NO_ROUTE) {
			visits[top->port] = CLEARED;
			depth--;
			continue;
		}

		uint32_t next =
			fabric_node_of(v->fabric, v->fabric->ports[top->port].peer)->first_port +
			number;

		top->next_turn = number + 1;
		if (visits[next] == ON_PATH)
			return report_cycle(v, path, depth, next);
		if (visits[next] == UNVISITED) {
			visits[next] = ON_PATH;
			path[depth++] = (struct step){ .port = next };
		}
	}
	return 0;
}

static int check_turns(const struct verifier *v)
{
	uint8_t *visits = xcalloc(v->fabric->port_count, sizeof(*visits));
	struct step *path = xcalloc(v->fabric->port_count, sizeof(*path));
	int rc = 0;

	for (uint32_t port = 0; !rc && port < v->fabric->port_count; port++)
		if (visits[port] == UNVISITED)
			rc = search_from(v, port, visits, path);
	free(path);
	free(visits);
	return rc;
}

int verify_plan(const struct fabric *fabric, const struct plan *plan, struct error *err)
{
	struct verifier v = {
		.fabric = fabric,
		.plan = plan,
		.err = err,
		.owner = xcalloc(plan->lid_count, sizeof(*v.owner)),
		.turns = xcalloc(fabric->port_count, sizeof(*v.turns)),
	};
	int rc = check_rows_exist(&v);

	if (!rc)
		rc = find_owners(&v);
	if (!rc)
		rc = check_entries(&v);
	for (uint32_t tree = 0; !rc && tree < plan->tree_count; tree++)
		rc = check_tree(&v, tree);
	if (!rc)
		rc = check_turns(&v);
	free(v.turns);
	free(v.owner);
	return rc;
}
