/*
 * The list of current problems, which `weftctl status` shows. A problem is logged once when it
 * appears and once when it is cleared, however often it is raised in between. Only the event loop's
 * thread may use a list.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/guid_map.h"

/*
 * The list keeps every problem, but only this many of one kind are logged and shown in status;
 * status counts the rest. The list needs no limit of its own, because each subject is a part of the
 * fabric or of the configuration, and those are limited.
 */
enum { PROBLEMS_LISTED_PER_KIND = 1024 };

struct problem {
	const char *kind; /* A string constant, such as "duplicate-guid". */
	uint64_t subject; /* Tells problems of one kind apart: usually a GUID or a port index. */
	char *message;
	uint64_t serial; /* An older problem has a lower serial number. */
	bool is_logged;
};

struct problem_kind {
	const char *name;
	size_t count, logged_count;
	struct guid_map by_subject; /* Maps a subject to its index in the list. */
};

/* Starts zeroed. */
struct problems {
	struct problem *list; /* In no order. */
	size_t count, capacity;
	struct problem_kind *kinds; /* Every kind ever raised, sorted by name. */
	size_t kind_count, kind_capacity;
	uint64_t serial;
	/* Called whenever the raising or clearing of a problem is logged. May be NULL. */
	void (*observe)(void *observer, const struct problem *problem, bool raised);
	void *observer;
};

/* Adds a problem of the kind `name`. If the subject already has one, replaces its message. */
__attribute__((format(printf, 4, 5))) void problems_raise(struct problems *problems,
							  const char *name, uint64_t subject,
							  const char *format, ...);
/* Does nothing if there is no such problem. */
void problems_clear(struct problems *problems, const char *name, uint64_t subject);
void problems_clear_kind(struct problems *problems, const char *name);
/*
 * Returns NULL if no problem of that kind was ever raised. The next problems_raise() invalidates
 * the pointer.
 */
struct problem_kind *problems_kind(const struct problems *problems, const char *name);
size_t problems_count_of(const struct problems *problems, const char *name);
/* Returns how many problems of this kind exceed PROBLEMS_LISTED_PER_KIND. */
size_t problems_unlisted(const struct problem_kind *kind);
void problems_release(struct problems *problems);
