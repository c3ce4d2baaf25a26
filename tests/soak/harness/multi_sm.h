/* Several managers in one world, and what must hold among them. */
#pragma once

#include "tests/soak/harness/testbed.h"

enum { MAX_SMS = 3 };

struct sm_instance {
	struct multi_sm *multi_sm;
	struct sm_harness *harness;
	struct sm_harness_tap tap;
	uint64_t frozen_ns; /* Since when; 0 unless it was a master that knew of others. */
	bool owes_poll, has_polled; /* Since a stall. */
	uint64_t writes; /* Sets sent, but for SMInfo. */
};

struct multi_sm {
	struct testbed *testbed;
	struct sm_instance sms[MAX_SMS];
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
struct multi_sm *multi_sm_create(struct testbed *testbed);
void multi_sm_destroy(struct multi_sm *multi_sm);
/* Takes `config` over. The member starts stopped. */
struct sm_instance *multi_sm_add(struct multi_sm *multi_sm, uint32_t port, struct config *config);

const struct sweep_status *instance_status(const struct sm_instance *sm);
bool instance_is_master(const struct sm_instance *sm);
/* It runs, and has a device and a link. */
bool instance_is_live(const struct sm_instance *sm);
void instance_start(struct sm_instance *sm);
void instance_yield(struct sm_instance *sm, bool yielding);
void instance_freeze(struct sm_instance *sm, bool frozen);
/* Lets a random time pass: a tenth of a millisecond, doubled up to so many times. */
void multi_sm_pause(struct multi_sm *multi_sm, unsigned doublings);
/* Cuts every cable between two random sets of switches, or else mends all. */
void multi_sm_split_or_heal(struct multi_sm *multi_sm);
void multi_sm_mend_cables(struct multi_sm *multi_sm);
/* Whether cables join the two ports. */
bool multi_sm_connects(const struct multi_sm *multi_sm, uint32_t a, uint32_t b);
/* Of the live members that are cabled to `port`, but for `except`, the one that should lead. */
struct sm_instance *multi_sm_expected_master(struct multi_sm *multi_sm, uint32_t port,
					     const struct sm_instance *except);

/*
 * Every part of the fabric with a live manager has one master, the right one, and passes
 * testbed_check(); the others stand by. So far no LID has changed without a collision, and no
 * master has written after a stall without asking its peers. Returns 0, or -EINVAL and the fault.
 */
int multi_sm_check(struct multi_sm *multi_sm, struct error *err);
/* Runs until multi_sm_check() passes, and returns what that last said. */
int multi_sm_converge(struct multi_sm *multi_sm, struct error *err);
