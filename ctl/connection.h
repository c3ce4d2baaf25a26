/* One request on a daemon's socket, and its answer. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

#include "ctl/errors.h"

#define CONNECTION_ADVICE "Start it (systemctl start weftd), or name its socket with --socket"

/*
 * Sends a command with its named arguments, which may be NULL, and gives up after `timeout_seconds`
 * of silence. Returns a new object: the daemon's answer, or an error (see errors.h).
 */
json_t *connection_ask(const char *socket_path, unsigned timeout_seconds, const char *command,
		       const json_t *args);

struct item_taker {
	const char *list; /* The key of the answer's last field. */
	/* Borrows the item. A negative errno, with `err` filled in, ends the request. */
	int (*take)(void *arg, json_t *item, struct error *err);
	void *arg;
};

/*
 * The same for a command without arguments whose list of objects may be too long to hold. Each is
 * handed over as it arrives, and the result's list is empty.
 */
json_t *connection_stream(const char *socket_path, unsigned timeout_seconds, const char *command,
			  const struct item_taker *taker);

/* Whether it is certain that nothing listens there. Never waits. */
bool connection_is_refused(const char *socket_path);
