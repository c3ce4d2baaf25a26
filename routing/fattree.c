/*
 * Up-and-down routing over one order of all switches (order.h). The order makes it safe, the
 * legal shortest paths (paths.h) make it complete, and load (balance.h) picks among those.
 */
#include "routing/fattree.h"

#include <errno.h>
#include <stdlib.h>

#include "routing/history.h"
#include "routing/order.h"
#include "routing/spanning.h"
#include "routing/tables.h"
#include "util/alloc.h"

/* False, with nothing to release, if the switches are not connected. */
static bool build_ordered_graph(struct graph *graph, const struct fabric *fabric,
				struct history *history)
{
	uint32_t *switches = xcalloc(fabric->switch_count, sizeof(*switches));
	struct graph unordered;

	graph_init(&unordered, fabric, NULL);

	bool ranks_fit = history_ranks_fit(history, &unordered);
	bool connected = ranks_fit ? order_restore(&unordered, history->rank, switches)
				   : order_create(&unordered, history->rank, switches);

	graph_release(&unordered);
	if (connected) {
		graph_init(graph, fabric, switches);
		if (!ranks_fit)
			history_set_ranks(history, graph);
		history_record_links(history, graph);
	}
	free(switches);
	return connected;
}

static int fattree_route(const struct routing_job *job, struct error *err)
{
	struct history *history = history_continue(job->fabric, job->plan, job->previous);
	struct graph graph;

	if (!build_ordered_graph(&graph, job->fabric, history))
		return error_set(err, -EINVAL,
				 "the switches are not all connected by usable links");
	tables_fill(job, &graph, history);
	spanning_add_trees(job, &graph);
	graph_release(&graph);
	return 0;
}

const struct routing_engine fattree_engine = { .name = "fattree", .route = fattree_route };
