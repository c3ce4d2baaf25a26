/*
 * Renders the metrics in Prometheus's text format. A scrape is rendered in pieces as the client
 * reads, so that a large fabric does not stall the loop.
 */
#pragma once

#include <event2/buffer.h>

#include "daemon/manager/manager.h"

/* A piece ends after the line that makes it exceed this size. */
enum { SCRAPE_PIECE_BYTES = 32 * 1024 };

struct scrape;

/* Borrows the manager, and takes a reference to its current view. The caller owns the result. */
struct scrape *scrape_create(struct manager *manager, bool with_ports);
/* Accepts NULL. */
void scrape_destroy(struct scrape *scrape);
/*
 * Writes the next piece into `out`, which must be empty. Returns true for the last piece, which may
 * have no bytes.
 */
bool scrape_write_piece(struct scrape *scrape, struct evbuffer *out);
