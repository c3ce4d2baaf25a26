/* Finds the daemons that run on this host, by their sockets. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "util/error.h"

struct daemon_wish {
	const char *path; /* A socket, or a directory of them. */
	const char *port; /* DEVICE or DEVICE:NUMBER; NULL for any. */
	bool socket_overrules_port; /* If `path` is a socket, that daemon's port does not matter. */
};

struct daemon {
	char *socket;
	char *instance; /* The port that it is named after; NULL for a plain daemon. */
	json_t *status; /* NULL until it has been asked. */
};

/* In the natural order of their sockets' names. */
struct daemons {
	struct daemon *list;
	size_t count, capacity;
	unsigned timeout_seconds;
};

/*
 * Those that fit `wish`: at least one. A socket that a killed daemon has left counts for nothing,
 * and a daemon that is silent counts. Returns 0, or a negative errno with nothing to release.
 */
int daemons_find(struct daemons *daemons, const struct daemon_wish *wish, unsigned timeout_seconds,
		 struct error *err);
void daemons_release(struct daemons *daemons);
/* Asks at most once. Borrowed, and never NULL: without an answer, it has only "error". */
json_t *daemons_status(struct daemons *daemons, size_t index);
/* What --port knows it by, borrowed; NULL for a plain daemon that shows no port. */
const char *daemons_port(struct daemons *daemons, size_t index);
/* Adds to `err` the options that would choose each. */
void daemons_offer(struct daemons *daemons, struct error *err);
