/*
 * The channel dependency graph, in which a cycle is a credit loop. A channel is one VL of the link
 * that leaves a port. A channel waits for another if packets on the first continue on the second.
 */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"

enum { CREDIT_VLS = 16 };

/* To initialise a graph, zero it and set `fabric`. */
struct credit_graph {
	const struct fabric *fabric;
	uint32_t *row_of; /* By port and VL: an index into `rows`, plus 1. */
	struct credit_row *rows;
	uint16_t *waits; /* For each row and each port of the next switch: the VLs waited for. */
	size_t row_count, row_capacity, wait_count, wait_capacity;
};

/* Notes that packets leaving `from` on any of `vls` leave the next switch by `to`, on `to_vl`. */
void credit_graph_add(struct credit_graph *graph, uint32_t from, unsigned vls, uint32_t to,
		      unsigned to_vl);
/* Returns 0, or -EINVAL with a cycle in `err`. The check consumes the graph's edges. */
int credit_graph_check(struct credit_graph *graph, struct error *err);
void credit_graph_release(struct credit_graph *graph);
