#include "tests/soak/checks/edit_audit.h"

#include <stdarg.h>
#include <stdio.h>

#include "daemon/record/record_drains.h"
#include "fabric/names.h"
#include "mad/smp.h"
#include "sim/audit/audit.h"
#include "util/alloc.h"
#include "util/log.h"

/* A Set that left before a removal may arrive after its answer. */
#define FLIGHT_NS SIM_S(1)

void ledger_fault(struct ledger *ledger, const char *format, ...)
{
	char what[sizeof(ledger->fault.text)];
	va_list args;

	if (ledger->has_fault)
		return;
	va_start(args, format);
	vsnprintf(what, sizeof(what), format, args);
	va_end(args);
	ledger->has_fault = true;
	error_format(&ledger->fault, "at %.6f, %s", (double)world_now(ledger->council->world) / 1e9,
		     what);
	log_info("WRONG: %s", ledger->fault.text);
}

static struct label label_of(const struct ledger *ledger, uint32_t port)
{
	return port_label(world_truth(ledger->council->world), port);
}

static bool holds(const struct ledger *ledger, uint32_t port, uint16_t key)
{
	const uint16_t *keys;

	for (size_t i = sim_pkeys(ledger->council->world->sim, port, &keys); i--;)
		if (keys[i] == key)
			return true;
	return false;
}

static uint16_t key_of(unsigned tenant)
{
	return PKEY_FULL | (FIRST_LEDGER_PKEY + tenant);
}

/* Whether every manager that could have sent a Set has stored the entry. */
static bool all_masters_know(const struct ledger *ledger, const struct ledger_entry *entry)
{
	const struct council *council = ledger->council;

	if (ledger->stray && ledger->stray->manager)
		return false;
	for (size_t i = 0; i < council->count; i++)
		if (council->members[i].rider->manager && !(entry->stored_by & 1U << i) &&
		    member_status(&council->members[i])->state != SM_STANDBY)
			return false;
	return world_now(council->world) > entry->answered_ns + FLIGHT_NS;
}

/*
 * Once a host has rebooted, or the stray has opened its own port, a manager that never heard of the
 * removal has nothing to go by.
 */
static void watch_host(struct ledger *ledger, size_t host)
{
	bool is_opened = ledger->stray && ledger->hosts[host] == ledger->stray->port &&
			 holds(ledger, ledger->hosts[host], FULL_DEFAULT_PKEY);

	for (unsigned tenant = 0; tenant < LEDGER_TENANTS; tenant++) {
		struct ledger_entry *entry = &ledger->entries[tenant][host];
		bool is_held = holds(ledger, ledger->hosts[host], key_of(tenant));

		if (is_held != entry->is_held)
			log_info("KEY: %s %s 0x%04x", label_of(ledger, ledger->hosts[host]).text,
				 is_held ? "gains" : "loses", key_of(tenant));
		if (is_held && !entry->is_held && entry->answered_ns && !entry->grants &&
		    !entry->is_open && (entry->is_lost || all_masters_know(ledger, entry)))
			ledger_fault(ledger,
				     "%s regained P_Key 0x%04x, whose removal was acknowledged",
				     label_of(ledger, ledger->hosts[host]).text, key_of(tenant));
		entry->is_lost = !is_held && (entry->is_lost || entry->is_held) && !is_opened;
		entry->is_held = is_held;
	}
}

static void watch(struct sim_observer *observer, uint32_t port, uint16_t attribute,
		  uint32_t modifier)
{
	struct ledger *ledger = CONTAINER_OF(observer, struct ledger, observer);

	for (size_t host = 0; attribute == UMAD_SM_ATTR_PKEY_TABLE && host < ledger->host_count;
	     host++)
		if (ledger->hosts[host] == port)
			watch_host(ledger, host);
}

void ledger_init(struct ledger *ledger, struct council *council)
{
	const struct fabric *truth = world_truth(council->world);

	*ledger = (struct ledger){ council, .observer.applied = watch };
	for (uint32_t port = 0; port < truth->port_count; port++) {
		if (!fabric_is_live_end_port(truth, port))
			continue;
		if (truth->ports[port].number && ledger->host_count < LEDGER_HOSTS)
			ledger->hosts[ledger->host_count++] = port;
		else if (!truth->ports[port].number && ledger->switch_count < LEDGER_HOSTS)
			ledger->switches[ledger->switch_count++] = port;
	}
	sim_observe(council->world->sim, &ledger->observer);
}

/* Requests */

static uint64_t *under_way_at(struct ledger *ledger, const struct member *member)
{
	return &ledger->under_way[member - ledger->council->members];
}

void ledger_begin(struct ledger *ledger, const struct member *member)
{
	*under_way_at(ledger, member) = ++ledger->requests;
}

