/*
 * Automatic isolation. The master drains a cable between switches that loses packets, keeps
 * flapping, or is far slower than a cable beside it, as long as daemon/isolation/isolation_limits.h
 * allows that. It undrains the cable once that has been replaced. doc/isolation.md has the rules.
 *
 * An isolation is a drain in the record, with a cause. So it is stored and shared as drains are,
 * its routes are worked out in the background, and routes use the cable again where they have no
 * other way. Only the evidence against cables that are still in service is kept here.
 */
#pragma once

#include "daemon/cabling/cabling_watch.h"
#include "daemon/record/record_drains.h"
#include "sweep/perfmgr/link_errors.h"

#define ISOLATED_LINK "isolated-link"
#define BAD_LINK_IN_USE "bad-link-in-use"

struct isolation;

/* Borrows all three. */
struct isolation *isolation_create(struct record_drains *record_drains,
				   struct cabling_watch *cabling, struct problems *problems);
void isolation_destroy(struct isolation *isolation);
/* The observer is told of each cable that is isolated or returned to service. */
void isolation_set_observer(struct isolation *isolation, struct observer observer);
/* For struct link_errors. `listener` is the isolation. */
void isolation_hear_errors(void *listener, const struct link_verdict *verdict);
/*
 * Call after sweep_run() and cabling_watch_run(). Without `isolate_bad_links`, no further cable is
 * isolated. Returns the time at which to call it again.
 */
uint64_t isolation_run(struct isolation *isolation, const struct config *config);
