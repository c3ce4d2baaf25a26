#include "routing/sheet.h"

#include <stdlib.h>

#include "routing/engine.h"
#include "util/alloc.h"

void sheet_init(struct sheet *sheet, const struct graph *graph)
{
	*sheet = (struct sheet){
		.graph = graph,
		.ports = xcalloc(SHEET_WIDTH, graph->count + SHEET_WIDTH),
	};
}

void sheet_release(struct sheet *sheet)
{
	free(sheet->ports);
}

void sheet_read(struct sheet *sheet, const struct plan *plan)
{
	const struct sheet local = *sheet; /* Which a store of a byte cannot change. */
	const struct graph *graph = sheet->graph;
	size_t stride = sheet_column(sheet, 1) - sheet->ports;

	for (uint32_t v = 0; v < graph->count; v++) {
		const uint8_t *row = plan->lft[graph->vertices[v].sw]->port;

		for (uint32_t i = 0; i < local.width; i++)
			local.ports[i * stride + v] = row[local.lids[i]];
	}
}

void sheet_write(const struct sheet *sheet, struct plan *plan)
{
	const struct sheet local = *sheet;
	const struct graph *graph = sheet->graph;
	size_t stride = sheet_column(sheet, 1) - sheet->ports;

	for (uint32_t v = 0; v < graph->count; v++) {
		uint32_t sw = graph->vertices[v].sw, i = 0;
		uint8_t *row = plan->lft[sw]->port;

		while (i < local.width && row[local.lids[i]] == local.ports[i * stride + v])
			i++;
		if (i == local.width)
			continue;
		/* After its first change the row is this plan's own. */
		engine_set_port(plan, sw, local.lids[i], local.ports[i * stride + v]);
		for (row = plan->lft[sw]->port; i < local.width; i++)
			row[local.lids[i]] = local.ports[i * stride + v];
	}
}
