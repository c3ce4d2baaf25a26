#include "sweep/discover/flaps.h"

#include <stdlib.h>
#include <sys/param.h>

#include "mad/io.h"
#include "util/alloc.h"

#define FIRST_HOLD_US SECONDS(2)
#define LONGEST_HOLD_US SECONDS(64)
/* A link's flaps are forgotten once it has stayed up for this long. */
#define MEMORY_US SECONDS(120)
/* A switch that dies is known to be gone within this time of the first of its links. */
#define SWITCH_LOSS_US SECONDS(3)
enum { FIRST_HELD_FLAP = 2, MAX_DOUBLINGS = 16 };

struct flap {
	uint32_t port; /* The lower index of the link's two ports. */
	unsigned count;
	uint64_t last_us, until_us; /* until_us is 0 unless the link is held down. */
	bool may_be_excused; /* If so, the next two are the times before the last flap. */
	uint64_t former_last_us, former_until_us;
};

void flaps_release(struct flaps *flaps)
{
	guid_map_clear(&flaps->by_port);
	free(flaps->list);
}

static uint32_t key_of(const struct fabric *fabric, uint32_t port)
{
	return MIN(port, fabric->ports[port].last_peer);
}

static struct flap *find(const struct flaps *flaps, const struct fabric *fabric, uint32_t port)
{
	uint32_t at = flaps->count ? guid_map_get(&flaps->by_port, key_of(fabric, port)) : NO_INDEX;

	return at == NO_INDEX ? NULL : &flaps->list[at];
}

static struct flap *find_or_add(struct flaps *flaps, uint32_t key)
{
	if (guid_map_get(&flaps->by_port, key) == NO_INDEX) {
		GROW(flaps->list, flaps->capacity, flaps->count + 1);
		flaps->list[flaps->count] = (struct flap){ .port = key };
		guid_map_set(&flaps->by_port, key, flaps->count++);
	}
	return &flaps->list[guid_map_get(&flaps->by_port, key)];
}

void flaps_note(struct flaps *flaps, const struct fabric *fabric, uint32_t port, uint64_t now_us)
{
	if (!fabric_is_trunk(fabric, port))
		return;

	struct flap *flap = find_or_add(flaps, key_of(fabric, port));

	flap->may_be_excused = true;
	flap->former_last_us = flap->last_us;
	flap->former_until_us = flap->until_us;
	flap->last_us = now_us;
	if (++flap->count >= FIRST_HELD_FLAP)
		flap->until_us = now_us + MIN(FIRST_HOLD_US << MIN(flap->count - FIRST_HELD_FLAP,
								   MAX_DOUBLINGS),
					      LONGEST_HOLD_US);
}

void flaps_excuse_switch(struct flaps *flaps, const struct fabric *fabric, uint32_t node,
			 uint64_t now_us)
{
	for (unsigned number = 1; number <= fabric->nodes[node].port_count; number++) {
		struct flap *flap = find(flaps, fabric, fabric_port_at(fabric, node, number));

		if (flap && flap->may_be_excused && now_us < flap->last_us + SWITCH_LOSS_US)
			*flap = (struct flap){ flap->port, flap->count - 1, flap->former_last_us,
					       .until_us = flap->former_until_us };
	}
}

void flaps_forget(struct flaps *flaps, const struct fabric *fabric, uint32_t port)
{
	struct flap *flap = find(flaps, fabric, port);

	if (flap)
		*flap = (struct flap){ flap->port, .until_us = MIN(flap->until_us, flap->last_us) };
}

bool flaps_hold(const struct flaps *flaps, const struct fabric *fabric, uint32_t port)
{
	const struct flap *flap = find(flaps, fabric, port);

	return flap && fabric_is_trunk(fabric, port) && flap->until_us;
}

bool flaps_hold_any(const struct flaps *flaps)
{
	for (size_t i = 0; i < flaps->count; i++)
		if (flaps->list[i].until_us)
			return true;
	return false;
}

bool flaps_expire(struct flaps *flaps, uint64_t now_us, uint64_t *deadline)
{
	bool released = false;

	for (size_t i = flaps->count; i--;) {
		struct flap *flap = &flaps->list[i];

		if (flap->until_us && now_us >= flap->until_us) {
			flap->until_us = 0;
			released = true;
		}
		if (flap->until_us) {
			*deadline = MIN(*deadline, flap->until_us);
		} else if (now_us >= flap->last_us + MEMORY_US) {
			uint32_t key = flap->port;

			*flap = flaps->list[--flaps->count];
			guid_map_set(&flaps->by_port, flap->port, i);
			guid_map_remove(&flaps->by_port, key);
		}
	}
	return released;
}
