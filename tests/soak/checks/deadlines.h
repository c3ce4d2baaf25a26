/*
 * Checks that a single SM keeps up while faults are being injected. Healthy hosts must turn Active,
 * and broken routes between them must be repaired, each within a time bound. The SM must also keep
 * to max_smps. The checks read only the emulator's state, never what the SM believes.
 *
 * A node is "sick" once it has been mute, lossy, slow, refusing or a duplicate. A link or a host is
 * "due" once the SM has had enough time to bring it into service without using a sick node.
 * doc/simulator.md defines both terms exactly, and derives the bounds.
 */
#pragma once

#include "tests/soak/harness/sm_harness.h"

enum { DEADLINES_SAMPLE_MS = 100 };

struct bounds {
	uint64_t route_ns; /* The time allowed to repair a route. */
	/* The time allowed to bring a host, a link or a switch into service. */
	uint64_t service_ns;
};

struct deadlines;

/*
 * Borrows `harness`, and installs its own tap there. A node that was once sick counts as sick for
 * as long as this object lives.
 */
struct deadlines *deadlines_create(struct sm_harness *harness);
/* Accepts NULL. */
void deadlines_destroy(struct deadlines *deadlines);
/* Call this every DEADLINES_SAMPLE_MS, and before each fault or direct call into the SM. */
void deadlines_sample(struct deadlines *deadlines);
/* Tells the checks that the SM need not be master before `until_ns`. */
void deadlines_excuse(struct deadlines *deadlines, uint64_t until_ns);
/* Returns the current bounds, which grow with each sick node. */
struct bounds deadlines_bounds(const struct deadlines *deadlines);
/* Notes a drain, undrain or rebalance, whose search for a lossless order may delay new hosts. */
void deadlines_note_drain_change(struct deadlines *deadlines);
/*
 * Returns 0, or -EINVAL with the first late route, or failing that the first late host, or failing
 * that the first excess of SMPs.
 */
int deadlines_check(const struct deadlines *deadlines, struct error *err);
