/*
 * The multicast trees that the switches held when we became master. Their receivers go on
 * receiving, and their MLIDs stay reserved, until the hosts have had time to join again. A tree
 * that is free of loops stays exactly as it is until its group or the routes change.
 */
#pragma once

#include "fabric/groups.h"
#include "routing/multicast.h"
#include "routing/verify/credit_loops.h"
#include "sweep/survey.h"

struct inherited_tree {
	struct multicast_tree tree; /* As found; empty once it is no longer kept. */
	struct group receivers; /* The receivers that the SA does not know of. */
	uint16_t *restarts; /* Each receiver's restart count when the tree was found. */
};

/* Starts zeroed but for `survey` and `groups`. */
struct mft_inherited {
	struct survey *survey;
	struct groups *groups;
	struct inherited_tree *by_mlid;
	uint32_t count;
	uint64_t until_us; /* When the hosts' time to join again ends; 0 once it has. */
	/*
	 * The trees were just read, and the SA's groups may still be from our last time as master.
	 */
	bool is_fresh;
};

void mft_inherited_release(struct mft_inherited *mft_inherited);
/* Forgets the trees found before, and makes room for `count` MLIDs. */
void mft_inherited_begin(struct mft_inherited *mft_inherited, uint32_t count);
/* Takes over `tree`: the ports whose MFT bits are set for that MLID. */
void mft_inherited_add(struct mft_inherited *mft_inherited, uint32_t mlid_index,
		       struct multicast_tree tree);
/* Adds the largest trees to `held`, so that the engine's spanning trees can contain them. */
void mft_inherited_show_trees(const struct mft_inherited *mft_inherited,
			      const struct fabric *fabric, struct plan *held);
/* A copy of each MLID's tree, for the worker. The caller passes it to mft_inherited_keep_only(). */
struct multicast_tree *mft_inherited_copy_trees(const struct mft_inherited *mft_inherited);
/*
 * Adds to `proof` each copy that closes no credit loop with it, and empties the other copies. A
 * worker may call this.
 */
void mft_inherited_examine(struct multicast_tree *copies, uint32_t count, struct channels *proof);
/* Drops the trees whose copies are empty, and frees the copies. */
void mft_inherited_keep_only(struct mft_inherited *mft_inherited, struct multicast_tree *copies);
void mft_inherited_drop_trees(struct mft_inherited *mft_inherited);
bool mft_inherited_keeps_trees(const struct mft_inherited *mft_inherited);
/* Whether each kept tree is a part of the plan's spanning tree for its MLID. */
bool mft_inherited_follows(const struct mft_inherited *mft_inherited, const struct plan *plan);
/* Once the hosts' time to join again is over, has the MLIDs with inherited receivers rerouted. */
void mft_inherited_expire(struct mft_inherited *mft_inherited);

/*
 * Call it after routing all stale MLIDs. The first such pass keeps every intact tree, and later
 * passes compare the trees with the groups.
 */
void mft_inherited_end_round(struct mft_inherited *mft_inherited);
/*
 * As multicast_route(), but adds the inherited receivers, and keeps the old tree while it serves.
 */
int mft_inherited_route(struct mft_inherited *mft_inherited, const struct fabric *fabric,
			const struct plan *plan, uint32_t mlid_index, struct multicast_tree *tree,
			struct error *err);
