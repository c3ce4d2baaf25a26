#include "daemon/cabling/erroring_links.h"

#include <string.h>

#include "fabric/cabling/known_cabling.h"

void erroring_links_resume(const struct faults *faults, struct perfmgr *perfmgr,
			   const struct fabric *live)
{
	for (size_t i = 0; i < faults->count; i++) {
		const struct fault *fault = &faults->list[i];
		uint32_t port = cabling_port(live, fault->key.guid, fault->key.number);

		if (fault->key.kind == FAULT_ERRORS && port != NO_INDEX &&
		    live->ports[port].peer != NO_INDEX &&
		    fault_far_end(live, port) == fault->far_end)
			perfmgr_resume_errors(perfmgr, live,
					      (struct former_errors){ port, fault->since_us,
								      fault->loses_packets != 0 });
	}
}

void erroring_links_note(struct faults *faults, const struct fabric *known)
{
	for (size_t i = 0; i < faults->problems->count; i++) {
		const struct problem *problem = &faults->problems->list[i];

		if (strcmp(problem->kind, LINK_ERRORS) != 0 || !problem->places.count)
			continue;

		struct problem_end end = problem->places.list->at;
		uint32_t port = cabling_port(known, end.guid, end.port);

		if (port == NO_INDEX || known->ports[port].peer == NO_INDEX)
			continue;

		struct fault *fault =
			faults_find_or_add(faults, fault_key_at(FAULT_ERRORS, known, port));

		faults->has_changed |= fault->since_us != problem->since_us;
		faults_set_reported(faults, fault, true);
		fault->is_seen = true;
		fault->since_us = problem->since_us;
		fault->far_end = fault_far_end(known, port);
	}
}

void erroring_links_note_losses(struct faults *faults, const struct fabric *live, uint32_t port,
				bool loses_packets)
{
	struct fault *fault = faults_find(faults, fault_key_at(FAULT_ERRORS, live, port));

	if (!fault || fault->loses_packets == loses_packets)
		return;
	fault->loses_packets = loses_packets;
	faults->has_changed = true;
	faults->has_new_report |= loses_packets;
}
