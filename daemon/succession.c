#include "daemon/succession.h"

#include <errno.h>
#include <stdlib.h>

#include "daemon/policy_heir.h"
#include "daemon/policy_json.h"
#include "fabric/names.h"
#include "mad/smp.h"
#include "sa/image_install.h"
#include "util/alloc.h"
#include "util/log.h"

#define COUNT_INTERVAL_US MILLISECONDS(50)
/* With no P_Key table read for so long, the rest will not be. */
#define STALL_US SECONDS(10)

void succession_release(struct succession *succession)
{
	mirror_reset(&succession->mirror);
	free(succession->policy_text);
	free(succession->witnesses);
}

static uint64_t now(const struct succession *succession)
{
	return succession->mirror.io->now_us(succession->mirror.io);
}

/* As a standby */

static void hear_policy(struct succession *succession)
{
	const struct blob *section = &succession->mirror.copy.sections[SECTION_POLICY];
	char *text = xcalloc(section->length + 1, 1);
	struct error err;

	if (section->length)
		memcpy(text, section->bytes, section->length);
	if (!succession->mirror.is_from_weft) {
		tenancy_doubt(succession->tenancy, false);
		free(text);
		text = NULL;
	} else if (!succession->policy_text || strcmp(text, succession->policy_text) != 0) {
		struct policy *policy = *text ? policy_decode(text, &err) : NULL;

		if (policy) {
			policy->is_defined = true;
			tenancy_inherit(succession->tenancy, policy);
		} else {
			if (*text)
				log_warning("cannot read the master's partitions: %s", err.text);
			tenancy_doubt(succession->tenancy, !*text);
		}
	}
	free(succession->policy_text);
	succession->policy_text = text;
}

static void note_master(struct succession *succession, const struct sweep_status *status)
{
	for (size_t i = 0; i < status->manager_count; i++) {
		const struct manager_info *manager = &status->managers[i];

		if (manager->state != SM_MASTER || manager->guid == succession->master_guid)
			continue;
		succession->master_guid = manager->guid;
		/* A policy from the one before is still the best that we know. */
		if (!succession->policy_text)
			tenancy_doubt(succession->tenancy, false);
		return;
	}
}

/* As master */

static void call_witnesses(struct succession *succession, const struct fabric *fabric)
{
	free(succession->witnesses);
	succession->witnesses = xcalloc(fabric->port_count, sizeof(*succession->witnesses));
	succession->witness_count = 0;
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].number && fabric_is_in_service(fabric, port))
			succession->witnesses[succession->witness_count++] = port;
}

void succession_publish(struct succession *succession, const struct view *view)
{
	bool was_in_office = succession->is_in_office;

	succession->is_in_office = view->plan;
	if (was_in_office && !view->plan)
		succession->master_guid = 0;
	if (was_in_office || !view->plan)
		return;
	call_witnesses(succession, view->fabric);
	succession->progress_us = now(succession);
	if (succession->mirror.has_copy)
		image_install(succession->sa, &succession->mirror.copy,
			      tenancy_for_ports(succession->tenancy)->is_defined);
	mirror_reset(&succession->mirror);
	free(succession->policy_text);
	succession->policy_text = NULL;
}

static bool is_read(const struct succession *succession, uint32_t port)
{
	const struct recall *recall = sweep_recall(succession->sweep);
	uint8_t keys[SMP_DATA_SIZE];

	return recall->get(recall, port, UMAD_SM_ATTR_PKEY_TABLE, 0, keys);
}

/* `first` gets an adapter's or router's port whose table is unread, or NO_INDEX. */
static bool is_still_reading(struct succession *succession, uint32_t *first)
{
	const struct fabric *fabric = sweep_view(succession->sweep)->fabric;
	size_t unread = 0;

	*first = NO_INDEX;
	for (uint32_t port = fabric->port_count; port--;) {
		if (fabric_is_live_end_port(fabric, port) && fabric->ports[port].number &&
		    !is_read(succession, port)) {
			unread++;
			*first = port;
		}
	}
	if (unread != succession->unread)
		succession->progress_us = now(succession);
	succession->unread = unread;
	return unread && now(succession) < succession->progress_us + STALL_US;
}

