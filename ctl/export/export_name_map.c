/*
 * A name in the map can put an adapter into a partition. So a node whose name is a maker's default,
 * or is shared with another node, gets a line that is commented out, for the administrator to
 * complete.
 */
#include "ctl/export/export_name_map.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/names.h"
#include "routing/graph.h"
#include "util/alloc.h"

struct entry {
	const struct node *node;
	char *name;
	uint32_t port; /* Its first port that has a cable. */
	bool is_named;
};

static int by_type_and_name(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return (b->node->type == NODE_SWITCH) - (a->node->type == NODE_SWITCH)
		       ?: strverscmp(a->name, b->name)
			  ?: (a->node->guid > b->node->guid) - (a->node->guid < b->node->guid);
}

static uint32_t first_cabled_port(const struct fabric *fabric, const struct node *node)
{
	for (unsigned number = 1; number <= node->port_count; number++)
		if (fabric->ports[node->first_port + number].peer != NO_INDEX)
			return node->first_port + number;
	return NO_INDEX;
}

/* A quote or a "#" would end the name in the map. */
static bool has_own_name(const struct fabric *fabric, uint32_t node, const char *name)
{
	if (strpbrk(name, "\"#") || strstr(name, " (unmapped)"))
		return false;
	if (fabric->nodes[node].type == NODE_ADAPTER)
		return *node_host_name(fabric, node).text;
	return !strcasestr(name, "Mellanox Technologies") && strncmp(name, "0x", 2) != 0;
}

/* Returns the number of entries. The adapters inside switches are left out. */
static uint32_t list_entries(const struct fabric *fabric, struct entry *entries)
{
	uint32_t count = 0;

	for (uint32_t index = 0; index < fabric->node_count; index++) {
		const struct node *node = &fabric->nodes[index];
		uint32_t port = first_cabled_port(fabric, node);
		struct label name = node_plain_name(fabric, index);

		if (port != NO_INDEX && (node->type == NODE_SWITCH || graph_is_host(fabric, port)))
			entries[count++] = (struct entry){ node, xstrdup(name.text), port,
							   has_own_name(fabric, index, name.text) };
	}
	qsort(entries, count, sizeof(*entries), by_type_and_name);
	for (uint32_t i = 1; i < count; i++)
		if (!strcmp(entries[i - 1].name, entries[i].name))
			entries[i - 1].is_named = entries[i].is_named = false;
	return count;
}

void export_name_map(FILE *out, FILE *errors, const struct fabric *fabric)
{
	struct entry *entries = xcalloc(fabric->node_count, sizeof(*entries));
	uint32_t count = list_entries(fabric, entries), unnamed = 0;

	fputs("# A node-name-map, drafted by weft. Hosts choose their own descriptions, so check "
	      "the\n"
	      "# names before partitions depend on them.\n",
	      out);
	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		const struct node *node = entry->node;

		if (entry->is_named)
			fprintf(out, "0x%016" PRIx64 " \"%s\"\n", node->guid, entry->name);
		else
			fprintf(out, "#0x%016" PRIx64 " \"\"\t# %s, cabled to %s\n", node->guid,
				entry->name,
				port_label(fabric, fabric->ports[entry->port].peer).text);
		unnamed += !entry->is_named;
		free(entry->name);
	}
	if (unnamed)
		fprintf(errors,
			"weftctl: nodes commented out, since they have no name of their own: %u\n",
			unnamed);
	free(entries);
}

void export_name_map_check(FILE *errors, const struct fabric *capture)
{
	for (uint32_t index = 0; index < capture->node_count; index++) {
		const struct node *node = &capture->nodes[index];
		uint32_t port = first_cabled_port(capture, node);

		/* A capture without node GUIDs has no VendorIDs either. */
		if (port == NO_INDEX || node->vendor_id ||
		    node->guid != fabric_guid_of(capture, port))
			continue;
		fputs("weftctl: this capture has only port GUIDs, which on some adapters differ "
		      "from the node GUIDs that the map needs; use ibnetdiscover or a .lst\n",
		      errors);
		return;
	}
}
