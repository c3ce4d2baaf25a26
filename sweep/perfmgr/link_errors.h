/* Judges from the error counters, after each reading of all ports, which links are going bad. */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/drains.h"
#include "fabric/problems.h"

#define LINK_ERRORS "link-errors"
#define SWITCH_ERRORS "switch-errors"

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
	uint64_t began_us; /* The errors were counted after this time; 0 for a former master's. */
	const char *counts; /* Such as "; in 60 s, leaf3:19 counted 40 receive errors". */
};

/* What a master hands on about a link with errors. */
struct former_errors {
	uint32_t port;
	int64_t since_us; /* The time of day. */
	bool loses_packets;
};

/* Starts zeroed, but for `drains`, `hear` and `listener`, which may be set. */
struct link_errors {
	struct link_watch *ports;
	size_t capacity;
	unsigned listed;
	const struct drains *drains; /* Errors on these cables and switches are only a notice. */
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
/*
 * Raises the problem of a link that had errors under the previous master. It ends as any other,
 * once the readings after the first have been calm.
 */
void link_errors_resume(struct link_errors *errors, const struct fabric *fabric,
			struct problems *problems, struct former_errors former);
/*
 * Brings the severities up to date with the drains, and raises SWITCH_ERRORS where many of the
 * links share a switch. Call it when the drains have changed, and after link_errors_resume().
 */
void link_errors_review(struct link_errors *errors, const struct fabric *fabric,
			struct problems *problems);
/* For an audit's single reading, which has no rates: reports the links with high error counts. */
void link_errors_judge_totals(const struct fabric *fabric, const struct counter_totals *totals,
			      struct problems *problems);
/*
 * Clears all these problems, and forgets the readings. Pass NULL if `problems` is being destroyed
 * too.
 */
void link_errors_release(struct link_errors *errors, struct problems *problems);
