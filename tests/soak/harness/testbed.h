/*
 * A testbed: an emulated fabric with its kernels, its IPoIB hosts and one SM, all in this process
 * and in virtual time. Also the check that the SM has brought that fabric into the right state.
 */
#pragma once

#include "sim/hosts/hosts.h"
#include "sim/stats.h"
#include "tests/soak/checks/deadlines.h"
#include "tests/soak/harness/sm_harness.h"

struct seen_keys {
	uint16_t keys[16];
};

/* A fault that recurs on hosts until random_faults_heal(). */
struct churn {
	struct sim_timer timer;
	struct testbed *testbed;
	void (*inject)(struct churn *churn);
	uint64_t period_ns;
	uint32_t node; /* The host that the fault last affected. */
};

enum { MAX_CHURNS = 12 };

struct testbed {
	struct rng rng;
	struct sim_options options;
	struct sim *sim;
	struct sim_kernel *kernel;
	struct sim_hosts *hosts;
	struct sm_harness *harness;
	struct sm_harness *predecessor; /* A master that `harness` will take over from, or NULL. */
	const struct sm_harness *stalled; /* The manager that was last frozen, or NULL. */
	struct sim_observer observer;
	uint64_t audited_writes;
	bool has_unsafe_write;
	struct error unsafe_write; /* The first Set that failed the audit. */
	unsigned tenant_features; /* enum tenant_features, the same for every reload of this run. */
	struct seen_keys *seen_keys; /* By port: its first P_Keys after the last Set. */
	bool *is_duplicate; /* By node: whether it has been given another node's GUIDs. */
	struct churn churns[MAX_CHURNS];
	size_t churn_count;
	struct deadlines *deadlines; /* Owned, or NULL. testbed_run() takes its samples. */
};

/* `settings` is NULL, or alternating keys and values up to NULL. There is no state directory. */
struct config *testbed_config(const char *const *settings);
/* Takes ownership of `fabric` and `config`, and starts the SM on fabric->own_port. */
struct testbed *testbed_create(struct fabric *fabric, const struct sim_options *options,
			       struct config *config);
void testbed_destroy(struct testbed *testbed);

/* From now on, checks for loops and for unsafe P_Key tables after every single Set. */
void testbed_audit_writes(struct testbed *testbed);
void testbed_run(struct testbed *testbed, uint64_t duration_ns);
/*
 * Checks the SM's part of the fabric: the emulator's audits pass, the SM's model matches the real
 * cables, its status lists what is lost and no other problem, every broadcast reaches each host
 * once, and partitions are enforced. Returns 0, or -EINVAL with the failure in `err`.
 */
int testbed_check(struct testbed *testbed, struct error *err);
/* Runs until testbed_check() passes or `patience_ns` is over, and returns the last result. */
int testbed_converge(struct testbed *testbed, uint64_t patience_ns, struct error *err);
uint64_t testbed_sets(struct testbed *testbed);

/* The fabric as it really is, as opposed to the SM's model of it. */
static inline const struct fabric *testbed_truth(const struct testbed *testbed)
{
	return sim_fabric(testbed->sim);
}

static inline uint64_t testbed_now(const struct testbed *testbed)
{
	return sim_clock(testbed->sim)->now_ns;
}
