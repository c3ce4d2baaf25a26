/*
 * A working copy of up to 64 columns: a few LIDs' entries in all the LFTs, laid out by LID. Engines
 * route one LID at a time, but a plan is stored by switch. Copying many columns in one visit to
 * each row spares most cache misses.
 */
#pragma once

#include "fabric/plan.h"
#include "routing/graph.h"

enum { LFT_TRANSPOSE_WIDTH = 64 };

struct lft_transpose {
	const struct graph *graph;
	uint32_t width;
	uint32_t lids[LFT_TRANSPOSE_WIDTH]; /* The caller sets these and `width`. */
	uint8_t *ports;
	bool *owns; /* By vertex: its row is known not to be shared. */
};

void lft_transpose_init(struct lft_transpose *transposed, const struct graph *graph);
void lft_transpose_release(struct lft_transpose *transposed);

/*
 * The plan must have a row for each vertex, long enough for the LIDs. Always write to the same
 * plan, because `owns` describes its rows.
 */
void lft_transpose_read(struct lft_transpose *transposed, const struct plan *plan);
void lft_transpose_write(const struct lft_transpose *transposed, struct plan *plan);

/*
 * The distance between columns. It is an odd number of cache lines, so that different columns fall
 * into different sets of the CPU's cache.
 */
static inline size_t lft_transpose_stride(const struct lft_transpose *transposed)
{
	return (transposed->graph->count + 63) / 64 * 64 | 64;
}

/* The ports for lids[index], by vertex. */
static inline uint8_t *lft_transpose_column(const struct lft_transpose *transposed, uint32_t index)
{
	return transposed->ports + index * lft_transpose_stride(transposed);
}
