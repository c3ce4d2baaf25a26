#include "ctl/capture.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/table.h"
#include "fabric/topology/topology.h"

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

struct fabric *capture_load(const struct invocation *invocation, const char *path, json_t **error)
{
	struct error err;

	if (path) {
		struct fabric *fabric = topology_read(path, &err);

		if (!fabric)
			*error = error_from_errno(-errno, &err);
		return fabric;
	}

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
	fclose(file);
	free(text);
	json_decref(answer);
	return fabric;
}
