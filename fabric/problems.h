/*
 * The one list of what is wrong now. `status`, `health`, `why`, `path`, the report, the events and
 * the metrics all speak from it. A problem is logged once when it appears and once when it is
 * cleared, however often it is raised in between. Only the event loop's thread may use a list.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/problem_kinds.h"

/*
 * The list keeps every problem, but only this many of one kind are logged and shown in status;
 * status counts the rest. The list needs no limit of its own, because each subject is a part of the
 * fabric or of the configuration, and those are limited.
 */
enum { PROBLEMS_LISTED_PER_KIND = 1024 };

/* A node or one of its ports. It goes by GUID, since the node need not be in the fabric. */
struct problem_end {
	uint64_t guid; /* The node's GUID; 0 if there is no such end. */
	const char *name; /* As node_name() gives it. */
	uint8_t port; /* 0 for the whole node. */
};

/* Where a problem is: a node or a port, and the other end of that port's cable. */
struct problem_place {
	struct problem_end at, peer;
};

/* Starts zeroed, and owns the list and its names. The first place is the one to look at first. */
struct problem_places {
	struct problem_place *list;
	size_t count, capacity;
};

/* Copies the names. */
void problem_places_add(struct problem_places *places, struct problem_end at,
			struct problem_end peer);
/* Adds the port, with the other end of its cable or last cable. A node's port 0 is the node. */
void problem_places_add_port(struct problem_places *places, const struct fabric *fabric,
			     uint32_t port);
void problem_places_release(struct problem_places *places);

struct problem {
	const char *kind; /* A string constant, such as "duplicate-guid". */
	uint64_t subject; /* Tells problems of one kind apart: usually a GUID or a port index. */
	enum severity severity;
	int64_t since_us; /* The time of day at which it began. */
	char *message, *advice;
	struct problem_places places; /* Empty if it concerns the whole subnet or the daemon. */
	uint64_t serial; /* An older problem has a lower serial number. */
	bool is_logged;
	unsigned *references; /* Counts the copies that share the texts and the places. */
};

/* Makes a copy of the struct outlast the original. Each such copy must be released. */
void problem_share(struct problem *copy);
void problem_release(struct problem *problem);

struct problem_kind {
	const char *name;
	const struct advice *row;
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
	bool is_unlogged; /* The list is only for its owner to read, so nothing is logged. */
	/* The fabric that the subjects refer to. While it is NULL, no places are derived. */
	const struct fabric *fabric;
	/* Gives the start times. May be NULL. */
	int64_t (*time_of_day_us)(void *clock);
	void *clock;
	/*
	 * Called whenever it is logged that a problem has appeared, has become more severe, or is
	 * cleared. May be NULL.
	 */
	void (*observe)(void *observer, const struct problem *problem, bool raised);
	void *observer;
};

/* What a problem has other than by its kind's row. A member that is zero takes its default. */
struct problem_details {
	struct problem_places places; /* The problem takes them over. By default, the subject's. */
	enum severity severity;
	int64_t since_us; /* By default, when the problem was first raised. */
	const char *advice;
};

/* Adds a problem of the kind `name`. If the subject already has one, brings that up to date. */
__attribute__((format(printf, 5, 6))) void problems_raise_at(struct problems *problems,
							     const char *name, uint64_t subject,
							     struct problem_details details,
							     const char *format, ...);
#define problems_raise(problems, name, subject, ...) \
	problems_raise_at(problems, name, subject, (struct problem_details){ 0 }, __VA_ARGS__)
/* Does nothing if there is no such problem. */
void problems_clear(struct problems *problems, const char *name, uint64_t subject);
void problems_clear_kind(struct problems *problems, const char *name);
/* Clears the problems of that kind whose subjects are not keys of `subjects`. */
void problems_clear_except(struct problems *problems, const char *name,
			   const struct guid_map *subjects);

/* These two return NULL if there is none. Raising or clearing a problem invalidates the pointer. */
const struct problem *problems_find(const struct problems *problems, const char *name,
				    uint64_t subject);
struct problem_kind *problems_kind(const struct problems *problems, const char *name);

size_t problems_count_of(const struct problems *problems, const char *name);
void problems_release(struct problems *problems);
