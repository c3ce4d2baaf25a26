/*
 * Stands between the SA and the wire, and holds an answer back until the changes that it may speak
 * of are on the disk. Batches of changes are numbered from 1.
 */
#pragma once

#include <sys/queue.h>

#include "mad/io.h"

enum { MAX_HELD_ANSWERS = 1 << 16 };

struct answer_gate {
	struct sm_io io; /* For the SA. */
	struct sm_io *wire;
	/* The batch that an answer given now must wait for, or 0 for none. */
	uint64_t (*awaited)(struct answer_gate *gate);
	bool is_forced; /* An answer has had to go without its batch. The owner may set it too, and
			   clears it. */
	STAILQ_HEAD(, held_answer) held;
	size_t count;
};

void answer_gate_init(struct answer_gate *gate, struct sm_io *wire,
		      uint64_t (*awaited)(struct answer_gate *gate));
/* Drops what is held: hosts ask again. */
void answer_gate_release(struct answer_gate *gate);
/* Sends the answers that wait for batches up to `finished`, or all if it is forced. */
void answer_gate_run(struct answer_gate *gate, uint64_t finished);
