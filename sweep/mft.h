/*
 * Brings the switches' multicast forwarding tables to the groups' trees. Old branches are removed
 * and acknowledged before new ones are added, since a mix of two trees can copy packets for ever.
 */
#pragma once

#include "fabric/groups.h"
#include "fabric/plan.h"
#include "sweep/survey.h"

struct mft_writer {
	struct survey *survey;
	struct groups *groups;
	struct mft_state *switches; /* By switch index. */
	size_t capacity;
	uint32_t block_count; /* Enough for every slot that has had a group. */
	uint32_t blocks_wanted;
	struct plan *cover;
	bool grafting;
};

/* The writer starts zeroed but for `survey` and `groups`. */
void mft_release(struct mft_writer *writer);
/* Works out the trees of stale groups, or of all. `plan` was made for `fabric`. */
void mft_route(struct mft_writer *writer, const struct fabric *fabric, const struct plan *plan,
	       bool all);
/* Each queues its SMPs; the window's pending count says when they are done. */
void mft_prune(struct mft_writer *writer);
void mft_graft(struct mft_writer *writer);
/* After pruning: goes on, and returns true, if that found groups beyond ours. */
bool mft_prune_further(struct mft_writer *writer);
/* Call it once after each pruning, with the plan that was routed: whether grafting is safe. */
bool mft_is_pruned(struct mft_writer *writer, struct plan *plan);
/* The plan whose spanning trees cover all that the tables hold, or NULL if none is known to. */
const struct plan *mft_cover(const struct mft_writer *writer);
bool mft_recall(const struct mft_writer *writer, uint32_t sw, uint32_t modifier, uint8_t *data);
bool mft_is_current(const struct mft_writer *writer, uint32_t sw);
