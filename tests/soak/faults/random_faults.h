/* Random faults, and their undoing. Everything is drawn from the world's generator. */
#pragma once

#include "tests/soak/harness/testbed.h"

/* Kinds of fault, as bits. */
enum random_faults_kind {
	RANDOM_FAULTS_CABLES = 1 << 0, /* Pulled, put back, flapping, degraded. */
	RANDOM_FAULTS_REBOOTS = 1 << 1,
	RANDOM_FAULTS_MOVES = 1 << 2, /* Cables swapped, and new ones. */
	RANDOM_FAULTS_SILENCE =
		1 << 3, /* Nodes that are mute, or drop every Set or half their replies. */
	RANDOM_FAULTS_DUPLICATES = 1 << 4,
	RANDOM_FAULTS_TRAPS = 1 << 5,
	RANDOM_FAULTS_MANAGER = 1 << 6, /* Restarts, reloads, its device removed. */
	RANDOM_FAULTS_LOSS = 1 << 7, /* Some loss or delay, everywhere. */
	RANDOM_FAULTS_REFUSALS = 1 << 8, /* Of one attribute, by one node. */
	RANDOM_FAULTS_SLOWNESS = 1 << 9, /* A slow agent, and a port 0 that is slow or Down. */
	RANDOM_FAULTS_COMMANDS = 1 << 10, /* Drains, undrains, full sweeps and rebalancing. */
	RANDOM_FAULTS_CHURN =
		1 << 11, /* Hosts that keep flapping, rebooting or hanging; a power-on. */
	RANDOM_FAULTS_ALL = (1 << 12) - 1,
};

/* A small fabric of any family, with odd cables, mixed rates and the manager anywhere. */
struct fabric *random_faults_fabric(struct rng *rng);
/* Random settings for a manager. The caller owns them. */
struct config *random_faults_config(struct rng *rng, unsigned tenant_features,
				    const struct fabric *fabric);
/* Some devices lose optional capabilities, for good. Before the world first runs. */
void random_faults_strip_capabilities(struct testbed *testbed);
/* Strikes `count` times, at random intervals from microseconds to seconds. */
void random_faults_inject(struct testbed *testbed, unsigned kinds, unsigned count);
/* Pulls an Active cable between two switches, if a few tries find one. */
void random_faults_pull_trunk(struct testbed *testbed);
/* Heals the manager's own link, and every node but for its slowness. Other cables may stay out. */
void random_faults_heal(struct testbed *testbed);
/* Such as "cables, churn". The caller frees it. */
char *random_faults_describe(unsigned kinds);
