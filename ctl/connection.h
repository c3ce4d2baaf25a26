/* Sends one request to a daemon's control socket, and reads the answer. */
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
	/*
	 * Called for each item, which it borrows. To end the request, it returns a negative errno
	 * with `err` filled in.
	 */
	int (*take)(void *arg, json_t *item, struct error *err);
	void *arg;
};

/*
 * As connection_ask(), for a command with no arguments whose answer ends in a list that may be too
 * long for memory. Each item goes to `taker` as it arrives, and the list in the result is empty.
 */
json_t *connection_stream(const char *socket_path, unsigned timeout_seconds, const char *command,
			  const struct item_taker *taker);

/* Returns true only if it is certain that nothing listens on the socket. It never blocks. */
bool connection_is_refused(const char *socket_path);
