/*
 * A full sweep reads the whole fabric again, tables included, to find changes that nothing
 * announced. It reads a few switches at a time, beside the rounds, and the known tables stay
 * trusted meanwhile, so no repair waits for it. The next round corrects what it finds to differ.
 */
#pragma once

#include "sweep/planner.h"
#include "util/error.h"

enum { FULL_SWEEP_SWITCHES = 16 };

struct switch_check {
	struct full_sweep *sweep;
	uint32_t sw; /* NO_INDEX while this slot is free. */
	uint32_t table_epoch; /* The switch's table_epoch when the check began. */
	unsigned table, in_flight;
	uint32_t cursor;
};

/* Starts zeroed but for `planner`. */
struct full_sweep {
	struct planner *planner;
	/* How many requests for a full sweep have been made, begun and finished. */
	uint64_t asked, begun, done;
	enum { FULL_IDLE, FULL_READING, FULL_READ, FULL_MENDING } stage;
	/* Passes after the first read only the LFT blocks that were written meanwhile. */
	unsigned pass;
	uint32_t next_switch;
	struct switch_check checks[FULL_SWEEP_SWITCHES];
	struct finding *findings; /* The blocks that differed, with the contents that were read. */
	size_t finding_count, finding_capacity;

	/*
	 * The tables as the last full sweep read them, before any correction. If NULL, `failure`
	 * says why.
	 */
	struct view *readback;
	struct error failure;
};

void full_sweep_release(struct full_sweep *sweep);
/* Call it while we are master and nothing is broken. */
void full_sweep_run(struct full_sweep *sweep);
void full_sweep_note_round_begun(struct full_sweep *sweep);
/* Call it when a round has run to its end, with no repair to follow. */
void full_sweep_note_round_ended(struct full_sweep *sweep);
/* Ends every full sweep that was asked for, as a failure. */
void full_sweep_fail(struct full_sweep *sweep, const char *reason);
