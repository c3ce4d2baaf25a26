/*
 * The turns that routes may take, and their VLs. A "channel" is a link on one VL. Packets start on
 * VL 0, and each turn puts them on that turn's VL. A turn is "admitted" separately for each VL on
 * which packets arrive, and only if the channels can still be ranked so that every packet moves to
 * ever higher ranks. That rules out credit loops.
 */
#pragma once

#include "routing/general/stable_graph.h"

/* `barred`, `admitted` and `refused` are bit masks of VLs. */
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
	uint32_t *first; /* By link: where the turns into it start in `all`; see turns_index(). */
	uint64_t *rank; /* By channel. */
	/* A search for a cycle gives up, and assumes one, after this many steps. */
	uint64_t max_steps;
	uint64_t refusals;
	struct visit *stack;
	uint32_t *found;
	uint8_t *marked;
};

/* Starts with no turn admitted. Both init calls borrow the graph. */
void turns_init(struct turns *turns, const struct stable_graph *stable, unsigned lanes);
/* Copies the turns and ranks of `from` for the cables that both graphs have. */
void turns_init_from(struct turns *turns, const struct stable_graph *stable,
		     const struct turns *from);
void turns_release(struct turns *turns);
/* Revokes every admission and refusal. Any subset of the admitted turns can be admitted again. */
void turns_forget(struct turns *turns);
void turns_forget_one(struct turns *turns, uint32_t in, uint32_t out);

/*
 * Admits the turns for packets that start on link `in` and go on by `out` and then `next`, which
 * may be NO_INDEX. The turn from `out` to `next` must be admitted already for VL 0. A refusal
 * stands until turns_forget().
 */
bool turns_admit(struct turns *turns, uint32_t in, uint32_t out, uint32_t next);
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
