/* HTTP for Prometheus: one GET on each connection, and few connections. */
#pragma once

#include <event2/event.h>

#include "daemon/manager/manager.h"

enum {
	METRICS_MAX_CLIENTS = 16,
	METRICS_MAX_SCRAPES = 4, /* Each may keep an old view alive. */
	METRICS_MAX_HEADER_BYTES = 8192,
	METRICS_REQUEST_PATIENCE_S = 10, /* From the connection to the end of its headers. */
	METRICS_SCRAPE_PATIENCE_S = 120, /* From there to the end of the answer. */
};

struct metrics_server;

/* Borrows both until metrics_server_destroy(), which accepts NULL. It starts with no socket. */
struct metrics_server *metrics_server_create(struct event_base *base, struct manager *manager);
void metrics_server_destroy(struct metrics_server *server);
/*
 * Listens on `address`, which listen_address_read() accepts, and nowhere else; "" is nowhere. A
 * subnet must not go unmanaged for want of a TCP port, so a failure is only a problem in the
 * manager's list, and the next call tries again.
 */
void metrics_server_listen(struct metrics_server *server, const char *address);
