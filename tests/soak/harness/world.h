/* An emulated fabric with its kernels, its hosts and a manager, all in this process. */
#pragma once

#include "sim/hosts/hosts.h"
#include "sim/stats.h"
#include "tests/soak/checks/deadlines.h"
#include "tests/soak/harness/sm_harness.h"

struct seen_keys {
	uint16_t keys[16];
};

/* A fault that strikes hosts again and again, until the calm. */
struct churn {
	struct sim_timer timer;
	struct world *world;
	void (*strike)(struct churn *churn);
	uint64_t period_ns;
	uint32_t node; /* The host that is next. */
};

enum { MAX_CHURNS = 12 };

struct world {
	struct rng rng;
	struct sim_options options;
	struct sim *sim;
	struct sim_kernel *kernel;
	struct sim_hosts *hosts;
	struct sm_harness *harness;
	struct sm_harness *predecessor; /* A master that `rider` is to take over from, or NULL. */
	struct sim_observer observer;
	uint64_t audited_writes;
	bool has_unsafe_write;
	struct error unsafe_write; /* The first. */
	unsigned partition_mgr; /* enum partition_mgr_features, for every configuration of this run.
				 */
	struct seen_keys *seen_keys; /* By port, as of its last Set. */
	bool *twins; /* By node: it has been given another's GUIDs. */
	struct churn churns[MAX_CHURNS];
	size_t churn_count;
	struct deadlines *deadlines; /* Owned, or NULL. world_run() has it look. */
};

/* `settings` is keys and values in turn, ending in NULL; or NULL. Nothing is stored on disk. */
struct config *world_config(const char *const *settings);
/* Takes `fabric` and `config` over, and starts the manager on fabric->own_port. */
struct world *world_create(struct fabric *fabric, const struct sim_options *options,
			   struct config *config);
void world_destroy(struct world *world);

/* From now on, audits the fabric for loops after every single write that could make one. */
void world_audit_writes(struct world *world);
void world_run(struct world *world, uint64_t duration_ns);
/*
 * Whether the manager's part of the fabric is as it should be: by the emulator's own audit, in the
 * manager's model and status, and for every host's broadcast. Returns 0, or -EINVAL and the fault.
 */
int world_check(struct world *world, struct error *err);
/* Runs until world_check() passes, and returns what that last said. */
int world_converge(struct world *world, uint64_t patience_ns, struct error *err);
uint64_t world_sets(struct world *world);

static inline const struct fabric *world_truth(const struct world *world)
{
	return sim_fabric(world->sim);
}

static inline uint64_t world_now(const struct world *world)
{
	return sim_clock(world->sim)->now_ns;
}
