#include "routing/lft_transpose.h"

#include <stdlib.h>

#include "routing/engine.h"
#include "util/alloc.h"
#include "util/simd.h"

/* Consecutive LIDs, which are copied together. */
struct run {
	uint32_t index, lid, length;
};

/* The entries of SIMD_TILE switches, laid out by switch as in a plan. */
struct band {
	uint8_t ports[SIMD_TILE][LFT_TRANSPOSE_WIDTH];
	struct run runs[LFT_TRANSPOSE_WIDTH];
	uint32_t run_count;
};

void lft_transpose_init(struct lft_transpose *transposed, const struct graph *graph)
{
	*transposed = (struct lft_transpose){ .graph = graph,
					      .owns = xcalloc(graph->count, sizeof(bool)) };
	transposed->ports = xcalloc(LFT_TRANSPOSE_WIDTH, lft_transpose_stride(transposed));
}

void lft_transpose_release(struct lft_transpose *transposed)
{
	free(transposed->ports);
	free(transposed->owns);
}

static void find_runs(const struct lft_transpose *transposed, struct band *band)
{
	for (uint32_t i = 0; i < transposed->width; i++) {
		if (i && transposed->lids[i] == transposed->lids[i - 1] + 1)
			band->runs[band->run_count - 1].length++;
		else
			band->runs[band->run_count++] = (struct run){ i, transposed->lids[i], 1 };
	}
}

static void transpose(const struct lft_transpose *transposed, struct band *band, uint32_t first,
		      bool to_columns)
{
	for (uint32_t i = 0; i < transposed->width; i += SIMD_TILE) {
		uint8_t *columns[SIMD_TILE], *rows[SIMD_TILE];

		for (uint32_t k = 0; k < SIMD_TILE; k++) {
			columns[k] = lft_transpose_column(transposed, i + k) + first;
			rows[k] = band->ports[k] + i;
		}
		simd_transpose((const uint8_t *const *)(to_columns ? rows : columns),
			       to_columns ? columns : rows);
	}
}

static uint8_t *row_at(const struct lft_transpose *transposed, const struct plan *plan, uint32_t v)
{
	return plan->lft[transposed->graph->vertices[v].sw]->port;
}

/* Each row lies in pages of its own, so the processor would not prefetch the next band itself. */
static void prefetch_band(const struct lft_transpose *transposed, const struct plan *plan,
			  const struct band *band, uint32_t first)
{
	for (uint32_t v = first; v < MIN(first + SIMD_TILE, transposed->graph->count); v++)
		for (const struct run *run = band->runs; run < band->runs + band->run_count; run++)
			__builtin_prefetch(row_at(transposed, plan, v) + run->lid + run->length -
					   1);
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

void lft_transpose_read(struct lft_transpose *transposed, const struct plan *plan)
{
	struct band band = { 0 };

	find_runs(transposed, &band);
	for (uint32_t first = 0, count = transposed->graph->count; first < count;
	     first += SIMD_TILE) {
		for (uint32_t v = first; v < MIN(first + SIMD_TILE, count); v++)
			read_row(&band, row_at(transposed, plan, v), band.ports[v - first]);
		transpose(transposed, &band, first, true);
	}
}

/* A shared row is copied only if it changes. */
static void write_row(const struct lft_transpose *transposed, const struct band *band,
		      struct plan *plan, uint32_t v)
{
	const uint8_t *ports = band->ports[v % SIMD_TILE];
	uint32_t sw = transposed->graph->vertices[v].sw;

	if (!transposed->owns[v] && plan->lft[sw]->references > 1) {
		uint8_t old[LFT_TRANSPOSE_WIDTH];

		read_row(band, plan->lft[sw]->port, old);
		if (!memcmp(old, ports, transposed->width))
			return;
		engine_own_row(plan, sw);
	}
	transposed->owns[v] = true;
	for (const struct run *run = band->runs; run < band->runs + band->run_count; run++)
		copy_run(plan->lft[sw]->port + run->lid, ports + run->index, run->length);
}

void lft_transpose_write(const struct lft_transpose *transposed, struct plan *plan)
{
	struct band band = { 0 };

	find_runs(transposed, &band);
	for (uint32_t first = 0, count = transposed->graph->count; first < count;
	     first += SIMD_TILE) {
		prefetch_band(transposed, plan, &band, first + SIMD_TILE);
		transpose(transposed, &band, first, false);
		for (uint32_t v = first; v < MIN(first + SIMD_TILE, count); v++)
			write_row(transposed, &band, plan, v);
	}
}
