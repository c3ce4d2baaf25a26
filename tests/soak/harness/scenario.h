/*
 * cmocka helpers for tests that each show one behaviour on a testbed with a chosen fabric. On an
 * error, these functions fail the test.
 */
#pragma once

#include "tests/unit/unit.h"

#include "sim/audit/audit.h"
#include "sim/faults.h"
#include "tests/soak/harness/testbed.h"

struct fabric *scenario_shape(const char *description);
/*
 * Creates a testbed as the test's state, but does not run it. `settings` is as for
 * testbed_config().
 */
struct testbed *scenario_start(void **state, struct fabric *fabric, const char *const *settings);
/* Like scenario_start() for a shape, but runs until converged and then clears the statistics. */
struct testbed *scenario_up(void **state, const char *shape, const char *const *settings);
/* Like scenario_start(), but agents take a realistic 1 ms for each MAD. Takes over `config`. */
struct testbed *scenario_start_slow(void **state, const char *shape, struct config *config);
/* Like scenario_up(), with agents that take 1 ms. */
struct testbed *scenario_up_slow(void **state, const char *shape, const char *const *settings);
int scenario_end(void **state);
#define SCENARIO(test) cmocka_unit_test_teardown(test, scenario_end)

void scenario_converge(struct testbed *testbed);
void scenario_clear_stats(struct testbed *testbed);
uint64_t scenario_gets(struct testbed *testbed);
/* Counts the ordered pairs of Active hosts between which a packet would be lost. */
unsigned scenario_lost_pairs(const struct testbed *testbed);
/* Asserts that some pair is lost now, runs until none is, and returns how long that took. */
uint64_t scenario_await_repair(struct testbed *testbed);
/* Runs until the background worker has a job, and then suspends that worker. */
void scenario_pause_background(struct testbed *testbed);
void scenario_resume_background(struct testbed *testbed);
/* Looks up NODE or NODE:PORT in the emulator. A node alone gives its first end port. */
uint32_t scenario_port(const struct testbed *testbed, const char *name);
uint32_t scenario_node(const struct testbed *testbed, const char *name);
/* The message of the manager's first problem of that kind, or "". */
const char *scenario_problem(const struct sm_harness *harness, const char *kind);
