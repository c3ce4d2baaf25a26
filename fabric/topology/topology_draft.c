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

/*
 * Returns the node with this id, and adds it if this is its first mention. Returns NO_INDEX if a
 * limit is exceeded.
 */
static uint32_t mention(struct draft *draft, const char *id, struct error *err)
{
	uint64_t key = 0;
	uint32_t node;

	if (strlen(id) > MAX_ID_LENGTH)
		return error_set(err, NO_INDEX, "a node id is at most %d bytes", MAX_ID_LENGTH);
	for (const char *c = id; *c; c++)
		key = rng_mix(key + (unsigned char)*c);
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

static void describe(struct draft_node *node, const struct topology_line *line,
		     uint32_t line_number)
{
	const char *description = line->description ?: line->id;

	node->line = line_number;
	node->type = line->type;
	node->lid = line->lid;
	node->lmc = line->lmc;
	node->enhanced_port0 = line->enhanced_port0;
	memcpy(node->description, description, strnlen(description, NODE_DESCRIPTION_SIZE));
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

static int add_end(struct draft *draft, const struct topology_line *line, uint32_t line_number,
		   const char *peer_id, struct error *err)
{
	if (!draft->current)
		return error_set(err, -EINVAL, "a port before any node; is the top cut off?");
	if (draft->end_count == FABRIC_MAX_PORTS)
		return error_set(err, -EINVAL, "more than %d ports", FABRIC_MAX_PORTS);

	uint32_t peer = mention(draft, peer_id, err);

	if (peer == NO_INDEX)
		return -EINVAL;
	GROW(draft->ends, draft->end_capacity, draft->end_count + 1);
	draft->ends[draft->end_count++] = (struct draft_end){
		.guid = line->port_guid,
		.peer_guid = line->peer_guid,
		.line = line_number,
		.node = draft->current - 1,
		.peer = peer,
		.lid = line->lid,
		.number = line->number,
		.peer_number = line->peer_number,
		.lmc = line->lmc,
		.link = line->link,
	};
	return 0;
}

/*
 * Adds a line of ibnetdiscover -p. That format identifies a node only by a port GUID, and gives no
 * port count, so the highest port number that it lists is used.
 */
static int add_listed_port(struct draft *draft, const struct topology_line *line,
			   uint32_t line_number, struct error *err)
{
	char id[sizeof("0x") + 16];

	snprintf(id, sizeof(id), "0x%016" PRIx64, line->port_guid);

	uint32_t index = mention(draft, id, err);

	if (index == NO_INDEX)
		return -EINVAL;

	struct draft_node *node = &draft->nodes[index];

	if (!node->line)
		describe(node, line, line_number);
	else if (node->type != NODE_SWITCH || line->type != NODE_SWITCH)
		return error_set(err, -EINVAL, "port GUID %s is already on line %u", id,
				 node->line);
	node->guid = line->port_guid;
	node->port_count = MAX(node->port_count, line->number);
	draft->current = index + 1;
	draft->listed = true;
	snprintf(id, sizeof(id), "0x%016" PRIx64, line->peer_guid);
	return line->peer_guid ? add_end(draft, line, line_number, id, err) : 0;
}

int topology_draft_add(struct draft *draft, const struct topology_line *line, uint32_t line_number,
		       struct error *err)
{
	if (line->kind >= LINE_NODE && draft->current &&
	    draft->listed != (line->kind == LINE_LISTED_PORT))
		return error_set(err, -EINVAL,
				 "the output of ibnetdiscover with and without -p is mixed");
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
		return add_end(draft, line, line_number, line->id, err);
	case LINE_LISTED_PORT:
		return add_listed_port(draft, line, line_number, err);
	}
	return 0;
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
