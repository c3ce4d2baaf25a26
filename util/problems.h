/*
 * What is wrong right now, for `weftctl status`. A problem is logged when it appears and when it
 * goes, however often it is raised in between. Only the loop's thread uses a list.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/guid_map.h"

/*
 * Every problem is kept. But only so many of one kind are logged, and listed in status; the rest
 * are counted there. Subjects are parts of the fabric or the configuration, so those bound them.
 */
enum { PROBLEMS_LISTED_PER_KIND = 1024 };

struct problem {
	const char *kind; /* A string constant, such as "duplicate-guid". */
	uint64_t subject; /* Tells problems of one kind apart: usually a GUID or a port index. */
	char *message;
	uint64_t serial; /* Lower for an older one. */
	bool is_logged;
};

struct problem_kind {
	const char *name;
	size_t count, logged_count;
	struct guid_map by_subject; /* Into the list. */
};

/* Starts zeroed. */
struct problems {
	struct problem *list; /* In no order. */
	size_t count, capacity;
	struct problem_kind *kinds; /* All that were ever raised, sorted by name. */
	size_t kind_count, kind_capacity;
	uint64_t serial;
	/* Told of all that is logged; may be NULL. */
	void (*observe)(void *observer, const struct problem *problem, bool raised);
	void *observer;
};

/* Adds a problem of the kind `name`, or rewords it. */
__attribute__((format(printf, 4, 5))) void problems_raise(struct problems *problems,
							  const char *name, uint64_t subject,
							  const char *format, ...);
/* Does nothing if there is no such problem. */
void problems_clear(struct problems *problems, const char *name, uint64_t subject);
void problems_clear_kind(struct problems *problems, const char *name);
/* NULL if no such problem was ever raised. The pointer is good until the next one is. */
struct problem_kind *problems_kind(const struct problems *problems, const char *name);
size_t problems_count_of(const struct problems *problems, const char *name);
/* How many of a kind status has no room for. */
size_t problems_unlisted(const struct problem_kind *kind);
void problems_release(struct problems *problems);
