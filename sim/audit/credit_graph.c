#include "sim/audit/credit_graph.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "util/alloc.h"

/* A channel that waits for others. */
struct credit_row {
	uint32_t port, first_wait;
	uint8_t vl;
	/* The state of the depth-first search for a cycle. */
	enum { UNSEEN, ON_PATH, CLEAR } state;
	unsigned next_number;
	struct credit_row *parent, *child;
};

static const struct node *next_switch(const struct credit_graph *graph, uint32_t port)
{
	return fabric_node_of(graph->fabric, graph->fabric->ports[port].peer);
}

static uint16_t *waits_of(struct credit_graph *graph, uint32_t port, unsigned vl)
{
	if (!graph->row_of)
		graph->row_of =
			xcalloc(graph->fabric->port_count, CREDIT_VLS * sizeof(*graph->row_of));

	uint32_t *row = &graph->row_of[port * CREDIT_VLS + vl];

	if (!*row) {
		GROW(graph->rows, graph->row_capacity, graph->row_count + 1);
		graph->rows[graph->row_count] = (struct credit_row){
			.port = port, .vl = vl, .first_wait = graph->wait_count
		};
		*row = ++graph->row_count;
		graph->wait_count += next_switch(graph, port)->port_count + 1;
		GROW(graph->waits, graph->wait_capacity, graph->wait_count);
	}
	return graph->waits + graph->rows[*row - 1].first_wait;
}

void credit_graph_add(struct credit_graph *graph, uint32_t from, unsigned vls, uint32_t to,
		      unsigned to_vl)
{
	for (; vls; vls &= vls - 1)
		waits_of(graph, from, __builtin_ctz(vls))[graph->fabric->ports[to].number] |=
			1U << to_vl;
}

/*
 * Removes the row's next edge, and returns the row that it leads to, or NULL when no edge is left.
 * Edges to channels that wait for nothing are skipped, as they cannot be in a cycle.
 */
static struct credit_row *take_wait(struct credit_graph *graph, struct credit_row *row)
{
	const struct node *node = next_switch(graph, row->port);

	for (; row->next_number <= node->port_count; row->next_number++) {
		uint16_t *vls = &graph->waits[row->first_wait + row->next_number];
		uint32_t port = node->first_port + row->next_number;

		while (*vls) {
			uint32_t next = graph->row_of[port * CREDIT_VLS + __builtin_ctz(*vls)];

			*vls &= *vls - 1;
			if (next)
				return &graph->rows[next - 1];
		}
	}
	return NULL;
}

static int name_cycle(const struct credit_graph *graph, const struct credit_row *first,
		      struct error *err)
{
	const struct credit_row *row = first;
	size_t used = snprintf(err->text, sizeof(err->text), "credit loop:");

	do {
		const struct port *port = &graph->fabric->ports[row->port];

		used += snprintf(err->text + used, sizeof(err->text) - used, "%s %s:%u VL%u",
				 row == first ? "" : " ->",
				 node_name(graph->fabric, port->node).text, port->number, row->vl);
		row = row->child;
	} while (row != first && used < sizeof(err->text));
	return -EINVAL;
}

static int search(struct credit_graph *graph, struct credit_row *row, struct error *err)
{
	while (row) {
		row->state = ON_PATH;
		row->child = take_wait(graph, row);
		if (!row->child) {
			row->state = CLEAR;
			row = row->parent;
		} else if (row->child->state == ON_PATH) {
			return name_cycle(graph, row->child, err);
		} else if (row->child->state == UNSEEN) {
			row->child->parent = row;
			row = row->child;
		}
	}
	return 0;
}

int credit_graph_check(struct credit_graph *graph, struct error *err)
{
	for (size_t i = 0; i < graph->row_count; i++)
		if (graph->rows[i].state == UNSEEN && search(graph, &graph->rows[i], err))
			return -EINVAL;
	return 0;
}

void credit_graph_release(struct credit_graph *graph)
{
	free(graph->row_of);
	free(graph->rows);
	free(graph->waits);
}
