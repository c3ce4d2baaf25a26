/* Judges from the error counters, after each reading of all ports, which links are going bad. */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/fabric.h"
#include "fabric/problems.h"

enum link_finding {
	LINK_SOUND_AGAIN, /* The link's problem has ended. */
	LINK_CALM, /* The problem lasts, but this reading adds nothing to it. */
	LINK_NO_LOSSES, /* It has errors, but none that shows a lost packet. */
	LINK_FEW_LOSSES,
	LINK_MANY_LOSSES,
};

/* What one reading has shown of a link that has the problem link-errors. Valid only in the call. */
struct link_verdict {
	const struct fabric *fabric;
	uint32_t port;
	enum link_finding finding;
	uint64_t began_us; /* The errors were counted after this time. */
	const char *counts; /* Such as "; in 60 s, leaf3:19 counted 40 receive errors". */
};

/* Starts zeroed, but for `hear` and `listener`, which may be set. */
struct link_errors {
	struct link_watch *ports;
	size_t capacity;
	unsigned listed;
	void (*hear)(void *listener, const struct link_verdict *verdict);
	void *listener;
};

/* Raises and clears the problem link-errors. `totals` must cover the fabric's ports. */
void link_errors_judge(struct link_errors *errors, const struct fabric *fabric,
		       const struct counter_totals *totals, struct problems *problems);
/*
 * Judges what has been read of one link since it was last judged. This may raise its problem, but
 * only link_errors_judge() clears one.
 */
void link_errors_judge_link(struct link_errors *errors, const struct fabric *fabric,
			    const struct counter_totals *totals, struct problems *problems,
			    uint32_t port);
/* For an audit's single reading, which has no rates: reports the links with high error counts. */
void link_errors_judge_totals(const struct fabric *fabric, const struct counter_totals *totals,
			      struct problems *problems);
/*
 * Clears all these problems, and forgets the readings. Pass NULL if `problems` is being destroyed
 * too.
 */
void link_errors_release(struct link_errors *errors, struct problems *problems);
