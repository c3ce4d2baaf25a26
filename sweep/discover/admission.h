/*
 * Decides which of the discovered nodes and links a round plans for. A round never waits for
 * discovery: it begins with what has been read completely, and leaves the rest to a later round.
 *
 * A switch that was just found is only read, since it may be another master's. Once we have won an
 * election it is writable: its PortStateChange is cleared, and its ports are checked once more.
 * Then it is admitted. A link is admitted when both its ends have been read and their switches are
 * admitted.
 */
#pragma once

#include "sweep/discover/read_progress.h"

/* Starts zeroed but for `survey`. */
struct admission {
	struct survey *survey;
	struct read_progress stages[SWITCH_ADMITTED];
};

/* Has the whole fabric read and admitted anew, and distrusts every table. */
void admission_restart(struct admission *admission);
/* As read_progress_check(). */
enum stage_progress admission_progress(struct admission *admission, enum switch_stage stage,
				       uint64_t *deadline);
/* Call it when an election has been won: makes the switches that have been read writable. */
void admission_allow_writes(struct admission *admission);
/*
 * Decides what the round that begins now may write to. New switches and links are admitted only
 * with `grow`, or if admitted switches are cut off without them. False if our own port has no
 * admitted link.
 */
bool admission_begin_round(struct admission *admission, bool grow);
/* A copy of what is admitted, for the caller to own. */
struct fabric *admission_snapshot(const struct survey *survey);
