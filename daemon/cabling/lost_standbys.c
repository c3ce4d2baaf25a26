#include "daemon/cabling/lost_standbys.h"

#include "fabric/names.h"

/* A manager that is starting, or has lost some polls, is missing from the status for a moment. */
#define GRACE_US SECONDS(2)
#define RESTART_US ((int64_t)SECONDS(30))

bool lost_standbys_has(const struct record *record, const struct sweep_status *status,
		       uint64_t guid)
{
	for (size_t i = 0; i < status->manager_count; i++)
		if (status->managers[i].guid == guid)
			return false;
	return guid != status->own_guid &&
	       record_get(record, &(struct record_item){ ITEM_MANAGER, .guid = guid });
}

static bool is_behind_lost_switch(const struct faults *faults, const struct fabric *known,
				  uint32_t port)
{
	uint32_t exit = port == NO_INDEX || fabric_is_switch_port(known, port)
				? port
				: known->ports[port].peer;

	if (!fabric_is_switch_port(known, exit))
		return false;

	const struct fault *loss = faults_find(
		faults, fault_key_at(FAULT_LOST, known, fabric_end_port_of(known, exit)));

	return loss && loss->problem;
}

static void report(struct faults *faults, const struct record_item *manager, enum sm_sign sign,
		   const struct fabric *known)
{
	static const char *const words[] = {
		[SM_SIGN_UNREACHABLE] = "is lost: its port is not on the subnet",
		[SM_SIGN_NONE] = "is lost: it is not running",
		[SM_SIGN_IS_SM] = "is lost: it does not answer",
	};
	struct fault_key key = { manager->guid, .kind = FAULT_MANAGER };
	uint32_t port = fabric_port_by_guid(known, manager->guid);
	struct fault *fault = faults_find_or_add(faults, key);

	fault->was_stopped |= !fault->is_reported && sign == SM_SIGN_NONE;
	fault = faults_see(faults, key, GRACE_US);
	if (!fault || is_behind_lost_switch(faults, known, port))
		return;

	int64_t left_us =
		fault->was_stopped ? fault->since_us + RESTART_US - faults->time_of_day_us : 0;
	struct problem_details details = { .severity =
						   left_us > 0 ? SEVERITY_NOTICE : SEVERITY_WARNING,
					   .since_us = fault->since_us };
	struct finding finding = { LOST_STANDBY, manager->guid,
				   .content = sign << 8 | details.severity };

	if (left_us > 0)
		faults_look_again_in(faults, left_us);
	finding_add(&finding, fault);
	if (!faults_must_raise(faults, &finding))
		return;
	if (port != NO_INDEX)
		problem_places_add_port(&details.places, known, port);
	problems_raise_at(faults->problems, LOST_STANDBY, manager->guid, details,
			  "the standby on %s %s",
			  port == NO_INDEX ? manager->text ?: "?" : port_label(known, port).text,
			  left_us > 0 ? "has stopped, and is expected back" : words[sign]);
}

void lost_standbys_raise(struct faults *faults, struct sweep *sweep, const struct fabric *known)
{
	const struct sweep_status *status = sweep_status(sweep);

	RECORD_FOREACH (at, faults->record, ITEM_MANAGER, ANY_SCOPE) {
		const struct record_item *manager = &faults->record->items[at];

		if (lost_standbys_has(faults->record, status, manager->guid))
			report(faults, manager, sweep_sm_sign(sweep, manager->guid), known);
	}
}
