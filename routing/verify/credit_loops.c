#include "routing/verify/credit_loops.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

static void index_switch(struct channels *channels, uint32_t sw)
{
	const struct fabric *fabric = channels->fabric;
	const struct node *node = fabric_switch_node(fabric, sw);
	uint32_t *far_first = channels->far_first + node->first_port;
	const struct port *ports = fabric->ports + node->first_port;

	for (unsigned out = 1; out <= node->port_count; out++) {
		const struct node *far = ports[out].peer == NO_INDEX
						 ? NULL
						 : fabric_node_of(fabric, ports[out].peer);

		if (!far || far->switch_index == NO_INDEX || !far->present)
			continue;
		far_first[out] = far->first_port;
		channels->far_switch[node->first_port + out] = far->switch_index;
	}
	for (unsigned in = 0; in <= (channels->lanes > 1 ? node->port_count : 0u); in++)
		if (!in || (ports[in].peer != NO_INDEX && far_first[in] == NO_INDEX))
			for (unsigned out = 1; out <= node->port_count; out++)
				channels->entry_lanes[node->first_port + out] |=
					1u
					<< plan_lane(channels->plan, sw, node->port_count, in, out);
}

static void add_scratch(struct channels *channels)
{
	channels->marks = xcalloc(channels->count, sizeof(*channels->marks));
	channels->stack = xcalloc(channels->count, sizeof(*channels->stack));
}

struct channels *channels_create(const struct fabric *fabric, const struct plan *plan)
{
	struct channels *channels = xcalloc(1, sizeof(*channels));
	unsigned most_ports = 0;

	channels->fabric = fabric;
	channels->plan = plan;
	channels->lanes = plan->lane_count;
	channels->count = fabric->port_count * channels->lanes;
	channels->far_first = xcalloc(fabric->port_count, sizeof(*channels->far_first));
	channels->entry_lanes = xcalloc(fabric->port_count, sizeof(*channels->entry_lanes));
	memset(channels->far_first, 0xff, fabric->port_count * sizeof(*channels->far_first));
	channels->far_switch = xmemdup(channels->far_first, fabric->port_count, sizeof(uint32_t));
	channels->first_ports = xcalloc(fabric->switch_count, sizeof(*channels->first_ports));
	channels->port_counts = xcalloc(fabric->switch_count, sizeof(*channels->port_counts));
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		channels->first_ports[sw] = fabric_switch_node(fabric, sw)->first_port;
		channels->port_counts[sw] = fabric_switch_node(fabric, sw)->port_count;
		if (!fabric_switch_node(fabric, sw)->present)
			continue;
		index_switch(channels, sw);
		most_ports = MAX(most_ports, channels->port_counts[sw]);
	}
	channels->words = BITSET_WORDS((most_ports + 1) * channels->lanes);
	channels->next = xcalloc(channels->count * channels->words, sizeof(*channels->next));
	channels->place = xcalloc(channels->count, sizeof(*channels->place));
	channels->in_order = xcalloc(channels->count, sizeof(*channels->in_order));
	add_scratch(channels);
	return channels;
}

struct channels *channels_copy(const struct channels *channels)
{
	struct channels *copy = xmemdup(channels, 1, sizeof(*channels));
	uint32_t ports = channels->fabric->port_count, switches = channels->fabric->switch_count;

	copy->far_first = xmemdup(channels->far_first, ports, sizeof(*copy->far_first));
	copy->far_switch = xmemdup(channels->far_switch, ports, sizeof(*copy->far_switch));
	copy->first_ports = xmemdup(channels->first_ports, switches, sizeof(*copy->first_ports));
	copy->port_counts = xmemdup(channels->port_counts, switches, sizeof(*copy->port_counts));
	copy->entry_lanes = xmemdup(channels->entry_lanes, ports, sizeof(*copy->entry_lanes));
	copy->next = xmemdup(channels->next, copy->count * copy->words, sizeof(*copy->next));
	copy->place = xmemdup(channels->place, copy->count, sizeof(*copy->place));
	copy->in_order = xmemdup(channels->in_order, copy->count, sizeof(*copy->in_order));
	add_scratch(copy);
	return copy;
}

void channels_destroy(struct channels *channels)
{
	if (!channels)
		return;
	free(channels->far_first);
	free(channels->far_switch);
	free(channels->first_ports);
	free(channels->port_counts);
	free(channels->entry_lanes);
	free(channels->next);
	free(channels->place);
	free(channels->in_order);
	free(channels->marks);
	free(channels->stack);
	free(channels);
}

