/*
 * Brings the switches' linear forwarding tables to a plan. It remembers what each switch has
 * acknowledged, and writes only blocks that differ. Where it does not know what a switch in
 * service holds, it reads before it writes.
 */
#pragma once

#include "fabric/plan.h"
#include "sweep/survey.h"

struct lft_writer {
	struct survey *survey;
	struct lft_state *switches; /* By switch index. */
	size_t capacity;
	uint64_t blocks_written;
};

enum lft_step {
	/* Switches whose tables are unknown: their links wait for this. */
	LFT_UNKNOWN,
	/* The rest, once new links are Active and can take the routes that move to them. */
	LFT_KNOWN,
};

/* The writer starts zeroed but for `survey`. */
void lft_release(struct lft_writer *writer);
/* Queues one step's SMPs; the window's pending count says when they are done. */
void lft_write(struct lft_writer *writer, const struct plan *plan, enum lft_step step);
/* Whether the switch has acknowledged the whole of some verified table. */
bool lft_is_ready(const struct lft_writer *writer, uint32_t sw);
/* Whether it has acknowledged this plan's. */
bool lft_is_current(const struct lft_writer *writer, const struct plan *plan, uint32_t sw);
