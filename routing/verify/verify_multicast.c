/*
 * A part of a verified spanning tree adds no turn, and thus no credit loop. So a group's tree only
 * has to be connected, and to deliver to the right ports.
 */
#include "routing/verify/verify.h"

#include <errno.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "util/alloc.h"
#include "util/bitset.h"

struct marks {
	uint64_t set[BITSET_WORDS(NODE_MAX_PORTS + 1)]; /* Ports in the tree. */
	uint64_t wanted[BITSET_WORDS(NODE_MAX_PORTS + 1)]; /* Ports that lead to a receiver. */
	bool involved; /* The switch has a port in the tree, or a member. */
};

struct checker {
	const struct fabric *fabric;
	const uint8_t *toward_root;
	struct marks *marks; /* By switch. */
	struct error *err;
};

static int fault(const struct checker *c, uint32_t port, const char *what)
{
	return error_set(c->err, -EINVAL, "the multicast tree %s %s", what,
			 port_label(c->fabric, port).text);
}

static bool is_set(const struct checker *c, uint32_t port)
{
	return bitset_has(c->marks[fabric_switch_of(c->fabric, port)].set,
			  c->fabric->ports[port].number);
}

static int mark_port(const struct checker *c, uint32_t port)
{
	uint32_t sw = fabric_switch_of(c->fabric, port);

	if (sw == NO_INDEX || !fabric_node_of(c->fabric, port)->present)
		return fault(c, port, "holds a port of no present switch,");
	bitset_add(c->marks[sw].set, c->fabric->ports[port].number);
	c->marks[sw].involved = true;
	return 0;
}

static int check_members(const struct checker *c, const struct group *group)
{
	for (uint32_t i = 0; i < group->member_count; i++) {
		uint32_t member = group_member_port(c->fabric, &group->members[i]);
		uint32_t port = verify_delivering_port(c->fabric, member);

		if (port == NO_INDEX)
			continue;

		struct marks *marks = &c->marks[fabric_switch_of(c->fabric, port)];

		marks->involved = true;
		if (!(group->members[i].join_state & JOIN_RECEIVES))
			continue;
		if (!is_set(c, port))
			return fault(c, member, "does not deliver to");
		bitset_add(marks->wanted, c->fabric->ports[port].number);
	}
	return 0;
}

static bool leads_to_root(const struct checker *c, uint32_t port)
{
	return c->toward_root[fabric_switch_of(c->fabric, port)] == c->fabric->ports[port].number;
}

static int check_port(const struct checker *c, uint32_t port)
{
	const struct port *near = &c->fabric->ports[port];
	uint32_t far = fabric_switch_of(c->fabric, near->peer);

	if (bitset_has(c->marks[fabric_switch_of(c->fabric, port)].wanted, near->number))
		return 0;
	if (far == NO_INDEX)
		return fault(c, port, "has no receiver at");
	if (!leads_to_root(c, port) && !leads_to_root(c, near->peer))
		return fault(c, port, "leaves its spanning tree at");
	return is_set(c, near->peer) ? 0 : fault(c, port, "goes only one way at");
}

/* In a connected tree, exactly one switch has no branch toward the spanning tree's root. */
static int check_connected(const struct checker *c)
{
	bool has_top = false;

	for (uint32_t sw = 0; sw < c->fabric->switch_count; sw++) {
		if (!c->marks[sw].involved ||
		    (c->toward_root[sw] && bitset_has(c->marks[sw].set, c->toward_root[sw])))
			continue;
		if (has_top)
			return fault(c, fabric_switch_node(c->fabric, sw)->first_port,
				     "is in pieces, one of them at");
		has_top = true;
	}
	return 0;
}

int verify_multicast(const struct fabric *fabric, const struct spanning_tree *spanning,
		     const struct group *groups, const uint32_t *ports, size_t count,
		     struct error *err)
{
	struct checker c = {
		.fabric = fabric,
		.toward_root = spanning->toward_root,
		.marks = xcalloc(fabric->switch_count, sizeof(*c.marks)),
		.err = err,
	};
	int rc = 0;

	for (size_t i = 0; !rc && i < count; i++)
		rc = mark_port(&c, ports[i]);
	for (const struct group *group = groups; !rc && group; group = group->next_on_mlid)
		rc = check_members(&c, group);
	for (size_t i = 0; !rc && i < count; i++)
		rc = check_port(&c, ports[i]);
	if (!rc)
		rc = check_connected(&c);
	free(c.marks);
	return rc;
}
