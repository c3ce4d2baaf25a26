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
	struct testbed *testbed;
	void (*inject)(struct churn *churn);
	uint64_t period_ns;
	uint32_t node; /* The host that is next. */
};

enum { MAX_CHURNS = 12 };

struct testbed {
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
	unsigned tenant_features; /* enum tenant_features, for every configuration of this run.
				   */
	struct seen_keys *seen_keys; /* By port, as of its last Set. */
	bool *is_duplicate; /* By node: it has been given another's GUIDs. */
	struct churn churns[MAX_CHURNS];
	size_t churn_count;
	struct deadlines *deadlines; /* Owned, or NULL. testbed_run() has it look. */
};

/* `settings` is keys and values in turn, ending in NULL; or NULL. Nothing is stored on disk. */
struct config *testbed_config(const char *const *settings);
/* Takes `fabric` and `config` over, and starts the manager on fabric->own_port. */
struct testbed *testbed_create(struct fabric *fabric, const struct sim_options *options,
			       struct config *config);
void testbed_destroy(struct testbed *testbed);

/* From now on, audits the fabric for loops after every single write that could make one. */
void testbed_audit_writes(struct testbed *testbed);
void testbed_run(struct testbed *testbed, uint64_t duration_ns);
/*
 * Whether the manager's part of the fabric is as it should be: by the emulator's own audit, in the
 * manager's model and status, and for every host's broadcast. Returns 0, or -EINVAL and the fault.
 */
int testbed_check(struct testbed *testbed, struct error *err);
/* Runs until testbed_check() passes, and returns what that last said. */
int testbed_converge(struct testbed *testbed, uint64_t patience_ns, struct error *err);
uint64_t testbed_sets(struct testbed *testbed);

static inline const struct fabric *testbed_truth(const struct testbed *testbed)
{
	return sim_fabric(testbed->sim);
}

static inline uint64_t testbed_now(const struct testbed *testbed)
{
	return sim_clock(testbed->sim)->now_ns;
}
