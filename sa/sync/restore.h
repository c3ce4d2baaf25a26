/*
 * Fills the SA's tables from rows: the store's after a restart, or a standby's copy after a
 * takeover.
 */
#pragma once

#include "fabric/journal.h"
#include "fabric/view.h"

struct master_tables;
struct sa;

/* From now on, every change to the tables is added to `journal`, which is borrowed. */
void sa_set_journal(struct sa *sa, struct journal *journal);
/* Adds all that the tables hold to the journal. */
void sa_write_all(struct sa *sa);
/*
 * Restores the stored rows for the view that was just published, before any host has registered
 * anything. Only the differences reach the journal. Returns false if hosts must be told to register
 * again, by ClientReregister.
 */
bool sa_restore(struct sa *sa, const struct journal *rows);
/* Replaces the tables by a standby's copy. Call it after the first view with a plan. */
void sa_inherit(struct sa *sa, const struct master_tables *copy);
