/*
 * A dialect is one kind of fabric, as the sweep must speak to it. Everything that differs between
 * kinds is in this table: the packets and attributes, and the order in which a round writes them to
 * bring ports up. The rest of the sweep works on decoded attributes, and is the same for all.
 */
#pragma once

#include "mad/codec.h"

struct dialect {
	const struct codec *codec;
	/* What a round writes, in order; see sweep/program/program.c. */
	const struct program_step *steps;
	size_t step_count;
};

extern const struct dialect infiniband_dialect;
