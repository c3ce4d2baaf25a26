/* One run of one engine, from the request to the verifier's verdict. */
#pragma once

#include "routing/engine.h"
#include "routing/verify/turn_counts.h"

struct engine_run_request {
	struct routing_job job; /* Without a plan. `previous` may be any plan, or NULL. */
	bool afresh;
	struct turn_counts *turn_counts; /* For the verifier; may be NULL. */
};

/* A verified plan and its proof, or neither. */
struct outcome {
	struct plan *plan;
	struct channels *proof;
};

struct outcome engine_run(const struct engine_run_request *request, struct error *err);
void engine_run_discard(struct outcome outcome);
