/*
 * Finds credit loops, with the channel dependency graph of Dally and Seitz. A channel is one
 * direction of a link between switches, on one VL. It depends on another channel if some packet
 * goes from the first straight into the second. Traffic can deadlock, or circle, only if this graph
 * has a cycle.
 *
 * The verifier and the order of writes use the graph. The built-in engines do not use it to compute
 * unicast routes.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "util/bitset.h"

struct channels {
	const struct fabric *fabric;
	const struct plan *plan; /* Read only for the VL of each turn. */
	uint32_t lanes, count; /* A channel's number is port * lanes + VL. */
	uint32_t *far_first; /* By port: port 0 of the switch at its far end, or NO_INDEX. */
	uint32_t *far_switch; /* By port: that switch, or NO_INDEX. */
	uint32_t *first_ports; /* By switch: copies of its node's first_port and port_count. */
	uint8_t *port_counts;
	uint16_t *entry_lanes; /* By port: the VLs of packets that enter the switches here. */
	size_t words;
	/*
	 * A bit set of `words` words for each channel: the far switch's channels that it depends
	 * on.
	 */
	uint64_t *next;

	/*
	 * Once sorted: each channel's position, and the channels by position. A channel comes
	 * before those that it depends on.
	 */
	uint32_t *place, *in_order;
	bool *marks;
	uint32_t *stack;
};

/* Creates a graph without dependencies. Borrows both arguments. The plan's lanes must be valid. */
struct channels *channels_create(const struct fabric *fabric, const struct plan *plan);
struct channels *channels_copy(const struct channels *channels);
void channels_destroy(struct channels *channels);

/*
 * Sorts the channels and returns 0. If there is a cycle, returns its length and lists it in
 * `*cycle`, which is valid until the next call.
 */
size_t channels_sort(struct channels *channels, const uint32_t **cycle);
/*
 * Adds a dependency to a sorted graph, and returns true. Returns false if it would close a cycle.
 * The search's steps are deducted from `*budget`; once that is 0, only a dependency that fits the
 * present order is added.
 */
bool channels_admit(struct channels *channels, uint32_t from, uint32_t to, uint64_t *budget);

typedef void channels_visit_fn(void *context, uint32_t from, uint32_t to);
/* Visits the dependencies of a spanning tree, leaving out its links that are gone. */
void channels_visit_tree(const struct channels *channels, const uint8_t *toward_root,
			 uint32_t switch_count, channels_visit_fn *visit, void *context);

/* Calls channels_admit() for each of those, until one fails. The earlier ones stay added. */
bool channels_admit_tree(struct channels *channels, const uint8_t *toward_root,
			 uint32_t switch_count, uint64_t *budget);

/* Adds all of those unchecked, for a tree of the graph's own plan. Leaves the graph unsorted. */
void channels_add_tree(struct channels *channels, const uint8_t *toward_root);

static inline bool channels_is_trunk(const struct channels *channels, uint32_t port)
{
	return channels->far_first[port] != NO_INDEX;
}

/* The port that an LFT entry of a present switch names, if it leads to a switch; or NO_INDEX. */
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

/*
 * Adds a dependency unchecked, which leaves the graph unsorted. Threads may add at the same time if
 * their `from` differ.
 */
static inline void channels_add(struct channels *channels, uint32_t from, uint32_t to)
{
	bitset_add(channels_after(channels, from), to - channels_base(channels, from));
}
