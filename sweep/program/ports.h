/*
 * Sends Set(PortInfo): decides when each port gets its settings, and takes links from Init through
 * Armed to Active.
 */
#pragma once

#include "sweep/survey.h"

/* In the order in which a round takes them. */
enum port_step {
	/* Our own port goes alone, since its Set may restart the link that all SMPs cross. */
	PORTS_OWN,
	PORTS_SWITCHES, /* Switch LIDs; MTU and VLs of external ports. */
	PORTS_ARM_TRUNKS, /* Links between switches. */
	PORTS_ACTIVATE_TRUNKS,
	PORTS_HOSTS, /* Adapters and routers that are not in service. */
	PORTS_ARM_HOSTS, /* All other links, and enhanced ports 0. */
	/*
	 * The switches' ends of those links, and our own port. A host joins its groups as soon as
	 * it is Active, so its way to the SA and back must be open by then.
	 */
	PORTS_ACTIVATE_ACCESS,
	PORTS_ACTIVATE_HOSTS,
	PORTS_IN_SERVICE, /* Last, so that the SA is ready for hosts that are told to reregister. */
};

/* Starts zeroed but for `survey`. */
struct port_writer {
	struct survey *survey;
	struct index_list unfinished; /* The only ports that steps look at. */
	size_t left; /* How many of those this step has yet to look at. */
	enum port_step step;
	const bool *switch_ready;
};

void ports_release(struct port_writer *writer);
/* Finds the ports that may need a Set. */
void ports_list(struct port_writer *writer);
/* Whether one of those ports joins two switches, and is not Active. */
bool ports_have_inactive_trunk(const struct port_writer *writer);
/*
 * Begins a step, and borrows `switch_ready`, which is by switch index. A link is armed only if the
 * switches at its ends are ready.
 */
void ports_begin(struct port_writer *writer, enum port_step step, const bool *switch_ready);
/* Queues more of the step's Sets. Returns whether none is left. */
bool ports_write(struct port_writer *writer);
/* Takes the link Down, from which it returns to Init. */
void ports_restart_link(struct survey *survey, uint32_t port);
/* With `trust`, assumes that Active ports already have the settings that agents need not echo. */
void ports_trust_in_service(struct survey *survey, bool trust);
/* How many ports still need a Set that is worth trying. Raises and ends their problems. */
uint32_t ports_unfinished(struct survey *survey);
