/*
 * Reads and writes the switches' SL2VL tables, one for each turn. They carry the QoS classes and a
 * plan's lanes. Every SL is mapped to a VL of its turn's lane, so that no application can choose an
 * SL that closes a credit loop.
 *
 * A plan with one lane is safe under any mapping, so without QoS nothing is read or written for it.
 * Where a switch lacks or refuses SL2VL tables, its links are planned with one lane.
 */
#pragma once

#include "fabric/plan.h"
#include "sweep/survey.h"

enum { SL2VL_PALETTE = 253 };

enum sl2vl_step {
	SL2VL_READ, /* Read the unknown tables of turns in service. */
	/* Write the tables that routes depend on, or a link that is about to come up. */
	SL2VL_WRITE_FIRST,
	SL2VL_WRITE_ALL,
};

/* Starts zeroed but for `survey`. */
struct sl2vl {
	struct survey *survey;
	const struct plan *plan;
	struct switch_sl2vl *switches; /* By switch index. */
	size_t capacity;
	/* The most lanes of any plan so far, or that an earlier SM may have used. */
	unsigned most_lanes;
	bool is_inherited; /* Some switches were in service before we became master. */
	enum sl2vl_step step;

	/* A fabric has millions of tables and a handful of different ones, so each is kept once. */
	uint64_t palette[SL2VL_PALETTE];
	unsigned palette_size;
};

void sl2vl_release(struct sl2vl *sl2vl);
void sl2vl_forget_failures(struct sl2vl *sl2vl);
/* Call it when the plan, the links or the configuration may have changed. */
void sl2vl_reconsider(struct sl2vl *sl2vl);
/*
 * Reduces to one VL the links of `copy` whose switches take no SL2VL tables. Call it before each
 * plan.
 */
void sl2vl_limit_links(struct sl2vl *sl2vl, struct fabric *copy);
/* Whether a switch has refused, since sl2vl_limit_links(), a table that the plan may rely on. */
bool sl2vl_need_new_limits(const struct sl2vl *sl2vl, const struct plan *plan);
/* Queues the step's SMPs, and borrows `plan` until they are done or detached. */
void sl2vl_start(struct sl2vl *sl2vl, const struct plan *plan, enum sl2vl_step step);
/* Whether the switch has every lane on which the plan's proof relies. */
bool sl2vl_are_safe(const struct sl2vl *sl2vl, const struct plan *plan, uint32_t sw);
/* Whether the switch has all its SL2VL tables, except those that it refuses. */
bool sl2vl_are_current(const struct sl2vl *sl2vl, const struct plan *plan, uint32_t sw);
/* The number of switches that refuse some table. Clears the problems of the others. */
uint32_t sl2vl_unfinished(struct sl2vl *sl2vl, const struct plan *plan);
/*
 * Gives `held` the lanes that the switches have. A turn that no route relies on gets the plan's
 * lane.
 */
void sl2vl_snapshot(const struct sl2vl *sl2vl, const struct plan *plan, struct plan *held);
/* For a full sweep: the next known table of the switch, from `*cursor` on. False at the end. */
bool sl2vl_next_known(const struct sl2vl *sl2vl, uint32_t sw, uint32_t *cursor,
		      struct smp_modifier *modifier);
/* Takes what a full sweep has read of a table. Returns whether it differs from our copy. */
bool sl2vl_take_found(struct sl2vl *sl2vl, uint32_t sw, struct smp_modifier modifier,
		      uint64_t table);
/* The table as the switch has acknowledged it; 0 if it is not known. */
uint64_t sl2vl_cached(const struct sl2vl *sl2vl, uint32_t sw, struct smp_modifier modifier);

/* A turn is a pair of a switch's input and output ports, numbered as in plan.turn_vl. */
static inline uint32_t sl2vl_turn(const struct fabric *fabric, uint32_t sw,
				  struct smp_modifier modifier)
{
	return modifier.in_port * (fabric_switch_node(fabric, sw)->port_count + 1u) + modifier.port;
}

static inline struct smp_modifier sl2vl_modifier(const struct fabric *fabric, uint32_t sw,
						 uint32_t turn)
{
	uint32_t side = fabric_switch_node(fabric, sw)->port_count + 1u;

	return MODIFIER(.port = turn % side, .in_port = turn / side);
}
