/*
 * A full sweep reads the whole fabric again, tables included, to find what has changed behind our
 * back. It takes a few switches at a time, beside the rounds and without doubting anything
 * beforehand, so no repair waits for it. What it finds to differ, the next round mends.
 */
#pragma once

#include "sweep/planner.h"
#include "util/error.h"

enum { FULL_SWEEP_SWITCHES = 16 };

struct switch_check {
	struct full_sweep *sweep;
	uint32_t sw; /* NO_INDEX while it is free. */
	uint32_t table_epoch; /* The switch's count as the check began. */
	unsigned table, in_flight;
	uint32_t cursor;
};

/* Starts zeroed but for `planner`. */
struct full_sweep {
	struct planner *planner;
	uint64_t asked, begun, done; /* Counts of requests. */
	enum { FULL_IDLE, FULL_READING, FULL_READ, FULL_MENDING } stage;
	unsigned pass; /* Later ones read only the blocks that were written meanwhile. */
	uint32_t next_switch;
	struct switch_check checks[FULL_SWEEP_SWITCHES];
	struct finding *findings; /* What differed, as it was found. */
	size_t finding_count, finding_capacity;

	/* What the last one read, before anything was mended; or NULL, for the reason given. */
	struct view *readback;
	struct error failure;
};

void full_sweep_release(struct full_sweep *sweep);
/* Call it while we are master and nothing is broken. */
void full_sweep_run(struct full_sweep *sweep);
void full_sweep_note_round_begun(struct full_sweep *sweep);
/* Call it when a round has run to its end, with no repair to follow. */
void full_sweep_note_round_ended(struct full_sweep *sweep);
/* Ends all that were asked for, with no tables read back. */
void full_sweep_fail(struct full_sweep *sweep, const char *reason);
