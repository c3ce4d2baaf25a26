#include "fabric/topology/topology_draft.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/rng.h"

enum { MAX_ID_LENGTH = 255, IBSIM_GUIDS_A_TYPE = 0x100000 };

static uint64_t hash_text(const char *text, size_t length)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < length; i++)
		hash = rng_mix(hash + (unsigned char)text[i]);
	return hash;
}

/*
 * Returns the node with this id, and adds it if this is its first mention. Returns NO_INDEX if a
 * limit is exceeded.
 */
static uint32_t mention(struct draft *draft, const char *id, struct error *err)
{
	uint64_t key = hash_text(id, strlen(id));
	uint32_t node;

	if (strlen(id) > MAX_ID_LENGTH)
		return error_set(err, NO_INDEX, "a node id is at most %d bytes", MAX_ID_LENGTH);
	for (; (node = guid_map_get(&draft->by_id, key)) != NO_INDEX; key++)
		if (!strcmp(draft->nodes[node].id, id))
			return node;
	if (draft->node_count == FABRIC_MAX_NODES)
		return error_set(err, NO_INDEX, "more than %d nodes", FABRIC_MAX_NODES);
	GROW(draft->nodes, draft->node_capacity, draft->node_count + 1);
	draft->nodes[draft->node_count].id = xstrdup(id);
	guid_map_set(&draft->by_id, key, draft->node_count);
	return draft->node_count++;
}

static void set_description(struct draft_node *node, const char *text)
{
	memset(node->description, 0, NODE_DESCRIPTION_SIZE);
	memcpy(node->description, text, strnlen(text, NODE_DESCRIPTION_SIZE));
}

static void describe(struct draft_node *node, const struct topology_line *line,
		     uint32_t line_number)
{
	node->line = line_number;
	node->type = line->type;
	node->lid = line->lid;
	node->lmc = line->lmc;
	node->enhanced_port0 = line->enhanced_port0;
	set_description(node, line->description ?: line->id);
}

static int choose_guid(struct draft *draft, struct draft_node *node, struct error *err)
{
	uint64_t *next = &draft->next_guid[node->type], in_id = topology_id_guid(node->id);
	uint8_t given = node->preamble.guid_type;

	if (given == node->type && in_id && in_id != *next)
		return error_set(err, -EINVAL, "\"%s\" has just been given the GUID 0x%016" PRIx64,
				 node->id, *next);
	node->guid = in_id ?: *next ?: IBSIM_GUIDS_A_TYPE * (uint64_t)node->type;
	*next = node->guid + 1 + (node->type == NODE_SWITCH ? 0 : node->port_count);
	if (!in_id && !node->preamble.system_guid)
		node->preamble.system_guid = node->guid;
	return 0;
}

static int add_node(struct draft *draft, const struct topology_line *line, uint32_t line_number,
		    struct error *err)
{
	uint32_t index = mention(draft, line->id, err);

	if (index == NO_INDEX)
		return -EINVAL;

	struct draft_node *node = &draft->nodes[index];

	if (node->line)
		return error_set(err, -EINVAL, "\"%s\" is already described on line %u", node->id,
				 node->line);
	describe(node, line, line_number);
	node->port_count = line->number;
	node->preamble = draft->preamble;
	draft->preamble = (struct draft_preamble){ 0 };
	draft->current = index + 1;
	return choose_guid(draft, node, err);
}

static int append_end(struct draft *draft, struct draft_end end, struct error *err)
{
	if (draft->end_count == FABRIC_MAX_PORTS)
		return error_set(err, -EINVAL, "more than %d ports", FABRIC_MAX_PORTS);
	GROW(draft->ends, draft->end_capacity, draft->end_count + 1);
	draft->ends[draft->end_count++] = end;
	return 0;
}

static int refuse_headless_port(struct error *err)
{
	return error_set(err, -EINVAL, "a port before any node; is the top cut off?");
}

static int add_end(struct draft *draft, const struct topology_line *line, uint32_t line_number,
		   struct error *err)
{
	if (!draft->current)
		return refuse_headless_port(err);

	bool is_switch = draft->nodes[draft->current - 1].type == NODE_SWITCH;

	if (line->lacks_guid && !is_switch)
		return error_set(err, -EINVAL, "the port's GUID is damaged or missing");

	struct draft_end end = {
		.guid = is_switch ? 0 : line->port_guid,
		.peer_guid = line->peer_guid,
		.line = line_number,
		.node = draft->current - 1,
		.peer = mention(draft, line->id, err),
		.lid = line->lid,
		.number = line->number,
		.peer_number = line->peer_number,
		.lmc = line->lmc,
		.link = line->link,
	};

	return end.peer == NO_INDEX ? -EINVAL : append_end(draft, end, err);
}

