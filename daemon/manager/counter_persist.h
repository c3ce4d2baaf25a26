/* Keeps the counters' totals across restarts. The loop copies them a slice at a time. */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/fabric.h"
#include "store/store.h"
#include "util/problems.h"

struct counter_keeper;

/* Borrows all four, and reads the file. A damaged one is only logged. */
struct counter_keeper *counter_keeper_create(struct store *store, struct counter_book *book,
					     struct sm_io *io, struct problems *problems);
/* Accepts NULL. */
void counter_keeper_destroy(struct counter_keeper *keeper);
/* Gives new ports their stored totals, so call it before they are read. Returns when it is due. */
uint64_t counter_keeper_run(struct counter_keeper *keeper, const struct fabric *fabric,
			    uint64_t now_us);
/* As autosave_flush(). */
void counter_keeper_flush(struct counter_keeper *keeper, const struct fabric *fabric);
/* Totals were cleared, which is stored at once. With `all`, those of ports not yet seen go too. */
void counter_keeper_note_clearing(struct counter_keeper *keeper, bool all);
