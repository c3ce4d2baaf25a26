/*
 * Keeps the counters' totals across restarts. The loop copies them a slice at a time, and a thread
 * of its own writes them, since hosts wait for what the store's thread writes.
 */
#pragma once

#include "fabric/counter_book.h"
#include "fabric/fabric.h"
#include "util/problems.h"

struct counter_keeper;

/* Takes `path` over, borrows the rest, and reads the file. A damaged one is only logged. */
struct counter_keeper *counter_keeper_create(char *path, struct counter_book *book,
					     struct problems *problems);
/* Writes what has changed, and waits for that. Accepts NULL. */
void counter_keeper_destroy(struct counter_keeper *keeper, const struct fabric *fabric);
/* Gives new ports their stored totals, so call it before they are read. Returns when it is due. */
uint64_t counter_keeper_run(struct counter_keeper *keeper, const struct fabric *fabric,
			    uint64_t now_us);
/* Waits for the file, if it is being written. */
void counter_keeper_await(struct counter_keeper *keeper);
/* Totals were cleared, which is stored at once. With `all`, those of ports not yet seen go too. */
void counter_keeper_note_clearing(struct counter_keeper *keeper, bool all);
