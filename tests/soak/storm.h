/* Random faults, and their undoing. Everything is drawn from the world's generator. */
#pragma once

#include "tests/soak/world.h"

/* Kinds of fault, as bits. */
enum storm_kind {
	STORM_CABLES = 1 << 0, /* Pulled, put back, flapping, degraded. */
	STORM_REBOOTS = 1 << 1,
	STORM_MOVES = 1 << 2, /* Cables swapped, and new ones. */
	STORM_SILENCE = 1 << 3, /* Nodes that are mute, or drop every Set or half their replies. */
	STORM_DUPLICATES = 1 << 4,
	STORM_TRAPS = 1 << 5,
	STORM_MANAGER = 1 << 6, /* Restarts, reloads, sweeps, its device removed. */
	STORM_LOSS = 1 << 7, /* Some loss or delay, everywhere. */
	STORM_ALL = (1 << 8) - 1,
};

/* A small fabric of any family, with odd cables, mixed rates and the manager anywhere. */
struct fabric *storm_fabric(struct rng *rng);
/* Random settings for a manager. The caller owns them. */
struct config *storm_config(struct rng *rng, unsigned tenancy, const struct fabric *fabric);
/* Strikes `count` times, at random intervals from microseconds to seconds. */
void storm_blow(struct world *world, unsigned kinds, unsigned count);
/* Heals every node and the manager's own link. Other cables may stay out. */
void storm_calm(struct world *world);
