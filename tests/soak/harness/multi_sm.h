/*
 * Two or three SMs in one testbed, and the checks of their election, their writes and their LIDs.
 */
#pragma once

#include "tests/soak/harness/testbed.h"

enum { MAX_SMS = 3 };

struct sm_instance {
	struct multi_sm *multi_sm;
	struct sm_harness *harness;
	struct sm_harness_tap tap;
	uint64_t frozen_ns; /* When a master with known peers was stalled; otherwise 0. */
	/* After a long stall, a master must poll its peers before it writes. */
	bool owes_poll, has_polled;
	uint64_t writes; /* The Sets that this SM has sent, other than SMInfo. */
};

struct multi_sm {
	struct testbed *testbed;
	struct sm_instance sms[MAX_SMS];
	size_t count;

	struct sim_observer observer;
	uint16_t *lids; /* By port: the LID after its last Set(PortInfo). */
	bool *in_use; /* By port: traffic may have gone to that LID. */
	uint32_t *holders; /* By LID: 1 + the only port that has ever had it, or SHARED. */
	unsigned moved_lids;
	bool has_fault;
	struct error fault; /* The first failed check. */
};

/* Borrows `testbed`, which has not run yet. Its SM is stopped, and becomes the first instance. */
struct multi_sm *multi_sm_create(struct testbed *testbed);
void multi_sm_destroy(struct multi_sm *multi_sm);
/* Adds an SM, not yet started. Takes ownership of `config`. */
struct sm_instance *multi_sm_add(struct multi_sm *multi_sm, uint32_t port, struct config *config);

const struct sweep_status *instance_status(const struct sm_instance *sm);
bool instance_is_master(const struct sm_instance *sm);
/* Whether the SM is running, is not stalled, and has a device and a cable. */
bool instance_is_live(const struct sm_instance *sm);
void instance_start(struct sm_instance *sm);
void instance_yield(struct sm_instance *sm, bool yielding);
void instance_freeze(struct sm_instance *sm, bool frozen);
/* Runs for a random time: 0.1 ms, doubled up to `doublings` times. */
void multi_sm_pause(struct multi_sm *multi_sm, unsigned doublings);
/* Either cuts all cables between two random sets of switches, or puts every cable back. */
void multi_sm_split_or_heal(struct multi_sm *multi_sm);
void multi_sm_mend_cables(struct multi_sm *multi_sm);
/* Whether cables join the two ports. */
bool multi_sm_connects(const struct multi_sm *multi_sm, uint32_t a, uint32_t b);
/* Returns the SM that should win among the live SMs cabled to `port`, leaving out `except`. */
struct sm_instance *multi_sm_expected_master(struct multi_sm *multi_sm, uint32_t port,
					     const struct sm_instance *except);

/*
 * Checks that every part of the fabric with a live SM has the right master and passes
 * testbed_check(), and that the other SMs are standbys. Also checks that no LID has changed without
 * a collision, and that no master has written after a stall without polling its peers. Returns 0,
 * or -EINVAL with the failure in `err`.
 */
int multi_sm_check(struct multi_sm *multi_sm, struct error *err);
/* Runs until multi_sm_check() passes or time runs out, and returns its last result. */
int multi_sm_converge(struct multi_sm *multi_sm, struct error *err);
