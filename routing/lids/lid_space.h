/* Who holds which LID, during one run of lids_assign(). */
#pragma once

#include "fabric/fabric.h"

/* A live end port, or one that has left and still has a claim. */
struct claimant {
	uint64_t guid;
	uint64_t left; /* As in a lease. */
	uint32_t endpoint; /* NO_INDEX if only the book knows it. */
	uint32_t lid; /* What it holds so far, or 0. */
	uint32_t leased_lid; /* What the book says, or 0. */
	uint8_t lmc;
	bool live, is_switch;
	bool in_guid2lid; /* It has a GUID of its own to file a lease under. */
};

struct lid_space {
	const struct fabric *fabric;
	uint32_t max_lid;
	struct claimant *claimants;
	uint32_t claimant_count;
	uint32_t *claimant_by_endpoint; /* One more than the index; 0 for none. */
	struct claimant **holders; /* By LID. */
};

/* The space has no claimants yet, and room for `most_claimants`. */
void lid_space_init(struct lid_space *space, const struct fabric *fabric, size_t most_claimants);
void lid_space_release(struct lid_space *space);
struct claimant *lid_space_add(struct lid_space *space, const struct claimant *claimant);
/* NULL if the port is no claimant, or is NO_INDEX. */
struct claimant *lid_space_claimant(const struct lid_space *space, uint32_t endpoint);

/* Moves the claimant to `lid` if that is valid for it and nobody else is in the way. */
bool lid_space_claim(struct lid_space *space, struct claimant *claimant, uint32_t lid);
/* Moves it to a valid `lid` in any case. Those in the way are left with none. */
void lid_space_seize(struct lid_space *space, struct claimant *claimant, uint32_t lid);
