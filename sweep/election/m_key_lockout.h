/*
 * Finds out whether our M_Keys open the fabric, without changing anything in it. A master gives its
 * key to every port, so our own shows when that is one which we lack. The switch next to us is
 * asked as well when it matters, since our own port forgets its key at a reboot.
 */
#pragma once

#include "sweep/survey.h"

/* Starts zeroed but for `survey`. */
struct lockout {
	struct survey *survey;
	bool is_locked_out;
	bool is_in_doubt; /* From lockout_doubt() until a check that began after it has a result. */

	/* The check that is under way. */
	bool checking, asks_neighbour, own_is_silent;
	unsigned hidden; /* Answers of the port at hand that have hidden its key. */
	uint64_t sent_key;
	uint64_t next_check_us, answered_us;
};

/* Call it while our port is open. Returns when to call it again. */
uint64_t lockout_run(struct lockout *lockout);
/* Checks again at once: the keys have changed, or we are about to become master. */
void lockout_doubt(struct lockout *lockout);
/* Our port has gone. */
void lockout_reset(struct lockout *lockout);
