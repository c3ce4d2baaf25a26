/* Random faults, and their undoing. Everything is drawn from the world's generator. */
#pragma once

#include "tests/soak/harness/world.h"

/* Kinds of fault, as bits. */
enum storm_kind {
	STORM_CABLES = 1 << 0, /* Pulled, put back, flapping, degraded. */
	STORM_REBOOTS = 1 << 1,
	STORM_MOVES = 1 << 2, /* Cables swapped, and new ones. */
	STORM_SILENCE = 1 << 3, /* Nodes that are mute, or drop every Set or half their replies. */
	STORM_DUPLICATES = 1 << 4,
	STORM_TRAPS = 1 << 5,
	STORM_MANAGER = 1 << 6, /* Restarts, reloads, its device removed. */
	STORM_LOSS = 1 << 7, /* Some loss or delay, everywhere. */
	STORM_REFUSALS = 1 << 8, /* Of one attribute, by one node. */
	STORM_SLOWNESS = 1 << 9, /* A slow agent, and a port 0 that is slow or Down. */
	STORM_COMMANDS = 1 << 10, /* Drains, undrains, full sweeps and rebalancing. */
	STORM_CHURN = 1 << 11, /* Hosts that keep flapping, rebooting or hanging; a power-on. */
	STORM_ALL = (1 << 12) - 1,
};

/* A small fabric of any family, with odd cables, mixed rates and the manager anywhere. */
struct fabric *storm_fabric(struct rng *rng);
/* Random settings for a manager. The caller owns them. */
struct config *storm_config(struct rng *rng, unsigned tenancy, const struct fabric *fabric);
/* Some devices lose optional capabilities, for good. Before the world first runs. */
void storm_cheapen_devices(struct world *world);
/* Strikes `count` times, at random intervals from microseconds to seconds. */
void storm_blow(struct world *world, unsigned kinds, unsigned count);
/* Pulls an Active cable between two switches, if a few tries find one. */
void storm_pull_trunk(struct world *world);
/* Heals the manager's own link, and every node but for its slowness. Other cables may stay out. */
void storm_calm(struct world *world);
/* Such as "cables, churn". The caller frees it. */
char *storm_describe(unsigned kinds);
