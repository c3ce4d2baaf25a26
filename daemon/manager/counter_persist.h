/* Keeps the counters' totals across restarts. The loop copies them a slice at a time. */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/fabric.h"
#include "store/store.h"
#include "util/problems.h"

struct counter_persist;

/* Borrows all four, and reads the file. A damaged one is only logged. */
struct counter_persist *counter_persist_create(struct store *store,
					       struct counter_totals *counter_totals,
					       struct sm_io *io, struct problems *problems);
/* Accepts NULL. */
void counter_persist_destroy(struct counter_persist *persist);
/* Gives new ports their stored totals, so call it before they are read. Returns when it is due. */
uint64_t counter_persist_run(struct counter_persist *persist, const struct fabric *fabric,
			     uint64_t now_us);
/* As autosave_flush(). */
void counter_persist_flush(struct counter_persist *persist, const struct fabric *fabric);
/* Totals were cleared, which is stored at once. With `all`, those of ports not yet seen go too. */
void counter_persist_note_clearing(struct counter_persist *persist, bool all);
