/*
 * The problems as they are shown: worst first, with each effect folded into its cause. A summary
 * shares the problems' texts, and stays valid when the list changes.
 */
#pragma once

#include "fabric/problems.h"

enum { PROBLEM_MAX_EFFECTS = 8 };

struct shown_problem {
	struct problem problem; /* It has the severity of its worst effect, if that is worse. */
	const struct advice *row; /* Its kind's row in the table of kinds. */
	/* The kinds of the problems that were folded into this one. */
	const char *effects[PROBLEM_MAX_EFFECTS];
	unsigned effect_count;
	bool is_unlisted; /* PROBLEMS_LISTED_PER_KIND problems of its kind stand before it. */
};

/* A problem names a node or a port, at either end of one of its places. */
struct mention {
	const struct shown_problem *shown;
	const struct problem_place *place;
	const struct problem_end *end, *other_end;
	uint32_t next;
};

struct problem_summary {
	struct shown_problem *list;
	size_t count;

	/* Filled in by problem_summary_index(). */
	struct guid_map first_mention;
	struct mention *mentions;
	size_t mention_count, mention_capacity;
};

struct problem_summary problem_summary_of(const struct problems *problems);
void problem_summary_release(struct problem_summary *summary);

/* Makes the summary ready for problem_summary_next(). */
void problem_summary_index(struct problem_summary *summary);
/*
 * Steps through the mentions of the node with that GUID, worst problem first. `after` is NULL to
 * get the first. Returns NULL after the last.
 */
const struct mention *problem_summary_next(const struct problem_summary *summary, uint64_t guid,
					   const struct mention *after);

#define MENTIONS_FOREACH(mention, summary, guid)                                          \
	for (const struct mention *(mention) = problem_summary_next(summary, guid, NULL); \
	     (mention); (mention) = problem_summary_next(summary, guid, mention))
