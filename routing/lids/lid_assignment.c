#include "routing/lids/lid_assignment.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "routing/lids/absent_hosts.h"
#include "routing/lids/lid_layout.h"
#include "routing/lids/lid_space.h"
#include "util/alloc.h"
#include "util/rng.h"

/* Why an endpoint claims a LID, the strongest reason first; see lids_assign(). */
enum strength {
	IN_SERVICE,
	ACTIVE_AND_LEASED,
	ACTIVE,
	GIVEN,
	LEASED,
	ABSENT,
	FOUND,
};

struct claim {
	struct claimant *claimant;
	uint32_t lid;
	enum strength strength;
};

struct claims {
	struct claim *list;
	size_t count, capacity;
};

/* A switch counts as Active if any of its ports is, since a base port 0 has no link state. */
static bool is_active(const struct fabric *fabric, uint32_t endpoint)
{
	uint32_t port = fabric_port_behind(fabric, endpoint);
	const struct node *node = fabric_node_of(fabric, port);
	unsigned last = node->type == NODE_SWITCH ? node->port_count : 0;

	for (unsigned i = 0; i <= last; i++)
		if (fabric->ports[port + i].state == PORT_ACTIVE)
			return true;
	return false;
}

static unsigned lmc_for(const struct lid_space *space, uint32_t endpoint, unsigned lmc)
{
	bool block_fits = (2U << lmc) - 1 <= space->max_lid;

	if (fabric_is_switch_port(space->fabric, fabric_port_behind(space->fabric, endpoint)))
		return 0;
	return block_fits || endpoint != fabric_own_endpoint(space->fabric) ? lmc : 0;
}

/* The manager's port needs a LID even while it has no cable. */
static bool wants_lid(const struct fabric *fabric, uint32_t endpoint)
{
	return endpoint == fabric_own_endpoint(fabric) || fabric_is_live_endpoint(fabric, endpoint);
}

static void add_endpoints(struct lid_space *space, unsigned lmc)
{
	const struct fabric *fabric = space->fabric;

	for (uint32_t i = 0; i < fabric->endpoint_count; i++) {
		const struct endpoint *endpoint = &fabric->endpoints[i];
		bool live = wants_lid(fabric, i);

		if (!live && !endpoint->lid)
			continue;

		struct claimant claimant = {
			.guid = endpoint->guid,
			.endpoint = i,
			.lmc = live ? lmc_for(space, i, lmc) : endpoint->lmc,
			.live = live,
			.is_switch = fabric_is_switch_port(fabric, endpoint->port),
			.in_guid2lid = endpoint->guid &&
				       fabric_endpoint_by_guid(fabric, endpoint->guid) == i,
		};

		lid_space_add(space, &claimant);
	}
}

static void add_leases(struct lid_space *space, const struct guid2lid *guid2lid)
{
	uint64_t last_left = 0;

	for (size_t i = 0; i < guid2lid->count; i++) {
		const struct lid_lease *lease = &guid2lid->leases[i];
		uint32_t endpoint = fabric_endpoint_by_guid(space->fabric, lease->port_guid);
		struct claimant *claimant = lid_space_claimant(space, endpoint);

		if (!claimant || !claimant->in_guid2lid) {
			struct claimant unseen = {
				.guid = lease->port_guid,
				.endpoint = NO_INDEX,
				.lmc = lease->lmc,
				.in_guid2lid = true,
			};

			claimant = lid_space_add(space, &unseen);
		}
		claimant->leased_lid = lease->lid;
		claimant->left = claimant->live ? 0 : lease->left;
		last_left = MAX(last_left, lease->left);
	}
	for (uint32_t i = 0; i < space->claimant_count; i++)
		if (!space->claimants[i].live && !space->claimants[i].left)
			space->claimants[i].left = last_left + (last_left < UINT64_MAX);
}

static void add_claim(struct claims *claims, struct claimant *claimant, uint32_t lid,
		      enum strength strength)
{
	if (!lid)
		return;
	GROW(claims->list, claims->capacity, claims->count + 1);
	claims->list[claims->count++] = (struct claim){ claimant, lid, strength };
}

static void add_live_claims(struct lid_space *space, struct claims *claims,
			    struct claimant *claimant)
{
	const struct endpoint *endpoint = &space->fabric->endpoints[claimant->endpoint];
	enum strength found = FOUND;

	if (is_active(space->fabric, claimant->endpoint)) {
		found = endpoint->found_lid == endpoint->lid	      ? IN_SERVICE
			: endpoint->found_lid == claimant->leased_lid ? ACTIVE_AND_LEASED
								      : ACTIVE;
	}
	/* The usual case. These LIDs did not overlap last time, so they need no sorting. */
	if (found == IN_SERVICE && endpoint->lmc == claimant->lmc &&
	    lid_space_claim(space, claimant, endpoint->lid))
		return;
	add_claim(claims, claimant, endpoint->found_lid, found);
	add_claim(claims, claimant, endpoint->lid, GIVEN);
	add_claim(claims, claimant, claimant->leased_lid, LEASED);
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	if (a->strength != b->strength)
		return (int)a->strength - (int)b->strength;
	if (a->claimant->guid != b->claimant->guid)
		return a->claimant->guid < b->claimant->guid ? -1 : 1;
	return (a->claimant > b->claimant) - (a->claimant < b->claimant);
}

static void list_claims(struct lid_space *space, struct claims *claims)
{
	for (uint32_t i = 0; i < space->claimant_count; i++) {
		struct claimant *claimant = &space->claimants[i];

		if (claimant->live)
			add_live_claims(space, claims, claimant);
		else if (claimant->endpoint == NO_INDEX)
			add_claim(claims, claimant, claimant->leased_lid, ABSENT);
		else if (claimant->in_guid2lid)
			add_claim(claims, claimant,
				  space->fabric->endpoints[claimant->endpoint].lid, ABSENT);
	}
}

