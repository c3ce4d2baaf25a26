#include "fabric/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

static uint32_t lids_end(const struct fabric *fabric, uint32_t port)
{
	const struct endpoint *end = fabric_endpoint_of(fabric, port);

	return end->lid && fabric_is_live_end_port(fabric, port) ? end->lid + (1u << end->lmc) : 0;
}

struct view *view_create(struct fabric *fabric, struct plan *plan)
{
	struct view *view = xcalloc(1, sizeof(*view));

	view->references = 1;
	view->fabric = fabric;
	view->plan = plan_get(plan);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		view->lid_count = MAX(view->lid_count, lids_end(fabric, port));
	view->port_by_lid = xcalloc(view->lid_count, sizeof(*view->port_by_lid));
	memset(view->port_by_lid, 0xff, view->lid_count * sizeof(*view->port_by_lid));
	for (uint32_t port = 0; port < fabric->port_count; port++)
		for (uint32_t lid = fabric_lid_of(fabric, port); lid < lids_end(fabric, port);
		     lid++)
			view->port_by_lid[lid] = port;
	return view;
}

struct view *view_get(struct view *view)
{
	if (view)
		view->references++;
	return view;
}

void view_put(struct view *view)
{
	if (!view || --view->references)
		return;
	fabric_destroy(view->fabric);
	plan_put(view->plan);
	pkey_tables_put(view->pkey_tables);
	free(view->port_by_lid);
	free(view);
}
