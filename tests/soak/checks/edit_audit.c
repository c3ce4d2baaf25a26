#include "tests/soak/checks/edit_audit.h"

#include <stdarg.h>
#include <stdio.h>

#include "daemon/record/record_drains.h"
#include "fabric/names.h"
#include "mad/smp.h"
#include "sim/audit/audit.h"
#include "util/alloc.h"
#include "util/log.h"

/* A Set(P_KeyTable) sent before a removal may arrive this long after the removal's answer. */
#define FLIGHT_NS SIM_S(1)

void edit_audit_fault(struct edit_audit *edit_audit, const char *format, ...)
{
	char what[sizeof(edit_audit->fault.text)];
	va_list args;

	if (edit_audit->has_fault)
		return;
	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);
	edit_audit->has_fault = true;
	error_format(&edit_audit->fault, "at %.6f, %s",
		     (double)testbed_now(edit_audit->multi_sm->testbed) / 1e9, what);
	log_info("WRONG: %s", edit_audit->fault.text);
}

static struct label label_of(const struct edit_audit *edit_audit, uint32_t port)
{
	return port_label(testbed_truth(edit_audit->multi_sm->testbed), port);
}

static bool has_pkey(const struct edit_audit *edit_audit, uint32_t port, uint16_t key)
{
	const uint16_t *keys;

	for (size_t i = sim_pkeys(edit_audit->multi_sm->testbed->sim, port, &keys); i--;)
		if (keys[i] == key)
			return true;
	return false;
}

static uint16_t key_of(unsigned tenant)
{
	return PKEY_FULL | (FIRST_EDIT_AUDIT_PKEY + tenant);
}

/* Whether every SM that could have sent a Set just now has stored the edit. */
static bool all_masters_know(const struct edit_audit *edit_audit,
			     const struct edit_audit_entry *entry)
{
	const struct multi_sm *multi_sm = edit_audit->multi_sm;

	if (edit_audit->stray && edit_audit->stray->manager)
		return false;
	for (size_t i = 0; i < multi_sm->count; i++)
		if (multi_sm->sms[i].harness->manager && !(entry->stored_by & 1U << i) &&
		    instance_status(&multi_sm->sms[i])->state != SM_STANDBY)
			return false;
	return testbed_now(multi_sm->testbed) > entry->answered_ns + FLIGHT_NS;
}

/*
 * Fails if a host regains a P_Key whose removal was acknowledged. An SM that never heard of the
 * removal must infer it from the port's table. That SM is excused if the table no longer shows the
 * removal, because the host has rebooted or the stray SM has rewritten its own port.
 */
static void check_pkey_write(struct edit_audit *edit_audit, size_t host)
{
	bool is_rewritten = edit_audit->stray &&
			    edit_audit->hosts[host] == edit_audit->stray->port &&
			    has_pkey(edit_audit, edit_audit->hosts[host], FULL_DEFAULT_PKEY);

	for (unsigned tenant = 0; tenant < EDIT_AUDIT_TENANTS; tenant++) {
		struct edit_audit_entry *entry = &edit_audit->entries[tenant][host];
		bool has_key = has_pkey(edit_audit, edit_audit->hosts[host], key_of(tenant));

		if (has_key != entry->has_key)
			log_info("KEY: %s %s 0x%04x",
				 label_of(edit_audit, edit_audit->hosts[host]).text,
				 has_key ? "gains" : "loses", key_of(tenant));
		if (has_key && !entry->has_key && entry->answered_ns && !entry->grants &&
		    !entry->is_ambiguous &&
		    (entry->has_lost_key || all_masters_know(edit_audit, entry)))
			edit_audit_fault(edit_audit,
					 "%s regained P_Key 0x%04x, whose removal was acknowledged",
					 label_of(edit_audit, edit_audit->hosts[host]).text,
					 key_of(tenant));
		entry->has_lost_key =
			!has_key && (entry->has_lost_key || entry->has_key) && !is_rewritten;
		entry->has_key = has_key;
	}
}

static void on_set(struct sim_observer *observer, uint32_t port, uint16_t attribute,
		   uint32_t modifier)
{
	struct edit_audit *edit_audit = CONTAINER_OF(observer, struct edit_audit, observer);

	for (size_t host = 0; attribute == UMAD_SM_ATTR_PKEY_TABLE && host < edit_audit->host_count;
	     host++)
		if (edit_audit->hosts[host] == port)
			check_pkey_write(edit_audit, host);
}

void edit_audit_init(struct edit_audit *edit_audit, struct multi_sm *multi_sm)
{
	const struct fabric *truth = testbed_truth(multi_sm->testbed);

	*edit_audit = (struct edit_audit){ multi_sm, .observer.applied = on_set };
	for (uint32_t port = 0; port < truth->port_count; port++) {
		if (!fabric_is_live_end_port(truth, port))
			continue;
		if (truth->ports[port].number && edit_audit->host_count < EDIT_AUDIT_HOSTS)
			edit_audit->hosts[edit_audit->host_count++] = port;
		else if (!truth->ports[port].number && edit_audit->switch_count < EDIT_AUDIT_HOSTS)
			edit_audit->switches[edit_audit->switch_count++] = port;
	}
	sim_observe(multi_sm->testbed->sim, &edit_audit->observer);
}

/* Requests */

static uint64_t *under_way_at(struct edit_audit *edit_audit, const struct sm_instance *sm)
{
	return &edit_audit->under_way[sm - edit_audit->multi_sm->sms];
}