static struct policy *ask_ports(const struct succession *succession, const uint32_t *ports,
				size_t count, struct error *err)
{
	struct witnesses witnesses = { sweep_view(succession->sweep)->fabric,
				       sweep_recall(succession->sweep), ports, count,
				       succession->master_guid };

	return policy_from_ports(tenancy_policy(succession->tenancy),
				 tenancy_config(succession->tenancy), &witnesses, err);
}

static uint64_t resolve_doubt(struct succession *succession)
{
	size_t count = 0;
	struct error err;
	uint32_t unread;

	if (now(succession) < succession->count_us)
		return succession->count_us;
	succession->count_us = now(succession) + COUNT_INTERVAL_US;
	if (is_still_reading(succession, &unread))
		return succession->count_us;
	for (size_t i = 0; i < succession->witness_count; i++)
		if (is_read(succession, succession->witnesses[i]))
			succession->witnesses[count++] = succession->witnesses[i];
	succession->witness_count = count;

	struct policy *policy = ask_ports(succession, succession->witnesses, count, &err);

	if (policy) {
		tenancy_inherit(succession->tenancy, policy);
		return now(succession); /* The sweep has work to do. */
	}
	problems_raise(succession->mirror.problems, POLICY_DIFFERS, 0,
		       "no P_Key is written until a reload, since those that the last master left "
		       "cannot be kept as partitions: %s",
		       err.text);
	return succession->count_us = now(succession) + STALL_US;
}

uint64_t succession_run(struct succession *succession)
{
	const struct sweep_status *status = sweep_status(succession->sweep);
	bool is_standby = status->state == SM_STANDBY;
	uint32_t master_lid = is_standby ? status->master_lid : 0;

	tenancy_set_following(succession->tenancy, is_standby);
	if (is_standby)
		note_master(succession, status);
	if (succession->mirror.policy_news) {
		const struct blob *drains = &succession->mirror.copy.sections[SECTION_DRAINS];

		hear_policy(succession);
		drain_book_inherit(succession->drain_book, drains->bytes, drains->length);
	}
	succession->mirror.policy_news = false;
	if (succession->is_in_office && tenancy_is_in_doubt(succession->tenancy))
		return resolve_doubt(succession);
	return mirror_run(&succession->mirror, master_lid,
			  tenancy_config(succession->tenancy)->sa_key,
			  tenancy_policy(succession->tenancy));
}

int succession_check_ports(struct succession *succession, struct error *err)
{
	const struct fabric *fabric = sweep_view(succession->sweep)->fabric;
	uint32_t unread;

	if (!succession->is_in_office)
		return error_set(err, -EBUSY,
				 "the ports' P_Keys have not been read yet, and may be another "
				 "manager's: try again when the subnet is up");
	if (is_still_reading(succession, &unread))
		return -EAGAIN;
	if (unread != NO_INDEX)
		return error_set(err, -EBUSY,
				 "the P_Keys of %s cannot be read, and may be another manager's: "
				 "configure partitions in a file first",
				 port_label(fabric, unread).text);

	/* A port that was not in service at the takeover may hold another manager's keys too. */
	uint32_t *ports = xcalloc(fabric->port_count, sizeof(*ports));
	size_t count = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].number && fabric_is_live_end_port(fabric, port))
			ports[count++] = port;

	struct policy *held = ask_ports(succession, ports, count, err);
	bool agrees = held == tenancy_policy(succession->tenancy);

	policy_put(held);
	free(ports);
	return agrees ? 0 : error_set(err, -EBUSY, "%s", tenancy_foreign_refusal);
}
