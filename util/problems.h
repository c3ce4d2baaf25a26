/*
 * What is wrong right now, for `weftctl status`. A problem is logged when it appears and when it
 * goes, however often it is raised in between. Only the loop's thread uses a list.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Further problems are not listed until some have gone. */
enum { PROBLEMS_MAX = 4096 };

struct problem {
	const char *kind; /* A string constant, such as "duplicate-guid". */
	uint64_t subject; /* Tells problems of one kind apart: usually a GUID or a port index. */
	char *message;
};

/* Starts zeroed. Oldest first. */
struct problems {
	struct problem *list;
	size_t count, capacity;
	/* Told when a problem appears and when it goes; may be NULL. */
	void (*observe)(void *observer, const struct problem *problem, bool raised);
	void *observer;
};

/* Adds a problem, or rewords it. */
__attribute__((format(printf, 4, 5))) void problems_raise(struct problems *problems,
							  const char *kind, uint64_t subject,
							  const char *format, ...);
/* Does nothing if there is no such problem. */
void problems_clear(struct problems *problems, const char *kind, uint64_t subject);
void problems_clear_kind(struct problems *problems, const char *kind);
void problems_release(struct problems *problems);