/* Sorting */

static void put_in_order(struct channels *channels, uint32_t place, uint32_t channel)
{
	channels->in_order[place] = channel;
	channels->place[channel] = place;
}

/* The first channel that `from` depends on and that is not in `done`, or NO_INDEX. */
static uint32_t first_unsorted(const struct channels *channels, uint32_t from, const uint64_t *done)
{
	for (size_t i = 0; i < channels->words; i++) {
		uint64_t after = channels_after(channels, from)[i];
		uint32_t base = after ? channels_base(channels, from) + 64 * i : 0;

		after &= ~bitset_word_at(done, base);
		if (after)
			return base + __builtin_ctzll(after);
	}
	return NO_INDEX;
}

/* A depth-first search from `start`. Returns the length of a cycle, or 0. */
static size_t sort_from(struct channels *channels, uint32_t start, uint64_t *done,
			uint32_t *free_places, const uint32_t **cycle)
{
	uint32_t *path = channels->stack;
	size_t depth = 1;

	path[0] = start;
	channels->marks[start] = true;
	while (depth) {
		uint32_t top = path[depth - 1], next = first_unsorted(channels, top, done);

		if (next == NO_INDEX) {
			bitset_add(done, top);
			put_in_order(channels, --*free_places, top);
			depth--;
		} else if (!channels->marks[next]) {
			channels->marks[next] = true;
			path[depth++] = next;
		} else {
			for (*cycle = path; **cycle != next; ++*cycle)
				depth--;
			break;
		}
	}
	return depth;
}

size_t channels_sort(struct channels *channels, const uint32_t **cycle)
{
	uint64_t *done = xcalloc(BITSET_WORDS(channels->count) + 1, sizeof(*done));
	uint32_t free_places = channels->count;
	size_t length = 0;

	for (uint32_t channel = 0; !length && channel < channels->count; channel++)
		if (!channels->marks[channel])
			length = sort_from(channels, channel, done, &free_places, cycle);
	memset(channels->marks, false, channels->count);
	free(done);
	return length;
}

/* Adding a dependency to a sorted graph */

/*
 * Marks and lists the channels reachable from `start` that are not after `goal` in the order. Stops
 * as soon as it reaches `goal`.
 */
static size_t mark_reachable(struct channels *channels, uint32_t start, uint32_t goal,
			     uint64_t *steps)
{
	size_t count = 1;

	channels->stack[0] = start;
	channels->marks[start] = true;
	for (size_t i = 0; i < count && !channels->marks[goal]; i++) {
		uint32_t from = channels->stack[i];

		BITSET_FOREACH (bit, channels_after(channels, from), channels->words * 64) {
			uint32_t to = channels_base(channels, from) + bit;

			++*steps;
			if (channels->marks[to] || channels->place[to] > channels->place[goal])
				continue;
			channels->marks[to] = true;
			channels->stack[count++] = to;
		}
	}
	return count;
}

/*
 * Within positions `first` to `last`, moves the marked channels behind the others. Each set keeps
 * its order.
 */
static void move_marked_back(struct channels *channels, uint32_t first, uint32_t last)
{
	size_t moved = 0;

	for (uint32_t place = first; place <= last; place++) {
		uint32_t channel = channels->in_order[place];

		if (channels->marks[channel])
			channels->stack[moved++] = channel;
		else
			put_in_order(channels, place - moved, channel);
	}
	for (size_t i = 0; i < moved; i++)
		put_in_order(channels, last + 1 - moved + i, channels->stack[i]);
}

/* The incremental topological sort of Marchetti-Spaccamela, Nanni and Rohnert. */
static bool reorder(struct channels *channels, uint32_t from, uint32_t to, uint64_t *budget)
{
	uint32_t first = channels->place[to], last = channels->place[from];
	uint64_t steps = last - first;
	size_t count = mark_reachable(channels, to, from, &steps);
	bool possible = !channels->marks[from];

	if (possible)
		move_marked_back(channels, first, last);
	for (size_t i = 0; i < count; i++)
		channels->marks[channels->stack[i]] = false;
	*budget -= MIN(*budget, steps);
	return possible;
}

bool channels_admit(struct channels *channels, uint32_t from, uint32_t to, uint64_t *budget)
{
	if (channels->place[from] >= channels->place[to] &&
	    !(*budget && reorder(channels, from, to, budget)))
		return false;
	channels_add(channels, from, to);
	return true;
}

/* Trees */

