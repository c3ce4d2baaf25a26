/*
 * Slurm wants a hierarchy in which a switch has either hosts or switches below it. So a switch's
 * level is its distance from the nearest host, and its children are its neighbours one level down.
 * A host with several adapters is listed under only one switch, and a switch with no host below it
 * is left out.
 */
#include "ctl/export/export_slurm.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "routing/graph.h"
#include "util/alloc.h"
#include "util/disjoint_sets.h"

/* With the GUID appended, a switch's name stays within Slurm's limit of 64 characters. */
enum { STEM_LENGTH = 40 };

struct tier {
	uint32_t level; /* 1 for a leaf; 0 if the switch reaches no host. */
	uint32_t last_parent; /* The last switch to list this one as a child, plus 1; or 0. */
	uint32_t part; /* The switches that are connected share this number, counted from 1. */
	bool written, under_top;
};

struct hierarchy {
	const struct fabric *fabric;
	struct tier *tiers; /* By switch index. */
	uint32_t *order, count; /* Lowest level first. */
	uint32_t part_count; /* Only parts with a named host count. */
};

/*
 * The name ends in the GUID, which makes it unique and keeps it the same when other switches come
 * and go.
 */
static void write_name(FILE *out, const struct fabric *fabric, uint32_t sw)
{
	struct label name = node_plain_name(fabric, fabric->switches[sw].node);

	for (size_t i = 0; i < STEM_LENGTH && name.text[i]; i++)
		fputc(isalnum((unsigned char)name.text[i]) ? name.text[i] : '_', out);
	fprintf(out, "_%016" PRIx64, fabric_switch_node(fabric, sw)->guid);
}

/* The switch behind a port, or NO_INDEX. */
static uint32_t neighbour(const struct fabric *fabric, uint32_t sw, unsigned number)
{
	uint32_t port = fabric_switch_node(fabric, sw)->first_port + number;

	return fabric_switch_of(fabric, fabric->ports[port].peer);
}

static void reach(struct hierarchy *h, uint32_t sw, uint32_t level)
{
	if (sw == NO_INDEX || h->tiers[sw].level)
		return;
	h->tiers[sw].level = level;
	h->order[h->count++] = sw;
}

static void find_levels(struct hierarchy *h)
{
	const struct fabric *fabric = h->fabric;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (graph_is_host(fabric, port))
			reach(h, fabric_switch_of(fabric, fabric->ports[port].peer), 1);
	for (uint32_t i = 0; i < h->count; i++) {
		uint32_t sw = h->order[i];

		for (unsigned n = 1; n <= fabric_switch_node(fabric, sw)->port_count; n++)
			reach(h, neighbour(fabric, sw, n), h->tiers[sw].level + 1);
	}
}

static uint32_t child_at(const struct hierarchy *h, uint32_t sw, unsigned number)
{
	uint32_t child = neighbour(h->fabric, sw, number);

	if (child == NO_INDEX || !h->tiers[child].written)
		return NO_INDEX;
	return h->tiers[child].level + 1 == h->tiers[sw].level ? child : NO_INDEX;
}

/* Starts the switch's line or, if that has been started, writes the comma before its next child. */
static void begin_child(FILE *out, struct hierarchy *h, uint32_t sw, const char *key)
{
	if (h->tiers[sw].written) {
		fputc(',', out);
		return;
	}
	h->tiers[sw].written = true;
	fputs("\nSwitchName=", out);
	write_name(out, h->fabric, sw);
	fprintf(out, " %s=", key);
}

static void write_parent(FILE *out, struct hierarchy *h, uint32_t sw)
{
	for (unsigned n = 1; n <= fabric_switch_node(h->fabric, sw)->port_count; n++) {
		uint32_t child = child_at(h, sw, n);

		if (child == NO_INDEX || h->tiers[child].last_parent == sw + 1)
			continue;
		h->tiers[child].last_parent = sw + 1;
		begin_child(out, h, sw, "Switches");
		write_name(out, h->fabric, child);
	}
}

static void number_parts(struct hierarchy *h, const struct host_list *list)
{
	const struct fabric *fabric = h->fabric;
	uint32_t *sets = sets_create(fabric->switch_count);

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_is_trunk(fabric, port))
			sets_unite(sets, fabric_switch_of(fabric, port),
				   fabric_switch_of(fabric, fabric->ports[port].peer));
	for (const struct named_host *host = list->hosts; host < list->hosts + list->count; host++)
		if (host->sw != NO_INDEX && !h->tiers[sets_find(sets, host->sw)].part)
			h->tiers[sets_find(sets, host->sw)].part = ++h->part_count;
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		h->tiers[sw].part = h->tiers[sets_find(sets, sw)].part;
	free(sets);
}

/* Whether the part's last switch that was written has every leaf of the part below it. */
static bool has_top(struct hierarchy *h, uint32_t part)
{
	bool first = true;

	for (uint32_t i = h->count; i--;) {
		uint32_t sw = h->order[i];

		if (!h->tiers[sw].written || h->tiers[sw].part != part)
			continue;
		if (!first && !h->tiers[sw].under_top) {
			if (h->tiers[sw].level == 1)
				return false;
			continue;
		}
		first = false;
		for (unsigned n = 1; n <= fabric_switch_node(h->fabric, sw)->port_count; n++)
			if (child_at(h, sw, n) != NO_INDEX)
				h->tiers[child_at(h, sw, n)].under_top = true;
	}
	return true;
}

/*
 * Slurm lets a job span only hosts that have a common switch above them. A torus, for example, has
 * none, so one is made up.
 */
static void write_top(FILE *out, const struct hierarchy *h, uint32_t part)
{
	const char *before = " Switches=";

	fputs("\n# No real switch is above all these hosts.\nSwitchName=fabric", out);
	if (h->part_count > 1)
		fprintf(out, "%u", part);
	for (uint32_t i = 0; i < h->count; i++) {
		const struct tier *tier = &h->tiers[h->order[i]];

		if (!tier->written || tier->last_parent || tier->part != part)
			continue;
		fputs(before, out);
		write_name(out, h->fabric, h->order[i]);
		before = ",";
	}
}

void export_slurm(FILE *out, FILE *errors, const struct fabric *fabric,
		  const struct host_list *list)
{
	struct hierarchy h = {
		.fabric = fabric,
		.tiers = xcalloc(fabric->switch_count, sizeof(*h.tiers)),
		.order = xcalloc(fabric->switch_count, sizeof(*h.order)),
	};

	find_levels(&h);
	number_parts(&h, list);
	fputs("# topology.conf for TopologyPlugin=topology/tree, generated by weft", out);
	for (uint32_t i = 0; i < list->count; i++) {
		if (list->hosts[i].sw == NO_INDEX)
			continue;
		begin_child(out, &h, list->hosts[i].sw, "Nodes");
		fputs(list->hosts[i].name, out);
	}
	for (uint32_t i = 0; i < h.count; i++)
		write_parent(out, &h, h.order[i]);
	for (uint32_t part = 1; part <= h.part_count; part++)
		if (!has_top(&h, part))
			write_top(out, &h, part);
	fputc('\n', out);
	if (h.part_count > 1)
		fprintf(errors,
			"weftctl: the fabric has %u parts with no cable between them; they get no "
			"common switch, so that no job spans them\n",
			h.part_count);
	free(h.order);
	free(h.tiers);
}
