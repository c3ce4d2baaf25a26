#include "fabric/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fabric/node_name_map.h"
#include "util/alloc.h"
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
	else if (names && (node_name_map_has_name(names, name.text + strspn(name.text, " ")) ||
			   node_name_map_has_name(names, name_plain(name.text).text)))
		snprintf(name.text + length, NAME_SIZE - length, " (unmapped)");
	return name;
}

struct label name_plain(const char *name)
{
	const char *host = name + strlen("MF0;");
	const char *model = strncmp(name, "MF0;", strlen("MF0;")) ? NULL : strchr(host, ':');
	const char *slot = model ? strchr(model, '/') : NULL;
	struct label plain;

	if (slot && model > host)
		snprintf(plain.text, NAME_SIZE, "%.*s%s", (int)(model - host), host,
			 strcmp(slot, "/U1") ? slot : "");
	else
		snprintf(plain.text, NAME_SIZE, "%s", name);
	return plain;
}

struct label node_plain_name(const struct fabric *fabric, uint32_t node)
{
	return name_plain(node_name(fabric, node).text);
}

size_t name_without_domain(const char *name)
{
	size_t length = strcspn(name, " ");

	return strspn(name, "0123456789.") == length ? length : strcspn(name, " .");
}

/*
 * rdma-ndd sets an adapter's NodeDescription to "HOST DEVICE". Until it has run, the description is
 * the maker's default. A node with a blank description is named by its GUID.
 */
struct label name_host(const char *name)
{
	static const char *const makers[] = { "Mellanox Technologies", "QLogic Infiniband HCA",
					      "Intel Infiniband HCA" };
	struct label host, none = { "" };

	name += strspn(name, " ");
	for (size_t i = 0; i < ARRAY_SIZE(makers); i++)
		if (strcasestr(name, makers[i]))
			return none;
	for (const char *at = name; *at && *at != ' '; at++)
		if (!isalnum((unsigned char)*at) && (at == name || !strchr(".-_", *at)))
			return none;
	snprintf(host.text, NAME_SIZE, "%.*s", (int)name_without_domain(name), name);
	return !strcasecmp(host.text, "localhost") || !strncmp(name, "0x", 2) ? none : host;
}

struct label node_host_name(const struct fabric *fabric, uint32_t node)
{
	return name_host(fabric->nodes[node].type == NODE_ADAPTER ? node_name(fabric, node).text
								  : "");
}

struct label name_label(const char *name, unsigned number, uint64_t guid)
{
	struct label label = name_plain(name);
	size_t used = strlen(label.text);

	if (number)
		used += snprintf(label.text + used, sizeof(label.text) - used, ":%u", number);
	snprintf(label.text + used, sizeof(label.text) - used, " (0x%016" PRIx64 ")", guid);
	return label;
}

static struct label label_of(const struct fabric *fabric, uint32_t node, unsigned number)
{
	return name_label(node_name(fabric, node).text, number, fabric->nodes[node].guid);
}

struct label node_label(const struct fabric *fabric, uint32_t node)
{
	return label_of(fabric, node, 0);
}

struct label port_label(const struct fabric *fabric, uint32_t port)
{
	return label_of(fabric, fabric->ports[port].node, fabric->ports[port].number);
}
