#include "fabric/cabling/cabling_diff.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/cabling/known_cabling.h"
#include "fabric/names.h"
#include "fabric/node_name_map.h"
#include "util/alloc.h"
#include "util/rng.h"

struct side {
	const struct fabric *fabric;
	bool *is_paired; /* By node: whether the other fabric has it too. */
	bool *is_counted; /* By port: whether its cable has been counted. */
};

struct comparison {
	struct side was, now;
	struct cabling_diff diff;
};

static uint32_t peer_of(const struct side *side, uint32_t port)
{
	return port == NO_INDEX ? NO_INDEX : side->fabric->ports[port].peer;
}

/* Pairing the nodes */

static bool is_unpaired(const struct side *side, uint32_t node)
{
	return !side->is_paired[node] && cabling_has_cable(side->fabric, node);
}

static void pair_port(struct comparison *c, uint32_t was, uint32_t now_node)
{
	const struct port *port = &c->was.fabric->ports[was];

	if (port->number <= c->now.fabric->nodes[now_node].port_count)
		c->diff.counterparts[was] = fabric_port_at(c->now.fabric, now_node, port->number);
	c->was.is_paired[port->node] = c->now.is_paired[now_node] = true;
}

static void pair(struct comparison *c, uint32_t was_node, uint32_t now_node)
{
	for (unsigned number = 0; number <= c->was.fabric->nodes[was_node].port_count; number++)
		pair_port(c, fabric_port_at(c->was.fabric, was_node, number), now_node);
}

static void pair_by_guid(struct comparison *c, uint32_t index)
{
	const struct fabric *was = c->was.fabric, *now = c->now.fabric;
	const struct node *node = &was->nodes[index];
	uint32_t same = fabric_node_by_guid(now, node->guid);

	if (same != NO_INDEX && cabling_has_cable(now, same))
		pair(c, index, same);
	/* The port GUID has the last word, since `ibnetdiscover -p` gives no node GUIDs. */
	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		uint64_t guid = fabric_guid_of(was, port);
		uint32_t end = guid ? fabric_port_by_guid(now, guid) : NO_INDEX;

		if (end == NO_INDEX || !cabling_has_cable(now, now->ports[end].node))
			continue;
		if (node->type == NODE_SWITCH)
			pair(c, index, now->ports[end].node);
		else
			pair_port(c, port, now->ports[end].node);
	}
}

enum { BY_NAME_MAP, BY_DESCRIPTION, NAME_SOURCES };
/* Stands in a map of names for a name that several nodes have. */
#define SEVERAL (NO_INDEX - 1)

/* Returns a hash of the node's type and plain name in any letter case, or 0 if it has no name. */
static uint64_t name_key(const struct fabric *fabric, uint32_t index, int source)
{
	const struct node *node = &fabric->nodes[index];
	char description[NODE_DESCRIPTION_SIZE + 1] = "";

	memcpy(description, node->description, NODE_DESCRIPTION_SIZE);

	const char *given = source == BY_NAME_MAP
				    ? node_name_map_find(fabric_names(fabric), node->guid)
				    : description;
	struct label name = name_plain(given ?: "");
	size_t length = strlen(name.text);

	while (length && name.text[length - 1] == ' ')
		length--;
	for (size_t i = 0; i < length; i++)
		name.text[i] = (char)tolower((unsigned char)name.text[i]);
	return length ? rng_digest(name.text, length) + node->type : 0;
}

static struct guid_map unpaired_by_name(const struct side *side)
{
	struct guid_map nodes = { 0 };

	for (uint32_t node = 0; node < side->fabric->node_count; node++) {
		for (int source = 0; source < NAME_SOURCES && is_unpaired(side, node); source++) {
			uint64_t key = name_key(side->fabric, node, source);
			uint32_t other = guid_map_get(&nodes, key);

			if (key && other != node)
				guid_map_set(&nodes, key, other == NO_INDEX ? node : SEVERAL);
		}
	}
	return nodes;
}

static void pair_by_name(struct comparison *c)
{
	struct guid_map was = unpaired_by_name(&c->was), now = unpaired_by_name(&c->now);

	for (uint32_t node = 0; node < c->was.fabric->node_count; node++) {
		for (int source = 0; source < NAME_SOURCES && is_unpaired(&c->was, node);
		     source++) {
			uint64_t key = name_key(c->was.fabric, node, source);
			uint32_t same = guid_map_get(&now, key);

			if (guid_map_get(&was, key) == node && same < SEVERAL &&
			    !c->now.is_paired[same])
				pair(c, node, same);
		}
	}
	guid_map_clear(&was);
	guid_map_clear(&now);
}

/* Returns whether the node of the port `now` has taken the place of that of `was`. */
static bool is_replacement(const struct comparison *c, uint32_t was, uint32_t now)
{
	const struct port *old = &c->was.fabric->ports[was], *new = &c->now.fabric->ports[now];

	if (c->was.is_paired[old->node] || c->now.is_paired[new->node] ||
	    old->number != new->number ||
	    c->was.fabric->nodes[old->node].type != c->now.fabric->nodes[new->node].type)
		return false;
	return !hosts_differ(c->was.fabric, old->node, c->now.fabric, new->node);
}

