/*
 * Saves the totals of the port counters, and restores them after a restart. The totals are copied
 * for writing in slices, so that a large fabric does not stall the loop.
 */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/fabric.h"
#include "fabric/problems.h"
#include "store/store.h"

struct counter_persist;

/* Borrows all arguments, and reads the file. A damaged file only causes a warning. */
struct counter_persist *counter_persist_create(struct store *store,
					       struct counter_totals *counter_totals,
					       struct sm_io *io, struct problems *problems);
/* Accepts NULL. */
void counter_persist_destroy(struct counter_persist *persist);
/*
 * Gives newly discovered ports their stored totals, so call it before their counters are polled.
 * Also saves the totals when that is due. Returns the time at which to call it again.
 */
uint64_t counter_persist_run(struct counter_persist *persist, const struct fabric *fabric,
			     uint64_t now_us);
/* For shutdown: starts writing the totals if they have changed. */
void counter_persist_flush(struct counter_persist *persist, const struct fabric *fabric);
/*
 * Call after totals have been cleared, to have that saved at once. With `all`, the stored totals of
 * ports that are not yet discovered are cleared too.
 */
void counter_persist_note_clearing(struct counter_persist *persist, bool all);