static void settle_claims(struct lid_space *space)
{
	struct claims claims = { 0 };

	list_claims(space, &claims);
	if (claims.count)
		qsort(claims.list, claims.count, sizeof(*claims.list), compare_claims);
	for (size_t i = 0; i < claims.count; i++) {
		struct claimant *claimant = claims.list[i].claimant;
		bool leaves_lease =
			claims.list[i].strength == FOUND &&
			claimant->lid != space->fabric->endpoints[claimant->endpoint].lid;

		if (!claimant->lid || leaves_lease)
			lid_space_claim(space, claimant, claims.list[i].lid);
	}
	free(claims.list);
}

static unsigned cost_of_evicting(const struct lid_space *space, uint32_t lid)
{
	const struct claimant *holder = space->holders[lid];

	if (!holder || !holder->live)
		return holder != NULL;

	bool in_use = space->fabric->endpoints[holder->endpoint].found_lid == holder->lid &&
		      is_active(space->fabric, holder->endpoint);

	return 2 + 2 * holder->is_switch + in_use;
}

/* The manager cannot work without a LID, so it evicts the holders whose loss hurts least. */
static void make_room(struct lid_space *space, struct claimant *own)
{
	uint32_t size = 1U << own->lmc, best = size;
	unsigned least_cost = UINT32_MAX;

	for (uint32_t lid = size; lid + size - 1 <= space->max_lid; lid += size) {
		unsigned cost = 0;

		for (uint32_t i = 0; i < size; i++)
			cost += cost_of_evicting(space, lid + i);
		if (cost < least_cost) {
			least_cost = cost;
			best = lid;
		}
	}
	lid_space_seize(space, own, best);
}

static uint32_t apply(const struct lid_space *space, struct fabric *fabric,
		      struct guid2lid *guid2lid)
{
	uint32_t unnumbered = 0;

	for (uint32_t i = 0; i < space->claimant_count; i++) {
		const struct claimant *claimant = &space->claimants[i];
		struct lid_lease lease = {
			.port_guid = claimant->guid,
			.left = claimant->left,
			.lid = claimant->lid,
			.lmc = claimant->lmc,
		};

		if (claimant->endpoint != NO_INDEX) {
			fabric->endpoints[claimant->endpoint].lid = claimant->lid;
			fabric->endpoints[claimant->endpoint].lmc =
				claimant->lid ? claimant->lmc : 0;
		}
		if (claimant->in_guid2lid && claimant->lid)
			guid2lid_set(guid2lid, &lease);
		else if (claimant->in_guid2lid)
			guid2lid_remove(guid2lid, claimant->guid);
		unnumbered += claimant->live && !claimant->lid;
	}
	return unnumbered;
}

static size_t count_claimants(const struct fabric *fabric, const struct guid2lid *guid2lid)
{
	size_t count = guid2lid->count;

	for (uint32_t i = 0; i < fabric->endpoint_count; i++)
		count += fabric->endpoints[i].lid || wants_lid(fabric, i);
	return count;
}

/*
 * A hash of each endpoint's LIDs, presence and switch port. `*are_held` says whether every endpoint
 * that needs a LID has one, and has reported that LID itself.
 */
static uint64_t digest_lids(const struct fabric *fabric, unsigned lmc, bool *are_held)
{
	uint64_t digest = (uint64_t)fabric_max_lid(fabric) << 8 | lmc;

	*are_held = true;
	for (uint32_t i = 0; i < fabric->endpoint_count; i++) {

		const struct endpoint *endpoint = &fabric->endpoints[i];
		bool live = wants_lid(fabric, i);

		if (!live && !endpoint->lid)
			continue;
		*are_held &= !live || (endpoint->lid && endpoint->lid == endpoint->found_lid);
		digest = rng_mix(digest ^ endpoint->guid) + fabric->ports[endpoint->port].last_peer;
		digest = rng_mix(digest ^ ((uint64_t)i << 32 | endpoint->lid << 8 |
					   endpoint->lmc << 1 | live));
	}
	return digest | 1;
}

static uint32_t assign(struct fabric *fabric, struct guid2lid *guid2lid, unsigned lmc)
{
	struct lid_space space;

	lid_space_init(&space, fabric, count_claimants(fabric, guid2lid));
	add_endpoints(&space, lmc);
	add_leases(&space, guid2lid);
	settle_claims(&space);
	lid_layout(&space, lmc);

	struct claimant *own = lid_space_claimant(&space, fabric_own_endpoint(fabric));

	if (own && !own->lid) {
		make_room(&space, own);
		lid_layout(&space, lmc);
	}

	uint32_t unnumbered = apply(&space, fabric, guid2lid);

	lid_space_release(&space);
	return unnumbered;
}

uint32_t lids_assign(struct fabric *fabric, struct guid2lid *guid2lid, unsigned lmc)
{
	uint32_t unnumbered = 0;
	bool are_held;

	assert(lmc <= 7);
	/* Most changes of cabling change no LID. Skip the work then, as a repair is waiting. */
	if (!guid2lid->agreed || guid2lid->agreed != digest_lids(fabric, lmc, &are_held) ||
	    !are_held) {
		unnumbered = assign(fabric, guid2lid, lmc);
		absent_hosts_note_places(fabric, guid2lid);
		guid2lid->agreed = digest_lids(fabric, lmc, &are_held);
	}
	absent_hosts_list(fabric, guid2lid);
	return unnumbered;
}
