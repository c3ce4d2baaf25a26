/*
 * The channel dependency graph. A channel is one direction of a link between switches, on one VL;
 * it depends on another if some packet goes from it straight into that one. Traffic can deadlock,
 * or circle, only if the graph has a cycle. The verifier and the write order use it; engines do
 * not.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "util/bitset.h"

struct channels {
	const struct fabric *fabric;
	const struct plan *plan; /* For its lanes. */
	uint32_t lanes, count; /* Channel port * lanes + vl. */
	uint32_t *far_first; /* By port: port 0 of the switch at its far end, or NO_INDEX. */
	uint32_t *far_switch; /* By port: that switch, or NO_INDEX. */
	uint32_t *first_ports; /* By switch, as in its node; and so is the next. */
	uint8_t *port_counts;
	uint16_t *entry_lanes; /* By port: the VLs on which packets that start here leave by it. */
	size_t words;
	/* By channel, `words` each: bits count from the far switch's first channel. */
	uint64_t *next;

	/* Once sorted: an order in which every channel comes before those that it depends on. */
	uint32_t *place, *in_order;
	bool *marks;
	uint32_t *stack;
};

/* With no dependencies yet. Borrows both, and plan->lanes must be valid. */
struct channels *channels_create(const struct fabric *fabric, const struct plan *plan);
struct channels *channels_copy(const struct channels *channels);
void channels_destroy(struct channels *channels);

/*
 * Sorts the channels, and returns 0; or returns the length of a cycle and lists it in `*cycle`,
 * which is good until the next call.
 */
size_t channels_sort(struct channels *channels, const uint32_t **cycle);
/*
 * Adds a dependency to a sorted graph unless it would close a cycle, or finding that out would take
 * more than `*budget` steps, which are deducted. With a budget of 0 it adds what fits the order.
 */
bool channels_admit(struct channels *channels, uint32_t from, uint32_t to, uint64_t *budget);

typedef void channels_visit_fn(void *context, uint32_t from, uint32_t to);
/* Visits the dependencies of a spanning tree, as far as its links are still there. */
void channels_visit_tree(const struct channels *channels, const uint8_t *toward_root,
			 uint32_t switch_count, channels_visit_fn *visit, void *context);

/* channels_admit() for each of them, until one fails. Those before that one stay. */
bool channels_admit_tree(struct channels *channels, const uint8_t *toward_root,
			 uint32_t switch_count, uint64_t *budget);

/* Adds them, for a tree of the graph's own plan. Leaves the graph unsorted. */
void channels_add_tree(struct channels *channels, const uint8_t *toward_root);

static inline bool channels_is_trunk(const struct channels *channels, uint32_t port)
{
	return channels->far_first[port] != NO_INDEX;
}

/* The port of a present switch that a table's entry names, if it is a trunk; or NO_INDEX. */
static inline uint32_t channels_trunk_at(const struct channels *channels, uint32_t sw,
					 uint8_t number)
{
	uint32_t port = channels->first_ports[sw] + number;

	return number <= channels->port_counts[sw] && channels_is_trunk(channels, port) ? port
											: NO_INDEX;
}

/* The VL of a packet that arrives over the link of port `from` and leaves by port `to`. */
static inline unsigned channels_lane(const struct channels *channels, uint32_t from, uint32_t to)
{
	if (channels->lanes == 1)
		return 0;

	uint32_t sw = channels->far_switch[from], first = channels->far_first[from];

	return plan_lane(channels->plan, sw, channels->port_counts[sw],
			 channels->fabric->ports[from].peer - first, to - first);
}

static inline uint64_t *channels_after(const struct channels *channels, uint32_t channel)
{
	return channels->next + channel * channels->words;
}

static inline uint32_t channels_base(const struct channels *channels, uint32_t from)
{
	return channels->far_first[from / channels->lanes] * channels->lanes;
}

static inline bool channels_depend(const struct channels *channels, uint32_t from, uint32_t to)
{
	return bitset_has(channels_after(channels, from), to - channels_base(channels, from));
}

/* Leaves the graph unsorted. Threads may add at once if their `from` differ. */
static inline void channels_add(struct channels *channels, uint32_t from, uint32_t to)
{
	bitset_add(channels_after(channels, from), to - channels_base(channels, from));
}
