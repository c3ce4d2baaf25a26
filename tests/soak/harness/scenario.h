/* A world with a chosen fabric, for tests of one behaviour each. Every call fails the test itself.
 */
#pragma once

#include "tests/unit/unit.h"

#include "sim/audit/audit.h"
#include "sim/faults.h"
#include "tests/soak/harness/testbed.h"

struct fabric *scenario_shape(const char *description);
/* `settings` as for testbed_config(). The world is the test's state, and has not run yet. */
struct testbed *scenario_start(void **state, struct fabric *fabric, const char *const *settings);
/* The same for a shape, once it has converged and the statistics have been cleared. */
struct testbed *scenario_up(void **state, const char *shape, const char *const *settings);
/* As scenario_start(), but agents take 1 ms, as real ones do. Takes `config` over. */
struct testbed *scenario_start_slow(void **state, const char *shape, struct config *config);
/* The same, once it has converged and the statistics have been cleared. */
struct testbed *scenario_up_slow(void **state, const char *shape, const char *const *settings);
int scenario_end(void **state);
#define SCENARIO(test) cmocka_unit_test_teardown(test, scenario_end)

void scenario_converge(struct testbed *testbed);
void scenario_clear_stats(struct testbed *testbed);
uint64_t scenario_gets(struct testbed *testbed);
/* Ordered pairs of Active hosts between which a packet would not arrive. */
unsigned scenario_lost_pairs(const struct testbed *testbed);
/* Runs until no pair is lost, which some must be now. Returns how long that took. */
uint64_t scenario_await_repair(struct testbed *testbed);
/* Runs until the background worker has a job, which then stands still until it is resumed. */
void scenario_pause_background(struct testbed *testbed);
void scenario_resume_background(struct testbed *testbed);
/* NODE or NODE:PORT, in the emulator. A node alone gives its first end port. */
uint32_t scenario_port(const struct testbed *testbed, const char *name);
uint32_t scenario_node(const struct testbed *testbed, const char *name);
/* The message of the manager's first problem of that kind, or "". */
const char *scenario_problem(const struct sm_harness *harness, const char *kind);
