/*
 * One Set that an administrator asks for. It goes through the sweep's window, so it has the sweep's
 * routes and M_Keys. What it does to a link is then discovered like any other change.
 */
#pragma once

#include "sweep/survey.h"

enum errand_kind { ERRAND_DISABLE, ERRAND_ENABLE, ERRAND_RESET, ERRAND_LED_ON, ERRAND_LED_OFF };

struct errand {
	enum errand_kind kind;
	uint32_t port; /* A switch's external port; for an LED, an end port. */

	bool is_done;
	bool was_sent; /* The Set has left. It may have worked though its answer was lost. */
	enum smp_outcome outcome;
	const char *failure; /* Static words; NULL if the Set was answered. */
};

/* Starts zeroed, but for `survey`. */
struct errand_runner {
	struct survey *survey;
	bool busy;
	struct errand errand;
	struct errand *asker; /* Gets the result; NULL once it has lost interest. */
	uint8_t info[SMP_DATA_SIZE];
};

/* The runner must not be busy. Borrows `errand` until it is done or abandoned. */
void errand_start(struct errand_runner *runner, struct errand *errand);
/* The Set goes on. Does nothing to an errand that is not under way. */
void errand_abandon(struct errand_runner *runner, const struct errand *errand);
