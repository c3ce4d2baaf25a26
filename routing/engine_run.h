/* One run of one engine, from the request to the verifier's verdict. */
#pragma once

#include "routing/engine.h"
#include "routing/verify/turn_counts.h"

struct trial_request {
	struct routing_job job; /* Without a plan. `previous` may be any plan, or NULL. */
	const struct routing_engine *engine; /* If NULL, the file or plug-in below is asked. */
	const char *supplier, *routing_file;
	bool afresh;
	struct tally *tally; /* For the verifier; may be NULL. */
};

/* A verified plan and its proof, or neither. */
struct outcome {
	struct plan *plan;
	struct channels *proof;
};

struct outcome trial_run(const struct trial_request *request, struct error *err);
void trial_discard(struct outcome outcome);
