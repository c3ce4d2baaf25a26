/*
 * How one node handles a directed-route SMP (IBA 14.2.2.2): C14-9 for a request, and C14-13 for a
 * response. Linux implements the same rules in core/smi.c.
 */
#pragma once

#include "fabric/fabric.h"

enum sim_entry {
	SIM_FROM_HERE, /* The node's own software or agent is sending the SMP. */
	SIM_BY_DIRECTION, /* The SMP arrived over a link, with the permissive DLID. */
	SIM_BY_LID, /* The SMP arrived at the end of a LID-routed part. */
};

struct sim_step {
	enum { SIM_DISCARD, SIM_TAKE, SIM_OUT_OF_PORT, SIM_ON_TO_LID } action;
	unsigned target; /* A valid port number, or the DLID for SIM_ON_TO_LID. */
};

/*
 * Whether the SMP's route begins with a LID-routed part. If so, the sender does not touch the hop
 * pointer (IBA 14.2.2; Linux, handle_outgoing_dr_smp() in core/mad.c).
 */
bool sim_directed_starts_by_lid(const uint8_t *mad);
/*
 * Updates the hop pointer and the return path, and says where the SMP goes next. `number` is the
 * port by which the SMP arrived, or the port that is sending it.
 */
struct sim_step sim_directed_step(uint8_t *mad, const struct node *node, unsigned number,
				  enum sim_entry entry);
