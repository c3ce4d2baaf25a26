/*
 * Writes the groups' trees into the switches' MFTs. Old branches are removed (pruned), and
 * acknowledged, before new ones are added (grafted), because a mix of two trees can form a loop
 * that copies packets for ever.
 */
#pragma once

#include "fabric/groups.h"
#include "fabric/plan.h"
#include "sweep/program/mft_inherited.h"

enum { MFT_PORT_WORDS = NODE_MAX_PORTS / 64 + 1 };

enum mft_step { MFT_READ, MFT_CLEAR, MFT_PRUNE, MFT_GRAFT };

struct mft_writer {
	struct survey *survey;
	struct mft_inherited *mft_inherited;
	struct groups *groups;
	struct mft_state *switches; /* By switch index. */
	size_t capacity;
	uint32_t block_count; /* Enough blocks for every MLID that has had a group. */
	uint32_t blocks_wanted;
	struct plan *cover;
	enum mft_step step;
	uint32_t only_block; /* The one block that the step is limited to, or NO_INDEX. */
	uint32_t swaps; /* Steps that mft_swap() has begun since the groups were routed. */
};

/* The writer starts zeroed but for its first three members. */
void mft_release(struct mft_writer *writer);
void mft_forget_failures(struct mft_writer *writer);
/* Works out the trees of stale groups, or of all. `plan` was made for `fabric`. */
void mft_route(struct mft_writer *writer, const struct fabric *fabric, const struct plan *plan,
	       bool all);
/* Each of these begins a step, and queues its SMPs. */
void mft_read(struct mft_writer *writer);
void mft_prune(struct mft_writer *writer);
void mft_clear(struct mft_writer *writer); /* Prunes every branch, wanted or not. */
void mft_graft(struct mft_writer *writer);
/*
 * Prunes the next block, or grafts the one that it has just pruned, so that no group is cut for
 * longer than its own block takes. The old trees must be safe beside the new. Returns false at the
 * end, or after a failure. What is left then needs pruning and grafting as usual.
 */
bool mft_swap(struct mft_writer *writer);
/*
 * After reading or pruning: if that found groups beyond our blocks, extends the step and returns
 * true.
 */
bool mft_go_further(struct mft_writer *writer);
/* After reading: passes the trees that were found to mft_inherited. */
void mft_hand_over_trees(struct mft_writer *writer);
/*
 * Returns whether every switch is pruned, so that grafting is safe. Call it once after each
 * pruning, with the plan that was given to mft_route().
 */
bool mft_is_pruned(struct mft_writer *writer, struct plan *plan);
/* The plan whose spanning trees cover all that the tables hold, or NULL if none is known to. */
const struct plan *mft_cover(const struct mft_writer *writer);
/*
 * For a full sweep: finds the switch's next known unit (the masks of one SMP), from `*cursor` on.
 * Returns false at the end.
 */
bool mft_next_known(const struct mft_writer *writer, uint32_t sw, uint32_t *cursor,
		    struct smp_modifier *modifier);
/* Takes what a full sweep has read of a unit. Returns whether it differs from our copy. */
bool mft_take_found(struct mft_writer *writer, uint32_t sw, struct smp_modifier modifier,
		    const uint64_t *masks);
/* The masks of one SMP, as the switch has acknowledged them. False if it has no such block. */
bool mft_cached_block(const struct mft_writer *writer, uint32_t sw, struct smp_modifier modifier,
		      uint64_t *masks);
/* The ports that the switch has acknowledged for one MLID, a bit for each number. */
void mft_cached_ports(const struct mft_writer *writer, uint32_t sw, uint32_t mlid_index,
		      uint64_t ports[MFT_PORT_WORDS]);
bool mft_is_current(const struct mft_writer *writer, uint32_t sw);
