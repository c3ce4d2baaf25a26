/*
 * One Set that an administrator asks for. It goes through the sweep's window, so it has the sweep's
 * routes and M_Keys. What it does to a link is then discovered like any other change.
 */
#pragma once

#include "sweep/survey.h"

enum admin_set_kind {
	ADMIN_SET_DISABLE,
	ADMIN_SET_ENABLE,
	ADMIN_SET_RESET,
	ADMIN_SET_LED_ON,
	ADMIN_SET_LED_OFF
};

struct admin_set {
	enum admin_set_kind kind;
	uint32_t port; /* A switch's external port; for an LED, an end port. */

	bool is_done;
	bool was_sent; /* The Set has left. It may have worked though its answer was lost. */
	enum smp_outcome outcome;
	const char *failure; /* Static words; NULL if the Set was answered. */
};

/* Starts zeroed, but for `survey`. */
struct admin_set_runner {
	struct survey *survey;
	bool busy;
	struct admin_set admin_set;
	struct admin_set *asker; /* Gets the result; NULL once it has lost interest. */
	struct port_info info; /* As read just before the Set. */
};

/* The runner must not be busy. Borrows `errand` until it is done or abandoned. */
void admin_set_start(struct admin_set_runner *runner, struct admin_set *admin_set);
/* The Set goes on. Does nothing to an errand that is not under way. */
void admin_set_abandon(struct admin_set_runner *runner, const struct admin_set *admin_set);
