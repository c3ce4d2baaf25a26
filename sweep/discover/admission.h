/*
 * Which of the nodes and links that discovery has found a round plans for. A round never waits for
 * discovery: it begins with what has been read completely, and leaves the rest to a later one.
 *
 * A switch is first only read, since it may be another master's. Once an election has been won, it
 * is vetted: its PortStateChange is cleared, and its ports are looked at once more. Then it is
 * admitted. A link is admitted when both its ends have been read and their switches are admitted.
 */
#pragma once

#include "sweep/survey.h"

/* Starts zeroed but for `survey`. */
struct admission {
	struct survey *survey;
	struct {
		uint64_t since_us; /* When switches were first seen waiting in this stage; or 0. */
		uint64_t next_look_us;
		uint64_t progress_us; /* When the count of unread ports last fell, or something was
					 found. */
		uint32_t unread_ports;
		uint32_t most_read; /* Ports, since `since_us`. */
		uint64_t most_read_us;
		bool is_read; /* As of the last look. */
	} stages[SWITCH_ADMITTED];
};

enum stage_progress { STAGE_EMPTY, STAGE_WAITING, STAGE_READ };

/* Has the whole fabric read and admitted anew, and distrusts every table. */
void admission_restart(struct admission *admission);
/*
 * Whether the switches in that stage have been read. What is slow or silent and carries no traffic
 * is waited for only briefly. Lowers `*deadline` to when it is worth asking again.
 */
enum stage_progress admission_progress(struct admission *admission, enum switch_stage stage,
				       uint64_t *deadline);
/* Call it when an election has been won: vets the switches that have been read. */
void admission_vet(struct admission *admission);
/*
 * Settles what the round that begins now may write to. It admits switches and links only with
 * `grow`, or if the old ones are cut off without them. False if our own port has no admitted link.
 */
bool admission_begin_round(struct admission *admission, bool grow);
/* A copy of what is admitted, for the caller to own. */
struct fabric *admission_snapshot(const struct survey *survey);
