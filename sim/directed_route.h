/* What one node does with a directed-route SMP: IBA C14-9 on the way out, C14-13 on the way back.
 */
#pragma once

#include "fabric/fabric.h"

enum sim_entry {
	SIM_FROM_HERE, /* The node's own software or agent sends it. */
	SIM_BY_DIRECTION, /* Off a cable, with the permissive LID. */
	SIM_BY_LID, /* At the end of a LID-routed part. */
};

struct sim_step {
	enum { SIM_DISCARD, SIM_TAKE, SIM_OUT_OF_PORT, SIM_ON_TO_LID } action;
	unsigned target; /* The number of a port that exists, or the LID. */
};

/* Whether the SMP's way starts with a LID-routed part, so that its sender leaves it as it is. */
bool sim_directed_starts_by_lid(const uint8_t *mad);
/* Updates the hop pointer and return path. `number` is of the port that it is at. */
struct sim_step sim_directed_step(uint8_t *mad, const struct node *node, unsigned number,
				  enum sim_entry entry);
