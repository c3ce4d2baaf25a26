/* Several managers in one world, and what must hold among them. */
#pragma once

#include "tests/soak/harness/world.h"

enum { MAX_MEMBERS = 3 };

struct member {
	struct multi_sm *multi_sm;
	struct sm_harness *harness;
	struct sm_harness_tap tap;
	uint64_t frozen_ns; /* Since when; 0 unless it was a master that knew of others. */
	bool owes_poll, has_polled; /* Since a stall. */
	uint64_t writes; /* Sets sent, but for SMInfo. */
};

struct multi_sm {
	struct world *world;
	struct member members[MAX_MEMBERS];
	size_t count;

	struct sim_observer observer;
	uint16_t *lids; /* By port, as of its last Set. */
	bool *in_use; /* By port: traffic may have gone to that LID. */
	uint32_t *holders; /* By LID: the only port that has ever had it, plus one. */
	unsigned moved_lids;
	bool has_fault;
	struct error fault; /* The first. */
};

/* Borrows `world`, which has not run yet. Its manager is the first member, and is stopped. */
struct multi_sm *multi_sm_create(struct world *world);
void multi_sm_destroy(struct multi_sm *multi_sm);
/* Takes `config` over. The member starts stopped. */
struct member *multi_sm_add(struct multi_sm *multi_sm, uint32_t port, struct config *config);

const struct sweep_status *member_status(const struct member *member);
bool member_is_master(const struct member *member);
/* It runs, and has a device and a link. */
bool member_is_live(const struct member *member);
void member_start(struct member *member);
void member_yield(struct member *member, bool yielding);
void member_freeze(struct member *member, bool frozen);
/* Lets a random time pass: a tenth of a millisecond, doubled up to so many times. */
void multi_sm_pause(struct multi_sm *multi_sm, unsigned doublings);
/* Cuts every cable between two random sets of switches, or else mends all. */
void multi_sm_split_or_heal(struct multi_sm *multi_sm);
void multi_sm_mend_cables(struct multi_sm *multi_sm);
/* Whether cables join the two ports. */
bool multi_sm_connects(const struct multi_sm *multi_sm, uint32_t a, uint32_t b);
/* Of the live members that are cabled to `port`, but for `except`, the one that should lead. */
struct member *multi_sm_favourite(struct multi_sm *multi_sm, uint32_t port,
				  const struct member *except);

/*
 * Every part of the fabric with a live manager has one master, the right one, and passes
 * world_check(); the others stand by. So far no LID has changed without a collision, and no master
 * has written after a stall without asking its peers. Returns 0, or -EINVAL and the fault.
 */
int multi_sm_check(struct multi_sm *multi_sm, struct error *err);
/* Runs until multi_sm_check() passes, and returns what that last said. */
int multi_sm_converge(struct multi_sm *multi_sm, struct error *err);
