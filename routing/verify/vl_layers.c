/*
 * Each LID is followed separately. Merging the VLs on which different LIDs arrive at a switch would
 * report cycles that no traffic can form.
 */
#include "routing/verify/vl_layers.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

enum { THREADED_ENTRIES = 1 << 20 };

/* One thread's work on one LID. The arrays are by switch. */
struct follower {
	struct channels *channels;
	/* The port to the next switch, for this LID and the previous one. */
	uint32_t *out, *last_out;
	uint32_t *onward; /* The channel by which the LID leaves the next switch, or NO_INDEX. */
	uint16_t *lanes; /* The VLs on which the LID leaves this switch. */
};

/* Threads share the graph. Test before the atomic write, since nearly every bit is set already. */
static void add_dependency(struct channels *channels, uint32_t from, uint32_t bit)
{
	_Atomic uint64_t *word = (_Atomic uint64_t *)channels_after(channels, from) + bit / 64;
	uint64_t mask = UINT64_C(1) << bit % 64;

	if (!(atomic_load_explicit(word, memory_order_relaxed) & mask))
		atomic_fetch_or(word, mask);
}

static void find_lanes(const struct follower *f, uint32_t count)
{
	const struct channels *channels = f->channels;

	for (uint32_t sw = 0; sw < count; sw++)
		f->lanes[sw] = f->out[sw] == NO_INDEX ? 0 : channels->entry_lanes[f->out[sw]];
	for (uint32_t sw = 0; sw < count; sw++) {
		uint32_t next = f->out[sw] == NO_INDEX ? sw : channels->far_switch[f->out[sw]];

		f->onward[sw] = NO_INDEX;
		if (f->out[next] == NO_INDEX)
			continue;

		unsigned lane = channels_lane(channels, f->out[sw], f->out[next]);

		f->lanes[next] |= 1u << lane;
		f->onward[sw] =
			(f->out[next] - channels->first_ports[next]) * channels->lanes + lane;
	}
}

static void follow(struct follower *f, uint32_t lid)
{
	struct channels *channels = f->channels;
	uint32_t count = channels->plan->switch_count, *out = f->last_out;

	f->last_out = f->out;
	f->out = out;
	for (uint32_t sw = 0; sw < count; sw++)
		out[sw] = channels_trunk_at(channels, sw, plan_port(channels->plan, sw, lid));
	if (!memcmp(out, f->last_out, count * sizeof(*out)))
		return;
	find_lanes(f, count);
	for (uint32_t sw = 0; sw < count; sw++)
		for (unsigned lanes = f->lanes[sw]; f->onward[sw] != NO_INDEX && lanes;
		     lanes &= lanes - 1)
			add_dependency(channels, out[sw] * channels->lanes + __builtin_ctz(lanes),
				       f->onward[sw]);
}

void vl_layers_add_turns(struct channels *channels)
{
	uint32_t count = channels->plan->switch_count, lid_count = channels->plan->lid_count;

#pragma omp parallel if ((uint64_t)count * lid_count > THREADED_ENTRIES)
	{
		struct follower f = {
			.channels = channels,
			.out = memset(xcalloc(count, sizeof(uint32_t)), 0xff,
				      count * sizeof(uint32_t)),
			.last_out = xcalloc(count, sizeof(uint32_t)),
			.onward = xcalloc(count, sizeof(uint32_t)),
			.lanes = xcalloc(count, sizeof(uint16_t)),
		};

#pragma omp for schedule(dynamic, LFT_BLOCK_SIZE)
		for (uint32_t lid = 0; lid < lid_count; lid++)
			follow(&f, lid);
		free(f.out);
		free(f.last_out);
		free(f.onward);
		free(f.lanes);
	}
}
