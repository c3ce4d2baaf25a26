#include "fabric/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fabric/node_name_map.h"
#include "util/text.h"

/* Leaves room in a label for the port and the GUID. */
enum { NAME_SIZE = 4 * NODE_DESCRIPTION_SIZE + 1 };

struct label node_name(const struct fabric *fabric, uint32_t node)
{
	const struct node *named = &fabric->nodes[node];
	const struct node_name_map *names = fabric_names(fabric);
	const char *given = node_name_map_find(names, named->guid);
	struct label name;

	if (given) {
		snprintf(name.text, NAME_SIZE, "%s", given);
		return name;
	}
	text_escape(name.text, sizeof(name.text), named->description, NODE_DESCRIPTION_SIZE);

	size_t length = strlen(name.text);

	while (length && name.text[length - 1] == ' ')
		name.text[--length] = '\0';
	if (!length)
		snprintf(name.text, sizeof(name.text), "0x%016" PRIx64, named->guid);
	else if (node_name_map_has_name(names, name.text + strspn(name.text, " ")))
		snprintf(name.text + length, NAME_SIZE - length, " (unmapped)");
	return name;
}

static struct label label_of(const struct fabric *fabric, uint32_t node, unsigned number)
{
	struct label label = node_name(fabric, node);
	size_t used = strlen(label.text);

	if (number)
		used += snprintf(label.text + used, sizeof(label.text) - used, ":%u", number);
	snprintf(label.text + used, sizeof(label.text) - used, " (0x%016" PRIx64 ")",
		 fabric->nodes[node].guid);
	return label;
}

struct label node_label(const struct fabric *fabric, uint32_t node)
{
	return label_of(fabric, node, 0);
}

struct label port_label(const struct fabric *fabric, uint32_t port)
{
	return label_of(fabric, fabric->ports[port].node, fabric->ports[port].number);
}
