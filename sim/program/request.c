#include "sim/program/request.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "util/alloc.h"
#include "util/text.h"

enum { MAX_DURATION_S = 86400 };

int request_place(const struct request *request, unsigned arg, struct place *place)
{
	int rc = fabric_lookup(request->fabric, request->args[arg], place, request->err);

	if (!rc && !request->fabric->nodes[place->node].present)
		return error_set(request->err, -ENOENT, "%s has been replaced", request->args[arg]);
	return rc;
}

int request_node(const struct request *request, unsigned arg, uint32_t *node)
{
	struct place place;
	int rc = request_place(request, arg, &place);

	if (!rc)
		*node = place.node;
	return rc;
}

static uint32_t obvious_port(const struct fabric *fabric, uint32_t index)
{
	const struct node *node = &fabric->nodes[index];
	uint32_t found = NO_INDEX;

	if (node->type == NODE_SWITCH || node->port_count == 1)
		return node->first_port + (node->type != NODE_SWITCH);
	for (unsigned number = 1; number <= node->port_count; number++) {
		if (fabric->ports[node->first_port + number].peer == NO_INDEX)
			continue;
		if (found != NO_INDEX)
			return NO_INDEX;
		found = node->first_port + number;
	}
	return found;
}

static int ask_for_port(const struct request *request, uint32_t node)
{
	return error_set(request->err, -ENOTUNIQ, "say which port of %s, as NODE:PORT",
			 node_label(request->fabric, node).text);
}

int request_port(const struct request *request, unsigned arg, uint32_t *port)
{
	struct place place;
	int rc = request_place(request, arg, &place);

	if (rc)
		return rc;
	*port = place.port != NO_INDEX ? place.port : obvious_port(request->fabric, place.node);
	return *port == NO_INDEX ? ask_for_port(request, place.node) : 0;
}

int request_outer_port(const struct request *request, unsigned arg, uint32_t *port)
{
	int rc = request_port(request, arg, port);

	if (rc || request->fabric->ports[*port].number)
		return rc;
	return ask_for_port(request, request->fabric->ports[*port].node);
}

int request_number(const struct request *request, unsigned arg, const char *what, uint64_t min,
		   uint64_t max, uint64_t *number)
{
	const char *word = request->args[arg];

	return word ? parse_number(word, what, min, max, number, request->err) : 0;
}

int request_duration(const struct request *request, unsigned arg, const char *what, uint64_t *ns)
{
	const char *word = request->args[arg];

	return word ? parse_duration(word, what, MAX_DURATION_S, ns, request->err) : 0;
}

json_t *json_printable(const char *text)
{
	char *escaped = printable_copy(text);
	json_t *string = json_string(escaped);

	free(escaped);
	return string;
}
