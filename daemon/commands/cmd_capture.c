/* The request `capture`: the fabric in ibnetdiscover's format, for weftctl's diff and export. */
#include <assert.h>
#include <stdlib.h>

#include "daemon/commands/handlers.h"
#include "daemon/commands/standby_call.h"
#include "fabric/topology/topology.h"
#include "util/alloc.h"

/*
 * One node's entry in the file, or the file's header for NO_INDEX. The text has only printable
 * ASCII, tabs and newlines.
 */
static json_t *text_of(const struct fabric *fabric, uint32_t node)
{
	char *text = NULL;
	size_t length;
	FILE *file = open_memstream(&text, &length);

	assert(file);
	if (node == NO_INDEX)
		topology_write_head(fabric, file);
	else
		topology_write_node(fabric, node, file);
	fclose(file);

	json_t *value = reply_pack("s", text);

	free(text);
	return value;
}

static json_t *lost_end(const struct fabric *known, uint32_t port)
{
	const struct node *node = fabric_node_of(known, port);

	return reply_pack("{s:o, s:o, s:i, s:i, s:i, s:o}", "name",
			  reply_name(known, known->ports[port].node), "guid",
			  reply_hex(node->guid, 16), "type", node->type, "ports", node->port_count,
			  "port", known->ports[port].number, "port_guid",
			  reply_hex(fabric_guid_of(known, port), 16));
}

/* A record without text, for a cable of the known cabling that has no link now. */
static json_t *lost_item(const struct fabric *known, const struct fabric *live, uint32_t port)
{
	uint32_t peer = known->ports[port].peer;

	if (peer == NO_INDEX || peer < port)
		return NULL;

	uint32_t node = fabric_node_by_guid(live, fabric_node_of(known, port)->guid);
	unsigned number = known->ports[port].number;

	if (node != NO_INDEX && number <= live->nodes[node].port_count &&
	    live->ports[fabric_port_at(live, node, number)].peer != NO_INDEX)
		return NULL;
	return reply_pack("{s:[oo]}", "lost", lost_end(known, port), lost_end(known, peer));
}

/* `reply->subject` is the manager's own node. It swaps places with node 0 to be listed first. */
static json_t *node_item(const struct reply *reply, uint32_t index)
{
	const struct fabric *fabric = reply->view->fabric;

	if (index >= fabric->node_count)
		return lost_item(*(struct fabric **)reply->copy, fabric,
				 index - fabric->node_count);

	uint32_t which = !index ? reply->subject : index == reply->subject ? 0 : index;
	const struct node *node = &fabric->nodes[which];
	json_int_t capabilities = 0;

	if (!node->present)
		return NULL;
	for (unsigned number = 0; number <= node->port_count; number++)
		capabilities |= fabric->ports[node->first_port + number].capabilities;
	return reply_pack("{s:o, s:o, s:I, s:o}", "name", reply_name(fabric, which), "guid",
			  reply_hex(node->guid, 16), "capabilities", capabilities, "text",
			  text_of(fabric, which));
}

static void list_nodes(struct reply *reply, struct view *view)
{
	const struct fabric *fabric = view->fabric;

	*reply = (struct reply){
		.head = reply_pack("{s:o}", "head", text_of(fabric, NO_INDEX)),
		.list = "records",
		.item = node_item,
		.end = fabric->node_count,
		.view = view_get(view),
		.subject = fabric->own_port == NO_INDEX ? 0 : fabric->ports[fabric->own_port].node,
	};
}

static void release_known(void *copy)
{
	fabric_destroy(*(struct fabric **)copy);
}

/* Makes the list of nodes go on with the lost cables. */
static void list_lost(struct reply *reply, struct manager *manager)
{
	struct fabric *known = fabric_copy(manager_evidence(manager).known_cabling);

	reply->copy = xmemdup(&known, 1, sizeof(struct fabric *));
	reply->release_copy = release_known;
	reply->end += known->port_count;
}

static void list_read_nodes(struct call *call, const struct fabric_reading *reading)
{
	list_nodes(&call->reply, reading->cabling);
	list_lost(&call->reply, call->host->manager);
	call_warn_of_gap(call, reading);
}

static void list_own_nodes(struct reply *reply, struct manager *manager)
{
	list_nodes(reply, manager_view(manager));
	list_lost(reply, manager);
}

void cmd_capture(struct call *call)
{
	static const struct standby_command on_standby = { .answer = list_read_nodes };
	struct manager *manager = call->host->manager;
	const struct sweep_status *status = manager_status(manager);

	if (call_is_on_standby(call))
		call_await_reading(call, &on_standby);
	else if (status->state != SM_MASTER)
		call_refuse_with_reason(call, ERROR_NOT_MASTER,
					"this manager is neither master nor standby yet");
	else if (!status->sweeps)
		reply_refuse(&call->reply, ERROR_NOT_READY, "the first sweep has not finished yet");
	else
		list_own_nodes(&call->reply, manager);
}
