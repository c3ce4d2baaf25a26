/*
 * The HTTP server that Prometheus scrapes. It serves one GET on each connection, and limits the
 * number of connections.
 */
#pragma once

#include <event2/event.h>

#include "daemon/manager/manager.h"

enum {
	METRICS_MAX_CLIENTS = 16,
	METRICS_MAX_SCRAPES = 4, /* Each scrape may keep an old view in memory. */
	METRICS_MAX_HEADER_BYTES = 8192,
	/* From accepting the connection to the end of the request's headers. */
	METRICS_REQUEST_PATIENCE_S = 10,
	/* From the end of the headers to the end of the response. */
	METRICS_SCRAPE_PATIENCE_S = 120,
};

struct metrics_server;

/*
 * Borrows both arguments until metrics_server_destroy(), which accepts NULL. The server does not
 * listen yet.
 */
struct metrics_server *metrics_server_create(struct event_base *base, struct manager *manager);
void metrics_server_destroy(struct metrics_server *server);
/*
 * Listens on `address` only, or stops listening if it is "". The address must be valid for
 * listen_address_read(). A busy TCP port must not leave the subnet without an SM, so a failure only
 * raises a problem, and the next call tries again.
 */
void metrics_server_listen(struct metrics_server *server, const char *address);
