/* A Get or Set while an agent serves it. The response is written over the request. */
#pragma once

#include "sim/state.h"

struct sim_request {
	struct sim *sim;
	struct sim_packet *packet;
	uint32_t arrival; /* The port of arrival; port 0 if a switch sent the request to itself. */
	uint32_t port; /* The end port whose agent serves the request. */
	uint16_t attribute;
	uint32_t modifier;
	bool is_set;
	uint8_t *data; /* The attribute, within the packet. */

	/* The agent's results. */
	uint16_t status;
	bool applied;
	uint32_t restart; /* A port to take Down after the response has left, or NO_INDEX. */
	uint8_t restart_as; /* That port's next PortPhysicalState, or 0 for LinkDownDefaultState. */
};

/* Sets the response's status. A refused Set is counted in the statistics, with `rule` as reason. */
void sim_refuse(struct sim_request *request, uint16_t status, const char *rule);
/* Refuses a Set with status 0x1C, and names `port` in the statistics. */
void sim_refuse_at(struct sim_request *request, uint32_t port, enum sim_rejection kind,
		   const char *rule);

static inline void sim_refuse_value(struct sim_request *request, const char *rule)
{
	sim_refuse(request, UMAD_STATUS_INVALID_ATTR_VALUE, rule);
}
