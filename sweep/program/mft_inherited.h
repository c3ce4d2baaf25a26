/*
 * Multicast trees that the switches held when we became master. Their receivers go on receiving,
 * and their MLIDs stay reserved, until hosts have had time to join again. A tree that is sound
 * stays just as it is until its group or the routes change.
 */
#pragma once

#include "fabric/groups.h"
#include "routing/multicast.h"
#include "routing/verify/credit_loops.h"
#include "sweep/survey.h"

struct inherited_tree {
	struct multicast_tree tree; /* As found; empty once it is no longer kept. */
	struct group receivers; /* The receivers that the SA does not know of. */
	uint16_t *restarts; /* Of each heir's port, when it was found. */
};

/* Starts zeroed but for `survey` and `groups`. */
struct mft_inherited {
	struct survey *survey;
	struct groups *groups;
	struct inherited_tree *by_mlid;
	uint32_t count;
	uint64_t until_us; /* 0 once hosts have had their time. */
	bool is_fresh; /* The groups may still be those of an earlier time as master. */
};

void mft_inherited_release(struct mft_inherited *mft_inherited);
/* Forgets the last heritage, and makes room for so many slots. */
void mft_inherited_begin(struct mft_inherited *mft_inherited, uint32_t count);
/* Takes `tree` over: the ports whose bits are set for that slot. */
void mft_inherited_add(struct mft_inherited *mft_inherited, uint32_t mlid_index,
		       struct multicast_tree tree);
/* Adds the largest trees to `held`, so that an engine can choose spanning trees that contain them.
 */
void mft_inherited_show_trees(const struct mft_inherited *mft_inherited,
			      const struct fabric *fabric, struct plan *held);
/* A copy of each slot's tree, for the worker. The caller passes it to mft_inherited_keep_only(). */
struct multicast_tree *mft_inherited_copy_trees(const struct mft_inherited *mft_inherited);
/* Adds the copies that are safe beside the proven plan to it, and empties the others. Pure. */
void mft_inherited_examine(struct multicast_tree *copies, uint32_t count, struct channels *proof);
/* Drops the trees whose copies are empty, and frees the copies. */
void mft_inherited_keep_only(struct mft_inherited *mft_inherited, struct multicast_tree *copies);
void mft_inherited_drop_trees(struct mft_inherited *mft_inherited);
bool mft_inherited_keeps_trees(const struct mft_inherited *mft_inherited);
/* Whether each tree that is kept is a part of the plan's spanning tree for its slot. */
bool mft_inherited_follows(const struct mft_inherited *mft_inherited, const struct plan *plan);
/* Ends the wait for hosts that could be asked to join again, once it is over. */
void mft_inherited_expire(struct mft_inherited *mft_inherited);

/* Call it after each round of mft_inherited_route(). The first keeps trees unasked, until the next.
 */
void mft_inherited_end_round(struct mft_inherited *mft_inherited);
/* As multicast_route() for the slot's groups, with its heirs, and its old tree while that fits. */
int mft_inherited_route(struct mft_inherited *mft_inherited, const struct fabric *fabric,
			const struct plan *plan, uint32_t mlid_index, struct multicast_tree *tree,
			struct error *err);