static int set_format(struct draft *draft, enum capture_format format, struct error *err)
{
	static const char *const names[] = {
		[FORMAT_IBNETDISCOVER] = "ibnetdiscover",
		[FORMAT_IBNETDISCOVER_PORTS] = "ibnetdiscover -p",
		[FORMAT_LST] = "a .lst",
		[FORMAT_IBLINKINFO] = "iblinkinfo",
		[FORMAT_IBLINKINFO_LINES] = "iblinkinfo -l",
	};

	if (draft->format && draft->format != format)
		return error_set(err, -EINVAL, "this line is from %s, but those above are from %s",
				 names[format], names[draft->format]);
	draft->format = format;
	return 0;
}

int topology_draft_add(struct draft *draft, const struct topology_line *line, uint32_t line_number,
		       struct error *err)
{
	if (line->kind >= LINE_NODE && set_format(draft, FORMAT_IBNETDISCOVER, err))
		return -EINVAL;
	switch (line->kind) {
	case LINE_OTHER:
		break;
	case LINE_ORIGIN:
		draft->origin_guid = line->port_guid;
		break;
	case LINE_DEVICE_CAPS:
		draft->preamble.caps = line->caps;
		break;
	case LINE_VENDOR_ID:
		draft->preamble.vendor_id = line->value;
		break;
	case LINE_DEVICE_ID:
		draft->preamble.device_id = line->value;
		break;
	case LINE_SYSTEM_GUID:
		draft->preamble.system_guid = line->value;
		break;
	case LINE_NODE_GUID:
		draft->next_guid[line->type] = line->value;
		draft->preamble.guid_type = line->type;
		draft->preamble.port0_guid = line->port_guid;
		break;
	case LINE_NODE:
		return add_node(draft, line, line_number, err);
	case LINE_PORT:
		return add_end(draft, line, line_number, err);
	}
	return 0;
}

/* Port lists */

/*
 * Only a .lst has node GUIDs. In the other lists a port GUID stands for the node, so each port of
 * an adapter becomes a node of its own.
 */
static uint64_t node_guid_of(const struct listed_end *end)
{
	return end->node_guid ?: end->port_guid;
}

static uint32_t mention_listed(struct draft *draft, const struct listed_end *end, struct error *err)
{
	char id[sizeof("0x") + 16];

	snprintf(id, sizeof(id), "0x%016" PRIx64, node_guid_of(end));
	return mention(draft, id, err);
}

static void describe_listed(struct draft_node *node, const struct listed_end *end,
			    uint32_t line_number)
{
	node->line = line_number;
	node->guid = node_guid_of(end);
	node->type = end->type ?: NODE_ADAPTER;
	node->port_count = end->port_count;
	node->lid = end->lid;
	node->preamble.port0_guid = end->port_guid;
	set_description(node, end->description);
}

/* Returns the index of the end's node, or NO_INDEX. */
static uint32_t add_listed_node(struct draft *draft, const struct listed_end *end,
				uint32_t line_number, struct error *err)
{
	uint32_t index = mention_listed(draft, end, err);

	if (index == NO_INDEX)
		return NO_INDEX;

	struct draft_node *node = &draft->nodes[index];

	if (!node->line)
		describe_listed(node, end, line_number);
	else if (!end->type) /* iblinkinfo -l has no types, but only a switch's ports share a GUID.
			      */
		node->type = NODE_SWITCH;
	else if (node->type != end->type || (node->type != NODE_SWITCH && !end->node_guid))
		return error_set(err, NO_INDEX, "GUID %s is already on line %u", node->id,
				 node->line);
	if (!end->port_count)
		node->port_count = MAX(node->port_count, end->number);
	/* The oldest versions of OpenSM leave some of these 0 for the far end. */
	node->preamble.system_guid = node->preamble.system_guid ?: end->system_guid;
	node->preamble.vendor_id = node->preamble.vendor_id ?: end->vendor_id;
	node->preamble.device_id = node->preamble.device_id ?: end->device_id;
	if (end->has_sm)
		draft->origin_guid = end->port_guid;
	return index;
}

/*
 * iblinkinfo's plain output tells a peer by its LID. Before an SM has assigned one, only the
 * description is left. Its outer spaces do not count, since a heading loses them.
 */
static uint64_t address_of(const struct listed_end *end)
{
	const char *text = end->description + strspn(end->description, " \t");
	size_t length = strnlen(text, NODE_DESCRIPTION_SIZE);

	while (length && strchr(" \t", text[length - 1]))
		length--;

	bool has_lid = end->lid && end->lid <= MAX_UNICAST_LID;

	return rng_mix(rng_mix(has_lid ? end->lid : hash_text(text, length)) + end->number);
}

static int add_listed_port(struct draft *draft, const struct listed_port *port,
			   uint32_t line_number, struct error *err)
{
	const struct listed_end *near = &port->near, *far = &port->far;
	struct draft_end end = {
		.guid = near->port_guid,
		.peer_guid = far->port_guid,
		.line = line_number,
		.node = add_listed_node(draft, near, line_number, err),
		.lid = near->lid,
		.peer_lid = far->lid,
		.number = near->number,
		.peer_number = far->number,
		.may_be_only_line = port->may_be_only_line,
		.link = port->link,
	};

	if (end.node == NO_INDEX)
		return -EINVAL;
	if (port->peer_is_silent && !draft->silent_peers++)
		draft->first_silent_line = line_number;
	if (!far->number)
		return 0;
	if (port->format == FORMAT_IBLINKINFO) {
		end.address = address_of(near);
		end.peer_address = address_of(far);
	} else {
		end.peer = far->node_guid ? add_listed_node(draft, far, line_number, err)
					  : mention_listed(draft, far, err);
	}
	return end.peer == NO_INDEX ? -EINVAL : append_end(draft, end, err);
}

