#include "sim/agents/request.h"

#include <inttypes.h>
#include <stdio.h>

#include "fabric/names.h"

static void record(struct sim_request *request, uint32_t port, enum sim_rejection kind,
		   const char *rule)
{
	struct sim_stats *stats = &request->sim->stats;
	const char *name =
		mad_is_smp(request->packet->mad) ? sim_attribute_name(request->attribute) : NULL;
	char number[8];

	snprintf(number, sizeof(number), "0x%04x", request->attribute);
	stats->rejected_sets[kind]++;
	snprintf(stats->last_rejection[kind], sizeof(stats->last_rejection[kind]),
		 "%.200s: Set(%s), modifier 0x%" PRIx32 ": %s",
		 port_label(request->sim->fabric, port).text, name ?: number, request->modifier,
		 rule);
}

void sim_refuse(struct sim_request *request, uint16_t status, const char *rule)
{
	request->status = status;
	if (request->is_set)
		record(request, request->port, SIM_REJECTED_VALUE, rule);
}

void sim_refuse_at(struct sim_request *request, uint32_t port, enum sim_rejection kind,
		   const char *rule)
{
	request->status = UMAD_STATUS_INVALID_ATTR_VALUE;
	record(request, port, kind, rule);
}
