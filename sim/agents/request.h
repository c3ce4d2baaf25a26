/* A Get or Set while an agent serves it. The answer is written over the request. */
#pragma once

#include "sim/state.h"

struct sim_request {
	struct sim *sim;
	struct sim_packet *packet;
	uint32_t arrival; /* The port that it came in by; port 0 if a switch sent it to itself. */
	uint32_t port; /* The end port whose agent serves it. */
	uint16_t attribute;
	uint32_t modifier;
	bool is_set;
	uint8_t *data; /* The attribute, within the packet. */

	/* What the agent leaves for its caller. */
	uint16_t status;
	bool applied;
	uint32_t restart; /* A port to take Down once the answer has left, or NO_INDEX. */
	uint8_t restart_as; /* Its next physical state, or 0 for its default. */
};

/* Gives the request that status. For a Set, counts and describes it in the statistics. */
void sim_refuse(struct sim_request *request, uint16_t status, const char *rule);
/* Status 0x1C for a Set, with the port that the rule is about. */
void sim_refuse_at(struct sim_request *request, uint32_t port, enum sim_rejection kind,
		   const char *rule);

static inline void sim_refuse_value(struct sim_request *request, const char *rule)
{
	sim_refuse(request, UMAD_STATUS_INVALID_ATTR_VALUE, rule);
}
