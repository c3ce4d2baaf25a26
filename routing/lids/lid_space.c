#include "routing/lids/lid_space.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

enum { HIGHEST_LMC = 7 };

void lid_space_init(struct lid_space *space, const struct fabric *fabric, size_t most_claimants)
{
	*space = (struct lid_space){
		.fabric = fabric,
		/* The manager needs a LID even if a switch reports a LinearFDBCap of 0. */
		.max_lid = MAX(fabric_max_lid(fabric), 1),
		.claimants = xcalloc(most_claimants, sizeof(*space->claimants)),
		.claimant_by_endpoint =
			xcalloc(fabric->endpoint_count, sizeof(*space->claimant_by_endpoint)),
		.holders = xcalloc(MAX_UNICAST_LID + 1, sizeof(*space->holders)),
	};
}

void lid_space_release(struct lid_space *space)
{
	free(space->claimants);
	free(space->claimant_by_endpoint);
	free(space->holders);
}

struct claimant *lid_space_add(struct lid_space *space, const struct claimant *claimant)
{
	struct claimant *added = &space->claimants[space->claimant_count++];

	*added = *claimant;
	if (claimant->endpoint != NO_INDEX)
		space->claimant_by_endpoint[claimant->endpoint] = space->claimant_count;
	return added;
}

struct claimant *lid_space_claimant(const struct lid_space *space, uint32_t endpoint)
{
	if (endpoint == NO_INDEX || !space->claimant_by_endpoint[endpoint])
		return NULL;
	return &space->claimants[space->claimant_by_endpoint[endpoint] - 1];
}

static bool is_valid(const struct lid_space *space, uint32_t lid, unsigned lmc)
{
	return lmc <= HIGHEST_LMC && lid && lid <= space->max_lid && lid % (1U << lmc) == 0 &&
	       lid + (1U << lmc) - 1 <= space->max_lid;
}

static void vacate(struct lid_space *space, struct claimant *claimant)
{
	for (uint32_t i = 0; claimant->lid && i < 1U << claimant->lmc; i++)
		space->holders[claimant->lid + i] = NULL;
	claimant->lid = 0;
}

void lid_space_seize(struct lid_space *space, struct claimant *claimant, uint32_t lid)
{
	assert(is_valid(space, lid, claimant->lmc));
	vacate(space, claimant);
	for (uint32_t i = lid; i < lid + (1U << claimant->lmc); i++) {
		if (space->holders[i])
			vacate(space, space->holders[i]);
		space->holders[i] = claimant;
	}
	claimant->lid = lid;
}

bool lid_space_claim(struct lid_space *space, struct claimant *claimant, uint32_t lid)
{
	if (!is_valid(space, lid, claimant->lmc))
		return false;
	for (uint32_t i = lid; i < lid + (1U << claimant->lmc); i++)
		if (space->holders[i] && space->holders[i] != claimant)
			return false;
	lid_space_seize(space, claimant, lid);
	return true;
}
