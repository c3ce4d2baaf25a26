#include "routing/lids/lid_space.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

enum { HIGHEST_LMC = 7 };

void lid_space_init(struct lid_space *space, const struct fabric *fabric, size_t most_tenants)
{
	*space = (struct lid_space){
		.fabric = fabric,
		/* The manager needs a LID even beside a switch that has no table. */
		.max_lid = MAX(fabric_max_lid(fabric), 1),
		.tenants = xcalloc(most_tenants, sizeof(*space->tenants)),
		.tenant_by_port = xcalloc(fabric->port_count, sizeof(*space->tenant_by_port)),
		.holders = xcalloc(MAX_UNICAST_LID + 1, sizeof(*space->holders)),
	};
}

void lid_space_release(struct lid_space *space)
{
	free(space->tenants);
	free(space->tenant_by_port);
	free(space->holders);
}

struct tenant *lid_space_add(struct lid_space *space, const struct tenant *tenant)
{
	struct tenant *added = &space->tenants[space->tenant_count++];

	*added = *tenant;
	if (tenant->port != NO_INDEX)
		space->tenant_by_port[tenant->port] = space->tenant_count;
	return added;
}

struct tenant *lid_space_tenant(const struct lid_space *space, uint32_t port)
{
	if (port == NO_INDEX || !space->tenant_by_port[port])
		return NULL;
	return &space->tenants[space->tenant_by_port[port] - 1];
}

static bool is_valid(const struct lid_space *space, uint32_t lid, unsigned lmc)
{
	return lmc <= HIGHEST_LMC && lid && lid <= space->max_lid && lid % (1U << lmc) == 0 &&
	       lid + (1U << lmc) - 1 <= space->max_lid;
}

static void vacate(struct lid_space *space, struct tenant *tenant)
{
	for (uint32_t i = 0; tenant->lid && i < 1U << tenant->lmc; i++)
		space->holders[tenant->lid + i] = NULL;
	tenant->lid = 0;
}

void lid_space_seize(struct lid_space *space, struct tenant *tenant, uint32_t lid)
{
	assert(is_valid(space, lid, tenant->lmc));
	vacate(space, tenant);
	for (uint32_t i = lid; i < lid + (1U << tenant->lmc); i++) {
		if (space->holders[i])
			vacate(space, space->holders[i]);
		space->holders[i] = tenant;
	}
	tenant->lid = lid;
}

bool lid_space_claim(struct lid_space *space, struct tenant *tenant, uint32_t lid)
{
	if (!is_valid(space, lid, tenant->lmc))
		return false;
	for (uint32_t i = lid; i < lid + (1U << tenant->lmc); i++)
		if (space->holders[i] && space->holders[i] != tenant)
			return false;
	lid_space_seize(space, tenant, lid);
	return true;
}
