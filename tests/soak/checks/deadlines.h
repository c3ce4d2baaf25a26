/*
 * Judges a single manager during a storm, by the emulator's truth alone: sound hosts are Active and
 * the routes between them work, each within a bound, and max_smps holds. doc/simulator.md defines
 * "sound" and derives the bounds.
 */
#pragma once

#include "tests/soak/harness/sm_harness.h"

enum { DEADLINES_SAMPLE_MS = 100 };

struct bounds {
	uint64_t route_ns; /* To mend a route. */
	uint64_t service_ns; /* To bring a host, a link or a switch into service. */
};

struct deadlines;

/* Borrows the rider, and takes its tap. A node that has been sick stays so to it. */
struct deadlines *deadlines_create(struct sm_harness *harness);
/* Accepts NULL. */
void deadlines_destroy(struct deadlines *deadlines);
/* Call it every DEADLINES_SAMPLE_MS, and before a fault or a call into the rider. */
void deadlines_sample(struct deadlines *deadlines);
/* The manager need not be master before then. */
void deadlines_excuse(struct deadlines *deadlines, uint64_t until_ns);
/* As of now: they grow with each sick node. */
struct bounds deadlines_bounds(const struct deadlines *deadlines);
/* A drain, undrain or rebalance has been asked for, whose search may hold new hosts back. */
void deadlines_note_steering(struct deadlines *deadlines);
/* Returns 0, or -EINVAL and the first late route, or else host, or else excess of SMPs. */
int deadlines_check(const struct deadlines *deadlines, struct error *err);
