#include "tests/fuzz/fuzz_testbed.h"

#include "fabric/topology/shape.h"
#include "tests/fuzz/fuzz.h"
#include "util/alloc.h"

enum { PATIENCE_S = 120, STEP_MS = 37 };

static struct policy *tenants(void)
{
	struct partition_member everybody[] = {
		{ .kind = MEMBER_ALL, .membership = MEMBER_FULL },
	};
	struct partition_member guests[] = {
		{ .kind = MEMBER_ALL_ADAPTERS, .membership = MEMBER_LIMITED },
		{ .kind = MEMBER_SELF, .membership = MEMBER_BOTH },
	};
	char names[][8] = { "shared", "guests" };
	const struct partition partitions[] = {
		{ names[0], 1, ORIGIN_FILE, .members = everybody,
		  .member_count = ARRAY_SIZE(everybody) },
		{ names[1], 2, ORIGIN_FILE, .members = guests, .member_count = ARRAY_SIZE(guests) },
	};
	struct error err;
	struct policy *policy = policy_create(partitions, ARRAY_SIZE(partitions), &err);

	if (!policy)
		fuzz_fail("%s", err.text);
	return policy;
}

struct config *fuzz_testbed_config(uint8_t setup)
{
	struct config *config = testbed_config(NULL);

	config->lmc = setup & SETUP_LMC ? 1 : 0;
	if (setup & SETUP_KEYS) {
		config->m_key = 0x77;
		config->sa_key = SETUP_SA_KEY;
	}
	if (setup & SETUP_TENANTS) {
		policy_put(config->policy);
		config->policy = tenants();
	}
	return config;
}

struct testbed *fuzz_testbed_create(uint8_t setup)
{
	static const char *const shapes[] = { "tree:2,2,2", "tree:3,1,1", "torus:1,3", "pair" };
	struct sim_options options = sim_default_options();
	struct error err;

	options.seed = 1;
	options.lft_capacity = 256;
	options.mft_capacity = 32;
	options.mixed_devices = setup & SETUP_MIXED_DEVICES;

	struct fabric *fabric = shape_build(shapes[setup & SETUP_SHAPE], &err);
	struct testbed *testbed = testbed_create(fabric, &options, fuzz_testbed_config(setup));

	while (!(setup & SETUP_COLD) && !manager_status(testbed->harness->manager)->subnet_up) {
		if (testbed_now(testbed) > SIM_S(PATIENCE_S))
			fuzz_fail("setup %u does not come up", setup);
		fuzz_testbed_settle(testbed);
	}
	return testbed;
}

void fuzz_testbed_settle(struct testbed *testbed)
{
	uint64_t deadline_ns = testbed_now(testbed) + SIM_S(PATIENCE_S);
	const struct sweep_status *status;

	do {
		testbed_run(testbed, SIM_MS(STEP_MS));
		status = manager_status(testbed->harness->manager);
		if (status->is_idle)
			return;
	} while (testbed_now(testbed) < deadline_ns);
	fuzz_fail("after %d s, the manager is still %s", PATIENCE_S, status->phase);
}
