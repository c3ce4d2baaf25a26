/* The SM's state machine (IBA 14.4.1), as a pure function. */
#pragma once

#include "sweep/status.h"

/* SMInfo's four states, subdivided where weft behaves differently within one. */
enum sm_role {
	ROLE_NONE, /* Returned by sm_next() if the event does not apply. */
	ROLE_NOT_ACTIVE,
	ROLE_STANDBY,
	ROLE_LOCKED_OUT, /* A standby that lacks the M_Key. The others see it as not active. */
	ROLE_DISCOVERING,
	ROLE_TAKING_OVER, /* Discovering, after the master has handed the subnet over. */
	ROLE_MASTER,
	ROLE_MASTER_IN_DOUBT, /* A master that writes nothing until it has polled the other SMs. */
	ROLE_MASTER_CONTESTED, /* Likewise, and a second master has written to the fabric. */
	ROLE_COUNT
};

enum sm_event {
	EVENT_PORT_LOST, /* Our port has closed, or its link is down. */
	EVENT_ELECTION_WON,
	EVENT_ELECTION_LOST,
	EVENT_MASTER_GONE,
	EVENT_DOUBT, /* This process was stopped for long, or another SM may outrank us. */
	EVENT_SECOND_MASTER,
	EVENT_LOCKED_OUT,
	EVENT_LET_IN, /* We have the M_Key again. */
	/* Set(SMInfo), by its modifier. */
	EVENT_HANDOVER,
	EVENT_DISABLE,
	EVENT_STANDBY,
	EVENT_DISCOVER,
	EVENT_COUNT
};

enum sm_role sm_next(enum sm_role role, enum sm_event event);
enum sm_state sm_state_of(enum sm_role role);
