/* Lets weftctl find the weftd processes on this host, by their control sockets. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "util/error.h"

struct daemon_filter {
	const char *path; /* A socket, or a directory of them. */
	const char *port; /* DEVICE or DEVICE:NUMBER; NULL for any. */
	bool socket_overrules_port; /* If true and `path` is a socket, `port` is ignored. */
};

struct daemon {
	char *socket;
	char *instance; /* The PORT of weftd@PORT.sock, or NULL for any other socket. */
	json_t *status; /* NULL until daemons_status() has asked for it. */
};

/* Sorted by socket name, with numbers in numeric order. */
struct daemons {
	struct daemon *list;
	size_t count, capacity;
	unsigned timeout_seconds;
};

/*
 * Lists the daemons that match `filter`. A socket left by a killed daemon is skipped, but a daemon
 * that does not answer is listed. Returns 0 if there is at least one. Otherwise returns a negative
 * errno, and there is nothing to release.
 */
int daemons_find(struct daemons *daemons, const struct daemon_filter *filter,
		 unsigned timeout_seconds, struct error *err);
void daemons_release(struct daemons *daemons);
/*
 * Returns the daemon's status, which is requested only the first time. The result is borrowed, and
 * never NULL: if the daemon did not answer, it is an error (see errors.h).
 */
json_t *daemons_status(struct daemons *daemons, size_t index);
/*
 * Returns the name by which --port selects the daemon, or NULL for a daemon that has no instance
 * name and reports no port. The string is borrowed.
 */
const char *daemons_port(struct daemons *daemons, size_t index);
/* Appends to `err` the option that would select each of the daemons. */
void daemons_append_choices(struct daemons *daemons, struct error *err);
