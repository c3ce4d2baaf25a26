/*
 * Holds back an SA response until the change that it confirms is on the disk, so that a crash
 * cannot lose what a host has been told. The SA sends through this gate. Changes are written in
 * batches, which are numbered from 1.
 */
#pragma once

#include <sys/queue.h>

#include "mad/io.h"

enum { MAX_HELD_ANSWERS = 1 << 16 };

struct answer_gate {
	struct sm_io io; /* The SA sends through this. */
	struct sm_io *wire;
	/* Returns the batch that a response sent now must wait for, or 0 if it need not wait. */
	uint64_t (*awaited)(struct answer_gate *gate);
	/*
	 * Responses are being sent without waiting. The gate sets this when it is full, and the
	 * owner may set it too. The owner clears it.
	 */
	bool is_forced;
	STAILQ_HEAD(, held_answer) held;
	size_t count;
};

void answer_gate_init(struct answer_gate *gate, struct sm_io *wire,
		      uint64_t (*awaited)(struct answer_gate *gate));
/* Drops the held responses. The hosts will repeat their requests. */
void answer_gate_release(struct answer_gate *gate);
/*
 * Sends the responses that wait for batches up to `finished`, or all responses if `is_forced` is
 * set.
 */
void answer_gate_run(struct answer_gate *gate, uint64_t finished);
