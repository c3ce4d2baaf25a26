/*
 * The turns that routes may take, and their VLs. A channel is a link on one VL. Packets start on
 * VL 0, and each turn puts them on its own VL. A turn is admitted for each VL on which packets
 * arrive, and only if the channels can still be ranked so that every packet moves to higher ones.
 */
#pragma once

#include "routing/general/stable_graph.h"

/* The sets are masks of VLs. */
struct turn {
	uint8_t lane; /* Until the turn is admitted, the VL to try first. */
	uint8_t barred; /* VLs that it cannot have: once it is admitted, all but `lane`. */
	uint8_t admitted, refused; /* By the VL of arrival. */
};

struct turns {
	const struct stable_graph *stable;
	unsigned lanes;
	uint32_t count;
	struct turn *all;
	uint32_t *first; /* By link: the turns into it, one for each link of its switch. */
	uint64_t *rank; /* By channel. */
	uint64_t max_steps; /* The steps after which a search for a cycle assumes one. */
	uint64_t refusals;
	struct visit *stack;
	uint32_t *found;
	uint8_t *marked;
};

/* With nothing admitted. These borrow the net. */
void turns_init(struct turns *turns, const struct stable_graph *stable, unsigned lanes);
/* Takes over what `from` says about the cables that both nets have. */
void turns_init_from(struct turns *turns, const struct stable_graph *stable,
		     const struct turns *from);
void turns_release(struct turns *turns);
/* Takes back every admission and refusal. Any part of what was admitted is sure to be again. */
void turns_forget(struct turns *turns);
void turns_forget_one(struct turns *turns, uint32_t in, uint32_t out);

/*
 * Lets packets start on link `in` and go on by `out` and then `next`, which may be NO_INDEX. The
 * turn from `out` to `next` is admitted already. A refusal stands until turns_forget().
 */
bool turns_admit(struct turns *turns, uint32_t in, uint32_t out, uint32_t next);
/* Admits a turn on VL 0. */
bool turns_admit_on_vl0(struct turns *turns, uint32_t in, uint32_t out);

/* Whether turns_admit() has nothing to do for two turns in a row. `onward` may be NO_INDEX. */
static inline bool turns_are_admitted(const struct turns *turns, uint32_t turn, uint32_t onward)
{
	return turns->all[turn].admitted &&
	       (onward == NO_INDEX || turns->all[onward].admitted >> turns->all[turn].lane & 1);
}

static inline uint32_t turns_index(const struct turns *turns, uint32_t in, uint32_t out)
{
	return turns->first[out] + turns->stable->links[in].back;
}

static inline struct turn *turns_at(const struct turns *turns, uint32_t in, uint32_t out)
{
	return &turns->all[turns_index(turns, in, out)];
}
