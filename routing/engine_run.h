/*
 * Runs one engine once: sets up its plan, hides avoided switches and cables from it, and has the
 * result verified. The router decides which engine to run.
 */
#pragma once

#include "routing/engine.h"
#include "routing/verify/turn_counts.h"

struct engine_run_request {
	/* Its `plan` is unset. Its `previous` may be any engine's plan, or NULL. */
	struct routing_job job;
	/* The engine is not shown `previous`, and solves from scratch. */
	bool afresh;
	struct turn_counts *turn_counts; /* For the verifier; may be NULL. */
};

/* A verified plan and the verifier's channel dependency graph for it. Both are NULL on failure. */
struct outcome {
	struct plan *plan;
	struct channels *proof;
};

struct outcome engine_run(const struct engine_run_request *request, struct error *err);
void engine_run_discard(struct outcome outcome);