void ledger_ask(struct ledger *ledger, const struct member *member, unsigned row, size_t column,
		bool grants)
{
	struct ledger_entry *entry = &ledger->entries[row][column];

	entry->is_open = false;
	for (size_t i = 0; i < MAX_MEMBERS; i++)
		entry->is_open |= entry->request && entry->request == ledger->under_way[i];
	entry->request = *under_way_at(ledger, member);
	entry->grants = grants;
	entry->asked_of |= member_bit(member);
	entry->answered_ns = entry->stored_by = 0;
	entry->is_lost = false;
}

void ledger_blur(struct ledger *ledger, const struct member *member, unsigned row, size_t column,
		 bool grants)
{
	struct ledger_entry *entry = &ledger->entries[row][column];

	entry->asked_of |= member_bit(member);
	entry->is_open |= entry->grants != grants;
}

void ledger_end(struct ledger *ledger, const struct member *member, unsigned stored_by)
{
	uint64_t *request = under_way_at(ledger, member);

	for (unsigned row = 0; stored_by && row <= DRAIN_ROW; row++) {
		for (struct ledger_entry *at = ledger->entries[row];
		     at < ledger->entries[row] + LEDGER_HOSTS; at++) {
			if (at->request != *request)
				continue;
			at->answered_ns = world_now(ledger->council->world);
			at->stored_by = stored_by;
		}
	}
	*request = 0;
}

void ledger_reset(struct ledger *ledger, uint32_t node)
{
	const struct fabric *truth = world_truth(ledger->council->world);

	for (size_t host = 0; host < ledger->host_count; host++) {
		for (unsigned tenant = 0;
		     truth->ports[ledger->hosts[host]].node == node && tenant < LEDGER_TENANTS;
		     tenant++) {
			ledger->entries[tenant][host].is_held = false;
			ledger->entries[tenant][host].is_lost = false;
		}
	}
}

/* At rest */

/* An edit may lose only to one that another manager was given, and only with a problem listed. */
static bool may_have_lost(const struct ledger *ledger, unsigned askers)
{
	return ledger->has_seen_conflict && askers & (askers - 1);
}

static void check_host(struct ledger *ledger, size_t host, unsigned present, bool is_whole)
{
	uint32_t port = ledger->hosts[host];

	for (unsigned tenant = 0; tenant < LEDGER_TENANTS; tenant++) {
		const struct ledger_entry *entry = &ledger->entries[tenant][host];
		bool is_held = holds(ledger, port, key_of(tenant));

		if (!(entry->stored_by & present) || entry->is_open || is_held == entry->grants)
			continue;
		if (is_held)
			ledger_fault(ledger,
				     "%s holds P_Key 0x%04x, whose removal was acknowledged",
				     label_of(ledger, port).text, key_of(tenant));
		else if (is_whole &&
			 !may_have_lost(ledger, entry->asked_of | ledger->redefined_by[tenant]))
			ledger_fault(ledger, "%s lacks P_Key 0x%04x, which it was given",
				     label_of(ledger, port).text, key_of(tenant));
	}
}

static void check_drain(struct ledger *ledger, const struct member *master, size_t column,
			bool is_whole)
{
	const struct ledger_entry *entry = &ledger->entries[DRAIN_ROW][column];
	const struct drains *drains = &manager_drain_book(master->rider->manager)->drains;
	uint32_t port = ledger->switches[column];
	bool is_drained = false;

	for (size_t i = 0; i < drains->count; i++)
		is_drained |= drains->list[i].guid ==
			      fabric_node_of(world_truth(ledger->council->world), port)->guid;
	if (entry->is_open || is_drained == entry->grants)
		return;
	if (!is_drained || (is_whole && !may_have_lost(ledger, entry->asked_of)))
		ledger_fault(ledger, "%s is %sdrained, against the last answer",
			     label_of(ledger, port).text, is_drained ? "" : "not ");
}

void ledger_check(struct ledger *ledger, const struct member *master, unsigned present,
		  bool is_whole)
{
	for (size_t host = 0; host < ledger->host_count; host++) {
		uint32_t port = ledger->hosts[host];
		bool is_own = port == master->rider->port;

		if (!council_connects(ledger->council, master->rider->port, port))
			continue;
		check_host(ledger, host, present, is_whole);
		if (!is_own && holds(ledger, port, FULL_DEFAULT_PKEY))
			ledger_fault(ledger, "%s is a full member of the default partition",
				     label_of(ledger, port).text);
	}
	for (size_t i = 0; i < ledger->switch_count; i++)
		if (ledger->entries[DRAIN_ROW][i].stored_by & present)
			check_drain(ledger, master, i, is_whole);
}