void edit_audit_begin(struct edit_audit *edit_audit, const struct sm_instance *sm)
{
	*under_way_at(edit_audit, sm) = ++edit_audit->requests;
}

void edit_audit_ask(struct edit_audit *edit_audit, const struct sm_instance *sm, unsigned row,
		    size_t column, bool grants)
{
	struct edit_audit_entry *entry = &edit_audit->entries[row][column];

	entry->is_ambiguous = false;
	for (size_t i = 0; i < MAX_SMS; i++)
		entry->is_ambiguous |= entry->request && entry->request == edit_audit->under_way[i];
	entry->request = *under_way_at(edit_audit, sm);
	entry->grants = grants;
	entry->asked_of |= instance_bit(sm);
	entry->answered_ns = entry->stored_by = 0;
	entry->has_lost_key = false;
}

void edit_audit_ask_maybe(struct edit_audit *edit_audit, const struct sm_instance *sm, unsigned row,
			  size_t column, bool grants)
{
	struct edit_audit_entry *entry = &edit_audit->entries[row][column];

	entry->asked_of |= instance_bit(sm);
	entry->is_ambiguous |= entry->grants != grants;
}

void edit_audit_end(struct edit_audit *edit_audit, const struct sm_instance *sm, unsigned stored_by)
{
	uint64_t *request = under_way_at(edit_audit, sm);

	for (unsigned row = 0; stored_by && row <= DRAIN_ROW; row++) {
		for (struct edit_audit_entry *at = edit_audit->entries[row];
		     at < edit_audit->entries[row] + EDIT_AUDIT_HOSTS; at++) {
			if (at->request != *request)
				continue;
			at->answered_ns = testbed_now(edit_audit->multi_sm->testbed);
			at->stored_by = stored_by;
		}
	}
	*request = 0;
}

void edit_audit_reset(struct edit_audit *edit_audit, uint32_t node)
{
	const struct fabric *truth = testbed_truth(edit_audit->multi_sm->testbed);

	for (size_t host = 0; host < edit_audit->host_count; host++) {
		for (unsigned tenant = 0; truth->ports[edit_audit->hosts[host]].node == node &&
					  tenant < EDIT_AUDIT_TENANTS;
		     tenant++) {
			edit_audit->entries[tenant][host].has_key = false;
			edit_audit->entries[tenant][host].has_lost_key = false;
		}
	}
}

/* Checks once the fabric has settled */

/* An edit may be lost only to an edit made on another SM, and only if a conflict was reported. */
static bool may_have_lost(const struct edit_audit *edit_audit, unsigned askers)
{
	return edit_audit->has_seen_conflict && askers & (askers - 1);
}

static void check_host(struct edit_audit *edit_audit, size_t host, unsigned present, bool is_whole)
{
	uint32_t port = edit_audit->hosts[host];

	for (unsigned tenant = 0; tenant < EDIT_AUDIT_TENANTS; tenant++) {
		const struct edit_audit_entry *entry = &edit_audit->entries[tenant][host];
		bool has_key = has_pkey(edit_audit, port, key_of(tenant));

		if (!(entry->stored_by & present) || entry->is_ambiguous ||
		    has_key == entry->grants)
			continue;
		if (has_key)
			edit_audit_fault(edit_audit,
					 "%s holds P_Key 0x%04x, whose removal was acknowledged",
					 label_of(edit_audit, port).text, key_of(tenant));
		else if (is_whole &&
			 !may_have_lost(edit_audit,
					entry->asked_of | edit_audit->redefined_by[tenant]))
			edit_audit_fault(edit_audit, "%s lacks P_Key 0x%04x, which it was given",
					 label_of(edit_audit, port).text, key_of(tenant));
	}
}

static void check_drain(struct edit_audit *edit_audit, const struct sm_instance *master,
			size_t column, bool is_whole)
{
	const struct edit_audit_entry *entry = &edit_audit->entries[DRAIN_ROW][column];
	const struct drains *drains = &manager_record_drains(master->harness->manager)->drains;
	uint32_t port = edit_audit->switches[column];
	bool is_drained = false;

	for (size_t i = 0; i < drains->count; i++)
		is_drained |=
			drains->list[i].guid ==
			fabric_node_of(testbed_truth(edit_audit->multi_sm->testbed), port)->guid;
	if (entry->is_ambiguous || is_drained == entry->grants)
		return;
	if (!is_drained || (is_whole && !may_have_lost(edit_audit, entry->asked_of)))
		edit_audit_fault(edit_audit, "%s is %sdrained, against the last answer",
				 label_of(edit_audit, port).text, is_drained ? "" : "not ");
}

void edit_audit_check(struct edit_audit *edit_audit, const struct sm_instance *master,
		      unsigned present, bool is_whole)
{
	for (size_t host = 0; host < edit_audit->host_count; host++) {
		uint32_t port = edit_audit->hosts[host];
		bool is_own = port == master->harness->port;

		if (!multi_sm_connects(edit_audit->multi_sm, master->harness->port, port))
			continue;
		check_host(edit_audit, host, present, is_whole);
		if (!is_own && has_pkey(edit_audit, port, FULL_DEFAULT_PKEY))
			edit_audit_fault(edit_audit, "%s is a full member of the default partition",
					 label_of(edit_audit, port).text);
	}
	for (size_t i = 0; i < edit_audit->switch_count; i++)
		if (edit_audit->entries[DRAIN_ROW][i].stored_by & present)
			check_drain(edit_audit, master, i, is_whole);
}