/* Adds a port of iblinkinfo's plain output, whose node is in the heading above it. */
static int add_under_heading(struct draft *draft, struct listed_port port, uint32_t line_number,
			     struct error *err)
{
	const struct draft_node *heading = &draft->heading;
	char description[NODE_DESCRIPTION_SIZE + 1] = "";

	if (!heading->line)
		return refuse_headless_port(err);
	if (!heading->guid == !port.near.port_guid)
		return error_set(err, -EINVAL,
				 "this port does not belong to the node on line %u; is a heading "
				 "damaged or missing?",
				 heading->line);
	port.near.type = heading->type;
	port.near.port_guid |= heading->guid;
	port.near.description = memcpy(description, heading->description, NODE_DESCRIPTION_SIZE);
	return add_listed_port(draft, &port, line_number, err);
}

int topology_draft_add_listed(struct draft *draft, const struct listed_port *port,
			      uint32_t line_number, struct error *err)
{
	if (!port->near.number) {
		describe_listed(&draft->heading, &port->near, line_number);
		return 0;
	}
	if (set_format(draft, port->format, err))
		return -EINVAL;
	/* iblinkinfo lists the node on which it ran last. */
	if (port->format >= FORMAT_IBLINKINFO)
		draft->origin_guid = port->near.port_guid ?: draft->heading.guid;
	return port->format == FORMAT_IBLINKINFO ? add_under_heading(draft, *port, line_number, err)
						 : add_listed_port(draft, port, line_number, err);
}

static uint64_t cable_key(uint64_t from, uint64_t to)
{
	return rng_mix(from) + to;
}

/* Pairs each end with the one that has the same two addresses the other way round. */
static int find_peers(struct draft *draft, struct guid_map *by_cable, uint32_t *line_number,
		      struct error *err)
{
	for (uint32_t i = 0; i < draft->end_count; i++) {
		uint64_t key = cable_key(draft->ends[i].address, draft->ends[i].peer_address);
		uint32_t other = guid_map_get(by_cable, key);

		*line_number = draft->ends[i].line;
		if (other != NO_INDEX)
			return error_set(
				err, -EINVAL,
				"no LID or name tells this cable from that on line %u; use "
				"iblinkinfo -l, which gives GUIDs",
				draft->ends[other].line);
		guid_map_set(by_cable, key, i);
	}
	for (struct draft_end *end = draft->ends; end < draft->ends + draft->end_count; end++) {
		uint32_t far = guid_map_get(by_cable, cable_key(end->peer_address, end->address));

		*line_number = end->line;
		if (far == NO_INDEX)
			return error_set(
				err, -EINVAL,
				"the other end, port %u of LID %u, has no line for this "
				"cable; is the file cut off, or made with --switches-only?",
				end->peer_number, end->peer_lid);
		end->peer = draft->ends[far].node;
	}
	return 0;
}

static uint64_t port_key(uint32_t node, uint8_t number)
{
	return (uint64_t)node << 8 | number;
}

static int add_other_ends(struct draft *draft, struct guid_map *by_port, struct error *err)
{
	uint32_t count = draft->end_count;

	for (uint32_t i = 0; i < count; i++)
		guid_map_set(by_port, port_key(draft->ends[i].node, draft->ends[i].number), i);
	for (uint32_t i = 0; i < count; i++) {
		const struct draft_end *end = &draft->ends[i];
		struct draft_end far = {
			.guid = end->peer_guid,
			.peer_guid = end->guid,
			.line = end->line,
			.node = end->peer,
			.peer = end->node,
			.lid = end->peer_lid,
			.number = end->peer_number,
			.peer_number = end->number,
			.link = end->link,
		};

		if (end->may_be_only_line &&
		    guid_map_get(by_port, port_key(far.node, far.number)) == NO_INDEX &&
		    append_end(draft, far, err))
			return -EINVAL;
	}
	return 0;
}

int topology_draft_finish(struct draft *draft, uint32_t *line_number, struct error *err)
{
	struct guid_map ends = { 0 };
	int rc = draft->format == FORMAT_IBLINKINFO ? find_peers(draft, &ends, line_number, err)
		 : draft->format == FORMAT_LST	    ? add_other_ends(draft, &ends, err)
						    : 0;

	guid_map_clear(&ends);
	return rc;
}

void topology_draft_release(struct draft *draft)
{
	for (uint32_t i = 0; i < draft->node_count; i++)
		free(draft->nodes[i].id);
	free(draft->nodes);
	free(draft->ends);
	guid_map_clear(&draft->by_id);
	*draft = (struct draft){ 0 };
}