/* Goes outwards from the nodes that are paired, since neighbours may be replaced together. */
static void pair_by_place(struct comparison *c)
{
	const struct fabric *fabric = c->was.fabric;
	uint32_t *queue = xcalloc(fabric->node_count, sizeof(*queue));
	size_t count = 0;

	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (c->was.is_paired[node])
			queue[count++] = node;
	for (size_t i = 0; i < count; i++) {
		for (unsigned number = 1; number <= fabric->nodes[queue[i]].port_count; number++) {
			uint32_t port = fabric_port_at(fabric, queue[i], number);
			uint32_t was = peer_of(&c->was, port),
				 now = peer_of(&c->now, c->diff.counterparts[port]);

			if (was == NO_INDEX || now == NO_INDEX || !is_replacement(c, was, now))
				continue;
			queue[count++] = fabric->ports[was].node;
			pair(c, fabric->ports[was].node, c->now.fabric->ports[now].node);
		}
	}
	free(queue);
}

/* Counting the cables */

static bool is_uncounted(const struct side *side, uint32_t port)
{
	return peer_of(side, port) != NO_INDEX && !side->is_counted[port];
}

static void mark_counted(struct side *side, uint32_t port)
{
	if (port != NO_INDEX)
		side->is_counted[port] = side->is_counted[peer_of(side, port)] = true;
}

static void note(struct comparison *c, enum difference_kind kind, uint32_t was, uint32_t now)
{
	GROW(c->diff.list, c->diff.capacity, c->diff.count + 1);
	c->diff.list[c->diff.count++] = (struct difference){ kind, was, now };
	mark_counted(&c->was, was);
	mark_counted(&c->now, now);
}

static void match_in_place(struct comparison *c, uint32_t was)
{
	uint32_t now = c->diff.counterparts[was];

	if (!is_uncounted(&c->now, now) ||
	    peer_of(&c->now, now) != c->diff.counterparts[peer_of(&c->was, was)])
		return;

	uint32_t rate = port_info_rate_mbps(&c->now.fabric->ports[now]);

	if (rate && rate < port_info_rate_mbps(&c->was.fabric->ports[was])) {
		note(c, CABLE_SLOWER, was, now);
		return;
	}
	c->diff.unchanged++;
	mark_counted(&c->was, was);
	mark_counted(&c->now, now);
}

static bool has_paired_peer(const struct side *side, uint32_t port)
{
	return side->is_paired[side->fabric->ports[peer_of(side, port)].node];
}

/* If the old peer has left and the new peer is new, a node was exchanged and no cable moved. */
static void match_moved(struct comparison *c, uint32_t was)
{
	uint32_t now = c->diff.counterparts[was];

	if (is_uncounted(&c->now, now) &&
	    (has_paired_peer(&c->was, was) || has_paired_peer(&c->now, now)))
		note(c, CABLE_MOVED, was, now);
}

static void note_missing(struct comparison *c, uint32_t was)
{
	note(c, CABLE_MISSING, was, NO_INDEX);
}

static void note_extra(struct comparison *c, uint32_t now)
{
	note(c, CABLE_EXTRA, NO_INDEX, now);
}

/* Adapter ports are visited first, so that a host's cable is reported from the host's end. */
static void visit_uncounted(struct comparison *c, const struct side *side,
			    void (*visit)(struct comparison *c, uint32_t port))
{
	for (int switches = 0; switches <= 1; switches++)
		for (uint32_t port = 0; port < side->fabric->port_count; port++)
			if (is_uncounted(side, port) &&
			    fabric_is_switch_port(side->fabric, port) == switches)
				visit(c, port);
}

static struct side side_of(const struct fabric *fabric)
{
	return (struct side){ fabric, xcalloc(fabric->node_count, sizeof(bool)),
			      xcalloc(fabric->port_count, sizeof(bool)) };
}

struct cabling_diff cabling_compare(const struct fabric *was, const struct fabric *now)
{
	struct comparison c = { side_of(was),
				side_of(now),
				{ .counterparts = xcalloc(was->port_count, sizeof(uint32_t)) } };

	for (uint32_t port = 0; port < was->port_count; port++)
		c.diff.counterparts[port] = NO_INDEX;
	for (uint32_t node = 0; node < was->node_count; node++)
		pair_by_guid(&c, node);
	pair_by_name(&c);
	pair_by_place(&c);

	visit_uncounted(&c, &c.was, match_in_place);
	visit_uncounted(&c, &c.was, match_moved);
	visit_uncounted(&c, &c.was, note_missing);
	visit_uncounted(&c, &c.now, note_extra);
	free(c.was.is_paired);
	free(c.was.is_counted);
	free(c.now.is_counted);
	c.diff.is_paired = c.now.is_paired;
	return c.diff;
}

void cabling_diff_release(struct cabling_diff *diff)
{
	free(diff->list);
	free(diff->counterparts);
	free(diff->is_paired);
	*diff = (struct cabling_diff){ 0 };
}
