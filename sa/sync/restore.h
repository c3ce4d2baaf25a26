/* The SA's tables, whole, to and from rows: the store's, or those that a standby has copied. */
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
 * Fills the tables, which no host has yet added to, for the view that was just published. The
 * journal gets only the difference. Returns false if hosts must be asked to register again.
 */
bool sa_restore(struct sa *sa, const struct journal *rows);
/* Replaces the tables by a standby's copy, after the first view with a plan. */
void sa_inherit(struct sa *sa, const struct master_tables *copy);
