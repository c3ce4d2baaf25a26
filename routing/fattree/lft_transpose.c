#include "routing/fattree/lft_transpose.h"

#include <stdlib.h>

#include "routing/engine.h"
#include "util/alloc.h"
#include "util/vector.h"

/* Consecutive LIDs, which are copied together. */
struct run {
	uint32_t index, lid, length;
};

/* The sheet's entries for VECTOR_TILE vertices, laid out as the tables are. */
struct band {
	uint8_t ports[VECTOR_TILE][SHEET_WIDTH];
	struct run runs[SHEET_WIDTH];
	uint32_t run_count;
};

void sheet_init(struct sheet *sheet, const struct graph *graph)
{
	*sheet = (struct sheet){ .graph = graph, .owns = xcalloc(graph->count, sizeof(bool)) };
	sheet->ports = xcalloc(SHEET_WIDTH, sheet_stride(sheet));
}

void sheet_release(struct sheet *sheet)
{
	free(sheet->ports);
	free(sheet->owns);
}

static void find_runs(const struct sheet *sheet, struct band *band)
{
	for (uint32_t i = 0; i < sheet->width; i++) {
		if (i && sheet->lids[i] == sheet->lids[i - 1] + 1)
			band->runs[band->run_count - 1].length++;
		else
			band->runs[band->run_count++] = (struct run){ i, sheet->lids[i], 1 };
	}
}

static void transpose(const struct sheet *sheet, struct band *band, uint32_t first, bool to_sheet)
{
	for (uint32_t i = 0; i < sheet->width; i += VECTOR_TILE) {
		uint8_t *columns[VECTOR_TILE], *rows[VECTOR_TILE];

		for (uint32_t k = 0; k < VECTOR_TILE; k++) {
			columns[k] = sheet_column(sheet, i + k) + first;
			rows[k] = band->ports[k] + i;
		}
		vector_transpose((const uint8_t *const *)(to_sheet ? rows : columns),
				 to_sheet ? columns : rows);
	}
}

static uint8_t *row_at(const struct sheet *sheet, const struct plan *plan, uint32_t v)
{
	return plan->lft[sheet->graph->vertices[v].sw]->port;
}

/* Each row lies in pages of its own, so nothing else would fetch the next band in time. */
static void prefetch_band(const struct sheet *sheet, const struct plan *plan,
			  const struct band *band, uint32_t first)
{
	for (uint32_t v = first; v < MIN(first + VECTOR_TILE, sheet->graph->count); v++)
		for (const struct run *run = band->runs; run < band->runs + band->run_count; run++)
			__builtin_prefetch(row_at(sheet, plan, v) + run->lid + run->length - 1);
}

static void copy_run(uint8_t *to, const uint8_t *from, uint32_t length)
{
	if (length == 1)
		*to = *from;
	else
		memcpy(to, from, length);
}

static void read_row(const struct band *band, const uint8_t *row, uint8_t *ports)
{
	for (const struct run *run = band->runs; run < band->runs + band->run_count; run++)
		copy_run(ports + run->index, row + run->lid, run->length);
}

void sheet_read(struct sheet *sheet, const struct plan *plan)
{
	struct band band = { 0 };

	find_runs(sheet, &band);
	for (uint32_t first = 0, count = sheet->graph->count; first < count; first += VECTOR_TILE) {
		for (uint32_t v = first; v < MIN(first + VECTOR_TILE, count); v++)
			read_row(&band, row_at(sheet, plan, v), band.ports[v - first]);
		transpose(sheet, &band, first, true);
	}
}

/* A shared row is copied only if it changes. */
static void write_row(const struct sheet *sheet, const struct band *band, struct plan *plan,
		      uint32_t v)
{
	const uint8_t *ports = band->ports[v % VECTOR_TILE];
	uint32_t sw = sheet->graph->vertices[v].sw;

	if (!sheet->owns[v] && plan->lft[sw]->references > 1) {
		uint8_t old[SHEET_WIDTH];

		read_row(band, plan->lft[sw]->port, old);
		if (!memcmp(old, ports, sheet->width))
			return;
		engine_own_row(plan, sw);
	}
	sheet->owns[v] = true;
	for (const struct run *run = band->runs; run < band->runs + band->run_count; run++)
		copy_run(plan->lft[sw]->port + run->lid, ports + run->index, run->length);
}

void sheet_write(const struct sheet *sheet, struct plan *plan)
{
	struct band band = { 0 };

	find_runs(sheet, &band);
	for (uint32_t first = 0, count = sheet->graph->count; first < count; first += VECTOR_TILE) {
		prefetch_band(sheet, plan, &band, first + VECTOR_TILE);
		transpose(sheet, &band, first, false);
		for (uint32_t v = first; v < MIN(first + VECTOR_TILE, count); v++)
			write_row(sheet, &band, plan, v);
	}
}
