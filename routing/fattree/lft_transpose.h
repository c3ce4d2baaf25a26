/*
 * A few LIDs' entries in all tables, laid out by LID. Tables lie by switch, so fetching many
 * columns in one visit to each row spares most cache misses.
 */
#pragma once

#include "fabric/plan.h"
#include "routing/graph.h"

enum { SHEET_WIDTH = 64 };

struct sheet {
	const struct graph *graph;
	uint32_t width;
	uint32_t lids[SHEET_WIDTH]; /* The caller sets these and `width`. */
	uint8_t *ports;
	bool *owns; /* By vertex: its row is known not to be shared. */
};

void sheet_init(struct sheet *sheet, const struct graph *graph);
void sheet_release(struct sheet *sheet);

/* The plan has a row for each vertex, with room for the LIDs. A sheet writes to one plan only. */
void sheet_read(struct sheet *sheet, const struct plan *plan);
void sheet_write(const struct sheet *sheet, struct plan *plan);

/* An odd number of cache lines keeps the columns out of each other's cache sets. */
static inline size_t sheet_stride(const struct sheet *sheet)
{
	return (sheet->graph->count + 63) / 64 * 64 | 64;
}

/* The ports for lids[index], by vertex. */
static inline uint8_t *sheet_column(const struct sheet *sheet, uint32_t index)
{
	return sheet->ports + index * sheet_stride(sheet);
}
