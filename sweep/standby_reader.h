/*
 * Runs a standby's readings (sweep/reading.h) for the commands that wait. There is one at a time.
 * It serves every request that was made before it began, so no answer is older than its question.
 * Readings are spaced, so that however many commands are given, they add little to the fabric's
 * load.
 */
#pragma once

#include "sweep/reading.h"

/* Starts zeroed but for `survey`, which is the standby's own. */
struct standby_reader {
	const struct survey *survey;
	struct reading_request *requests;
	struct fabric_reading *reading; /* NULL unless one is under way. */
	uint64_t began_us, next_us;
};

/* Borrows `request` until it is withdrawn. */
void standby_reader_add(struct standby_reader *reader, struct reading_request *request);
/* Also drops the request's reference to its reading. */
void standby_reader_withdraw(struct standby_reader *reader, struct reading_request *request);

void standby_reader_receive(struct standby_reader *reader, const struct mad_packet *packet);
/* Returns when to call it again. */
uint64_t standby_reader_run(struct standby_reader *reader);
/* Drops the reading that is under way. Its requests wait for the next. */
void standby_reader_interrupt(struct standby_reader *reader);
/* Drops the reading that is under way, and ends every request as a failure. */
void standby_reader_fail(struct standby_reader *reader, const char *reason);
