/* Which endpoint holds which LID, during one call of lids_assign(). */
#pragma once

#include "fabric/fabric.h"

/* A live endpoint, or an absent one that still has a claim to a LID. */
struct claimant {
	uint64_t guid;
	uint64_t left; /* As in struct lid_lease. */
	uint32_t endpoint; /* NO_INDEX if only guid2lid knows of it. */
	uint32_t lid; /* The base LID that it holds so far, or 0. */
	uint32_t leased_lid; /* Its LID in guid2lid, or 0. */
	uint8_t lmc;
	bool live, is_switch;
	bool in_guid2lid; /* Its GUID is known and unique, so it can have a lease. */
};

struct lid_space {
	const struct fabric *fabric;
	uint32_t max_lid;
	struct claimant *claimants;
	uint32_t claimant_count;
	uint32_t *claimant_by_endpoint; /* 1 + the claimant's index; 0 for none. */
	struct claimant **holders; /* By LID. */
};

/* The space has no claimants yet, and room for `most_claimants`. */
void lid_space_init(struct lid_space *space, const struct fabric *fabric, size_t most_claimants);
void lid_space_release(struct lid_space *space);
struct claimant *lid_space_add(struct lid_space *space, const struct claimant *claimant);
/* NULL if the endpoint is no claimant, or is NO_INDEX. */
struct claimant *lid_space_claimant(const struct lid_space *space, uint32_t endpoint);

/* Gives the claimant `lid` if that is valid for its LMC and no other claimant holds it. */
bool lid_space_claim(struct lid_space *space, struct claimant *claimant, uint32_t lid);
/* Gives the claimant a valid `lid` in any case. Those that held it are left without a LID. */
void lid_space_seize(struct lid_space *space, struct claimant *claimant, uint32_t lid);
