/*
 * Sends one Set for an administrator: disables, enables or resets a port, or switches an LED. The
 * Set goes through the sweep's window, so it has the sweep's directed routes and M_Keys. Discovery
 * then finds its effect on the link like any other change.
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
	bool was_sent; /* The Set was sent, so it may have worked even if no answer came. */
	enum smp_outcome outcome;
	const char *failure; /* A static text; NULL if the Set was answered. */
};

/* Starts zeroed, but for `survey`. */
struct admin_set_runner {
	struct survey *survey;
	bool busy;
	struct admin_set admin_set;
	struct admin_set *asker; /* Receives the result; NULL after admin_set_abandon(). */
	struct port_info info; /* As read just before the Set. */
};

/* The runner must not be busy. Borrows `admin_set` until it is done or abandoned. */
void admin_set_start(struct admin_set_runner *runner, struct admin_set *admin_set);
/* Stops borrowing `admin_set`, if it is under way. The Set itself is not cancelled. */
void admin_set_abandon(struct admin_set_runner *runner, const struct admin_set *admin_set);
