#include "fabric/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

static uint32_t lids_end(const struct fabric *fabric, uint32_t index)
{
	const struct endpoint *endpoint = &fabric->endpoints[index];

	return endpoint->lid && fabric_is_live_endpoint(fabric, index)
		       ? endpoint->lid + (1u << endpoint->lmc)
		       : 0;
}

struct view *view_create(struct fabric *fabric, struct plan *plan)
{
	struct view *view = xcalloc(1, sizeof(*view));

	view->references = 1;
	view->fabric = fabric;
	view->plan = plan_get(plan);
	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++)
		view->lid_count = MAX(view->lid_count, lids_end(fabric, endpoint));
	view->endpoint_by_lid = xcalloc(view->lid_count, sizeof(*view->endpoint_by_lid));
	memset(view->endpoint_by_lid, 0xff, view->lid_count * sizeof(*view->endpoint_by_lid));
	for (uint32_t endpoint = 0; endpoint < fabric->endpoint_count; endpoint++)
		for (uint32_t lid = fabric->endpoints[endpoint].lid;
		     lid < lids_end(fabric, endpoint); lid++)
			view->endpoint_by_lid[lid] = endpoint;
	return view;
}

struct view *view_with_fabric(const struct view *view, struct fabric *fabric)
{
	struct view *copy = view_create(fabric, view->plan);

	if (view->held)
		copy->held = xcalloc(view->plan->switch_count, sizeof(*copy->held));
	for (uint32_t sw = 0; view->held && sw < view->plan->switch_count; sw++) {
		copy->held[sw] = view->held[sw];
		lft_get(copy->held[sw].row);
	}
	return copy;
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
	for (uint32_t sw = 0; view->held && sw < view->plan->switch_count; sw++)
		lft_put(view->held[sw].row);
	free(view->held);
	plan_put(view->plan);
	pkey_tables_put(view->pkey_tables);
	free(view->endpoint_by_lid);
	free(view);
}