typedef uint64_t port_set[BITSET_WORDS(NO_ROUTE)];

/* The VLs on which a tree's packets leave by `port`. */
static unsigned tree_lanes(const struct channels *channels, const uint64_t *members, uint32_t port)
{
	const struct port *ports = channels->fabric->ports;
	uint32_t first_port = port - ports[port].number;
	unsigned lanes = channels->entry_lanes[port];

	BITSET_FOREACH (in, members, NO_ROUTE)
		if (first_port + in != port)
			lanes |= 1u << channels_lane(channels, ports[first_port + in].peer, port);
	return lanes;
}

/* A packet that enters a switch on a tree link may leave on any other. */
static void visit_branch(const struct channels *channels, port_set *members, uint32_t port,
			 channels_visit_fn *visit, void *context)
{
	const struct fabric *fabric = channels->fabric;
	uint32_t peer = fabric->ports[port].peer, lanes = channels->lanes;
	uint64_t arriving =
		lanes == 1 ? 1
			   : tree_lanes(channels, members[fabric_switch_of(fabric, port)], port);

	BITSET_FOREACH (number, members[fabric_switch_of(fabric, peer)], NO_ROUTE) {
		uint32_t out = channels->far_first[port] + number;

		if (out != peer)
			BITSET_FOREACH (vl, &arriving, lanes)
				visit(context, port * lanes + vl,
				      out * lanes + channels_lane(channels, port, out));
	}
}

/* Returns, for each switch, the set of its ports that are on the tree. */
static port_set *find_members(const struct channels *channels, const uint8_t *toward_root,
			      uint32_t switch_count)
{
	const struct fabric *fabric = channels->fabric;
	port_set *members = xcalloc(fabric->switch_count, sizeof(*members));

	for (uint32_t sw = 0; sw < switch_count; sw++) {
		const struct node *node = fabric_switch_node(fabric, sw);
		uint32_t port = node->first_port + toward_root[sw];

		if (toward_root[sw] > node->port_count || !channels_is_trunk(channels, port))
			continue;

		uint32_t peer = fabric->ports[port].peer;

		bitset_add(members[sw], toward_root[sw]);
		bitset_add(members[fabric_switch_of(fabric, peer)], fabric->ports[peer].number);
	}
	return members;
}

void channels_visit_tree(const struct channels *channels, const uint8_t *toward_root,
			 uint32_t switch_count, channels_visit_fn *visit, void *context)
{
	const struct fabric *fabric = channels->fabric;
	port_set *members = find_members(channels, toward_root, switch_count);

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		BITSET_FOREACH (number, members[sw], NO_ROUTE)
			visit_branch(channels, members,
				     fabric_switch_node(fabric, sw)->first_port + number, visit,
				     context);
	free(members);
}

static void add_dependency(void *channels, uint32_t from, uint32_t to)
{
	channels_add(channels, from, to);
}

/* With one lane, all dependencies of a tree link can be added with one bitwise OR. */
static void add_branch(struct channels *channels, port_set *members, uint32_t port)
{
	uint32_t back = channels->fabric->ports[port].peer - channels->far_first[port];
	uint64_t *onward = members[channels->far_switch[port]];

	bitset_remove(onward, back);
	for (size_t i = 0; i < channels->words; i++)
		channels_after(channels, port)[i] |= onward[i];
	bitset_add(onward, back);
}

struct tree_trial {
	struct channels *channels;
	uint64_t *budget;
	bool fits;
};

static void admit_branch(void *context, uint32_t from, uint32_t to)
{
	struct tree_trial *trial = context;

	trial->fits = trial->fits && channels_admit(trial->channels, from, to, trial->budget);
}

bool channels_admit_tree(struct channels *channels, const uint8_t *toward_root,
			 uint32_t switch_count, uint64_t *budget)
{
	struct tree_trial trial = { channels, budget, true };

	channels_visit_tree(channels, toward_root, switch_count, admit_branch, &trial);
	return trial.fits;
}

void channels_add_tree(struct channels *channels, const uint8_t *toward_root)
{
	uint32_t count = channels->fabric->switch_count;

	if (channels->lanes > 1) {
		channels_visit_tree(channels, toward_root, count, add_dependency, channels);
		return;
	}

	port_set *members = find_members(channels, toward_root, count);

	for (uint32_t sw = 0; sw < count; sw++)
		BITSET_FOREACH (number, members[sw], channels->port_counts[sw] + 1u)
			add_branch(channels, members, channels->first_ports[sw] + number);
	free(members);
}
