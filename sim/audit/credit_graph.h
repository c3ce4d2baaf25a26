/* Which buffers wait for which: a graph of channels, each one VL of the cable that leaves a port.
 */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"

enum { CREDIT_VLS = 16 };

/* Starts zeroed but for `fabric`. */
struct credit_graph {
	const struct fabric *fabric;
	uint32_t *row_of; /* By port and VL: an index into `rows`, plus 1. */
	struct credit_row *rows;
	uint16_t *waits; /* Of each row, by port number of the next switch: a set of VLs. */
	size_t row_count, row_capacity, wait_count, wait_capacity;
};

/* Packets that left port `from` on any of `vls` go on by `to`, at the next switch, on `to_vl`. */
void credit_graph_add(struct credit_graph *graph, uint32_t from, unsigned vls, uint32_t to,
		      unsigned to_vl);
/* Returns 0, or -EINVAL with a cycle spelled out in `err`. Only once for a graph. */
int credit_graph_check(struct credit_graph *graph, struct error *err);
void credit_graph_release(struct credit_graph *graph);
