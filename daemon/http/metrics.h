/* One scrape, in Prometheus's text format. It is made a piece at a time, as the client reads. */
#pragma once

#include <event2/buffer.h>

#include "daemon/manager/manager.h"

/* A piece ends with the line that takes it past this. */
enum { SCRAPE_PIECE_BYTES = 32 * 1024 };

struct scrape;

/* Borrows the manager, and holds its present view. The caller owns the result. */
struct scrape *scrape_create(struct manager *manager, bool with_ports);
/* Accepts NULL. */
void scrape_destroy(struct scrape *scrape);
/* Appends the next piece to the empty `out`. Returns true if it was the last, which may be empty.
 */
bool scrape_write_piece(struct scrape *scrape, struct evbuffer *out);
