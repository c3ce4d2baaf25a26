/*
 * Multicast trees that the switches held when we became master. Their receivers go on receiving,
 * and their MLIDs stay reserved, until hosts have had time to join again. A tree that is sound
 * stays just as it is until its group or the routes change.
 */
#pragma once

#include "fabric/groups.h"
#include "routing/verify/credit_loops.h"
#include "routing/multicast.h"
#include "sweep/survey.h"

struct legacy {
	struct multicast_tree tree; /* As found; empty once it is no longer kept. */
	struct group heirs; /* The receivers that the SA does not know of. */
	uint16_t *restarts; /* Of each heir's port, when it was found. */
};

/* Starts zeroed but for `survey` and `groups`. */
struct heritage {
	struct survey *survey;
	struct groups *groups;
	struct legacy *slots;
	uint32_t count;
	uint64_t until_us; /* 0 once hosts have had their time. */
	bool is_fresh; /* The groups may still be those of an earlier time as master. */
};

void heritage_release(struct heritage *heritage);
/* Forgets the last heritage, and makes room for so many slots. */
void heritage_begin(struct heritage *heritage, uint32_t count);
/* Takes `tree` over: the ports whose bits are set for that slot. */
void heritage_add(struct heritage *heritage, uint32_t slot, struct multicast_tree tree);
/* Adds the largest trees to `held`, so that an engine can choose spanning trees that contain them.
 */
void heritage_show_trees(const struct heritage *heritage, const struct fabric *fabric,
			 struct plan *held);
/* A copy of each slot's tree, for the worker. The caller passes it to heritage_keep_only(). */
struct multicast_tree *heritage_copy_trees(const struct heritage *heritage);
/* Adds the copies that are safe beside the proven plan to it, and empties the others. Pure. */
void heritage_examine(struct multicast_tree *copies, uint32_t count, struct channels *proof);
/* Drops the trees whose copies are empty, and frees the copies. */
void heritage_keep_only(struct heritage *heritage, struct multicast_tree *copies);
void heritage_drop_trees(struct heritage *heritage);
bool heritage_keeps_trees(const struct heritage *heritage);
/* Whether each tree that is kept is a part of the plan's spanning tree for its slot. */
bool heritage_follows(const struct heritage *heritage, const struct plan *plan);
/* Ends the wait for hosts that could be asked to join again, once it is over. */
void heritage_expire(struct heritage *heritage);

/* Call it after each round of heritage_route(). The first keeps trees unasked, until the next. */
void heritage_end_round(struct heritage *heritage);
/* As multicast_route() for the slot's groups, with its heirs, and its old tree while that fits. */
int heritage_route(struct heritage *heritage, const struct fabric *fabric, const struct plan *plan,
		   uint32_t slot, struct multicast_tree *tree, struct error *err);
