#include "ctl/capture.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/table.h"
#include "fabric/names.h"
#include "fabric/topology/cabling.h"
#include "fabric/topology/topology.h"
#include "routing/graph.h"

static char *join_nodes(const json_t *answer)
{
	const json_t *nodes = json_object_get(answer, "records");
	char *text = NULL;
	size_t length;
	FILE *file = open_memstream(&text, &length);

	assert(file);
	fputs(field_text(answer, "head"), file);
	for (size_t i = 0; i < json_array_size(nodes); i++)
		fputs(field_text(json_array_get(nodes, i), "text"), file);
	fclose(file);
	return text;
}

static json_t *ask(const struct invocation *invocation, json_t **error)
{
	json_t *answer = invocation_ask(invocation, "capture", NULL);

	invocation_warn(invocation, answer);
	if (!is_error(answer))
		return answer;
	*error = answer;
	return NULL;
}

char *capture_text(const struct invocation *invocation, json_t **error)
{
	json_t *answer = ask(invocation, error);
	char *text = answer ? join_nodes(answer) : NULL;

	json_decref(answer);
	return text;
}

/*
 * Adds the node's shown name and its CapabilityMask, which ibnetdiscover's format has no place for.
 */
static void annotate(struct fabric *fabric, const json_t *item)
{
	uint32_t index = fabric_node_by_guid(fabric, strtoull(field_text(item, "guid"), NULL, 16));
	const char *name = field_text(item, "name");

	if (index == NO_INDEX)
		return;

	struct node *node = &fabric->nodes[index];

	memset(node->description, 0, NODE_DESCRIPTION_SIZE);
	memcpy(node->description, name, strnlen(name, NODE_DESCRIPTION_SIZE));
	for (unsigned number = 0; number <= node->port_count; number++)
		fabric->ports[node->first_port + number].capabilities =
			json_integer_value(json_object_get(item, "capabilities"));
}

/* Returns the port at one end of a lost cable, having added its node if need be; or NO_INDEX. */
static uint32_t restore_end(struct fabric *fabric, const json_t *end)
{
	uint64_t guid = strtoull(field_text(end, "guid"), NULL, 16);
	json_int_t type = field_integer(end, "type"), port_count = field_integer(end, "ports");
	json_int_t number = field_integer(end, "port");
	uint32_t node = fabric_node_by_guid(fabric, guid);

	if (node == NO_INDEX && !fabric->device_caps && type >= NODE_ADAPTER &&
	    type <= NODE_ROUTER && port_count > 0 && port_count <= NODE_MAX_PORTS) {
		node = cabling_add_node(fabric, guid, type, port_count);
		annotate(fabric, end);
	}
	if (node == NO_INDEX || number < 1 || number > fabric->nodes[node].port_count)
		return NO_INDEX;

	uint32_t port = fabric_port_at(fabric, node, number);
	uint64_t port_guid = strtoull(field_text(end, "port_guid"), NULL, 16);

	if (fabric->ports[port].peer != NO_INDEX)
		return NO_INDEX;
	/* Adapters of the same name are in the order of their port GUIDs. */
	if (port_guid && fabric_is_end_port(fabric, port))
		fabric_set_port_guid(fabric, port, port_guid);
	return port;
}

static void restore_lost(struct fabric *fabric, const json_t *records, FILE *errors)
{
	uint32_t count = 0, first = NO_INDEX;

	for (size_t i = 0; i < json_array_size(records); i++) {
		const json_t *ends = json_object_get(json_array_get(records, i), "lost");
		uint32_t a = ends ? restore_end(fabric, json_array_get(ends, 0)) : NO_INDEX;
		uint32_t b = ends ? restore_end(fabric, json_array_get(ends, 1)) : NO_INDEX;

		if (a == NO_INDEX || b == NO_INDEX)
			continue;
		cabling_connect(fabric, a, b, 4, SPEED_SDR);

		uint32_t end = fabric_is_switch_port(fabric, a) ? b : a;

		if (graph_is_host(fabric, end) && !count++)
			first = end;
	}
	if (count)
		fprintf(errors,
			"weftctl: adapter ports that are down, and are taken to be where they "
			"were last seen: %u, such as %s\n",
			count, port_label(fabric, first).text);
}

static struct fabric *load_live(const struct invocation *invocation, bool with_lost, json_t **error)
{
	struct error err;
	json_t *answer = ask(invocation, error);

	if (!answer)
		return NULL;

	const json_t *nodes = json_object_get(answer, "records");
	char *text = join_nodes(answer);
	FILE *file = fmemopen(text, strlen(text), "r");

	assert(file);

	struct fabric *fabric = topology_read_stream(file, "weftd's fabric", &err);

	if (!fabric)
		*error = error_json(ERROR_FAILED, err.text);
	for (size_t i = 0; fabric && i < json_array_size(nodes); i++)
		annotate(fabric, json_array_get(nodes, i));
	if (fabric && with_lost)
		restore_lost(fabric, nodes, invocation->errors);
	fclose(file);
	free(text);
	json_decref(answer);
	return fabric;
}

struct fabric *capture_load(const struct invocation *invocation, const char *path, json_t **error)
{
	struct error err;

	if (!path)
		return load_live(invocation, false, error);

	struct fabric *fabric = topology_read(path, &err);

	if (!fabric)
		*error = error_from_errno(-errno, &err);
	return fabric;
}

struct fabric *capture_load_with_lost(const struct invocation *invocation, json_t **error)
{
	return load_live(invocation, true, error);
}
