/* Random fabrics, settings and faults for the seeded runs. Everything is drawn from the seed. */
#pragma once

#include "tests/soak/harness/testbed.h"

/* Kinds of fault, as bits. */
enum random_faults_kind {
	RANDOM_FAULTS_CABLES = 1 << 0, /* Cables pulled, flapping, erroring or degraded. */
	RANDOM_FAULTS_REBOOTS = 1 << 1,
	RANDOM_FAULTS_MOVES = 1 << 2, /* Cables swapped, and new ones. */
	RANDOM_FAULTS_SILENCE =
		1 << 3, /* Nodes that are mute, or drop every Set or half their replies. */
	RANDOM_FAULTS_DUPLICATES = 1 << 4,
	RANDOM_FAULTS_TRAPS = 1 << 5,
	RANDOM_FAULTS_MANAGER = 1 << 6, /* The SM restarts, reloads or loses its device. */
	RANDOM_FAULTS_LOSS = 1 << 7, /* Some loss or delay, everywhere. */
	RANDOM_FAULTS_REFUSALS = 1 << 8, /* One node refuses one attribute. */
	RANDOM_FAULTS_SLOWNESS = 1 << 9, /* A slow agent, and a port 0 that is slow or Down. */
	RANDOM_FAULTS_COMMANDS = 1 << 10, /* Drains, undrains, full sweeps and rebalancing. */
	RANDOM_FAULTS_CHURN =
		1 << 11, /* Hosts keep flapping, rebooting or hanging, or all are powered on. */
	RANDOM_FAULTS_ALL = (1 << 12) - 1,
};

/* A small fabric of any shape, with scrambled cabling, mixed speeds and the SM on any port. */
struct fabric *random_faults_fabric(struct rng *rng);
/* Random settings for an SM. The caller owns the result. */
struct config *random_faults_config(struct rng *rng, unsigned tenant_features,
				    const struct fabric *fabric);
/* Permanently takes optional capabilities from a few devices. Call it before the first run. */
void random_faults_strip_capabilities(struct testbed *testbed);
/* Injects `count` faults of those kinds, at random intervals from microseconds to seconds. */
void random_faults_inject(struct testbed *testbed, unsigned kinds, unsigned count);
/* Pulls an Active cable between two switches, if a few tries find one. */
void random_faults_pull_trunk(struct testbed *testbed);
/*
 * Stops the churn, reconnects the SM's port, and undoes every node's faults except slowness. Other
 * cables may stay unplugged.
 */
void random_faults_heal(struct testbed *testbed);
/* Names the kinds, such as "cables, churn". The caller frees the result. */
char *random_faults_describe(unsigned kinds);
