/*
 * Finds out whether we have the M_Key that the fabric demands, without changing anything there. A
 * master gives its key to every port, so our own port shows whether that is a key that we lack. Our
 * port forgets its key at a reboot, so before we become master the neighbouring switch is asked
 * too.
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
	unsigned hidden; /* Answers of the port being checked that showed its M_Key as 0. */
	uint64_t sent_key;
	uint64_t next_check_us, answered_us;
};

/* Call it while our port is open. Returns when to call it again. */
uint64_t lockout_run(struct lockout *lockout);
/* Checks again at once: the keys have changed, or we are about to become master. */
void lockout_doubt(struct lockout *lockout);
/* Call it when our port has closed. */
void lockout_reset(struct lockout *lockout);
