#include "daemon/cabling/loss_problems.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/cabling/known_cabling.h"
#include "fabric/cabling/losses.h"
#include "fabric/names.h"
#include "mad/io.h"
#include "routing/graph.h"
#include "util/alloc.h"
#include "util/rng.h"

/* A dying switch's neighbours report their links one by one. */
#define CABLE_GRACE_US SECONDS(1)
/* A host that shuts down drops its links one after another, each within this time of the last. */
#define SHUTDOWN_GRACE_US SECONDS(6)
/* The links of a host or switch that boots do not all train at once. */
#define BOOT_GRACE_US SECONDS(30)

/* A message names this many switches or cables; the problem's places have all. */
enum { MAX_NAMED = 4 };

void cabling_state_excuse(struct cabling_state *cabling, uint32_t port)
{
	if (port == NO_INDEX || cabling->states[port] != CABLE_DOWN)
		return;
	cabling->states[port] = CABLE_EXCUSED;
	if (cabling->fabric->ports[port].peer != NO_INDEX)
		cabling->states[cabling->fabric->ports[port].peer] = CABLE_EXCUSED;
}

bool cabling_state_lacks(const struct cabling_state *cabling, struct fault_key key)
{
	uint32_t port =
		cabling->fabric ? cabling_port(cabling->fabric, key.guid, key.number) : NO_INDEX;

	return port != NO_INDEX && cabling->states[port] != CABLE_UP;
}

bool cabling_state_lacks_switch(const struct cabling_state *cabling, uint32_t port)
{
	return fabric_is_switch_port(cabling->fabric, port) &&
	       cabling->states[fabric_end_port_of(cabling->fabric, port)] != CABLE_UP;
}

/* The losses that have one cause, and are to be reported. */
struct cause {
	struct faults *faults;
	const struct cabling_state *cabling;
	struct loss *losses;
	size_t count;
	struct finding finding;
};

static bool is_expected(const struct cause *cause)
{
	return cause->cabling->kind == FAULT_MISSING;
}

static void raise_problem(const struct cause *cause, struct problem_details details,
			  const char *message)
{
	details.since_us = cause->finding.since_us;
	problems_raise_at(cause->faults->problems, cause->finding.kind, cause->finding.subject,
			  details, "%s", message);
}

/* Switches */

static bool is_behind(const struct cause *cause, uint32_t end_port)
{
	const struct fabric *fabric = cause->cabling->fabric;
	uint32_t exit =
		fabric_is_switch_port(fabric, end_port) ? end_port : fabric->ports[end_port].peer;

	for (size_t i = 0; exit != NO_INDEX && i < cause->count; i++)
		if (fabric->ports[cause->losses[i].port].node == fabric->ports[exit].node)
			return true;
	return false;
}

static void name_managers(const struct cause *cause, struct error *words)
{
	const struct record *record = cause->faults->record;
	const struct fabric *fabric = cause->cabling->fabric;

	RECORD_FOREACH (at, record, ITEM_MANAGER, ANY_SCOPE) {
		uint32_t port = fabric_port_by_guid(fabric, record->items[at].guid);

		if (port != NO_INDEX && is_behind(cause, port))
			error_format(words, "%s; the manager on %s is cut off too", words->text,
				     port_label(fabric, port).text);
	}
}

/* Adds the switches' cables to the places. Returns how many of them lead to hosts. */
static size_t add_cables(const struct cause *cause, struct problem_places *places)
{
	const struct fabric *fabric = cause->cabling->fabric;
	size_t hosts = 0;

	for (size_t i = 0; i < cause->count; i++) {
		uint32_t first = cause->losses[i].port;

		for (uint32_t port = first + 1;
		     port <= first + fabric_node_of(fabric, first)->port_count; port++) {
			uint32_t peer = fabric->ports[port].peer;

			if (peer == NO_INDEX || (peer < port && fabric_is_trunk(fabric, port) &&
						 is_behind(cause, peer)))
				continue;
			problem_places_add_port(places, fabric, port);
			hosts += graph_is_host(fabric, peer);
		}
	}
	return hosts;
}

static void raise_switches(const struct cause *cause)
{
	const struct fabric *fabric = cause->cabling->fabric;
	struct problem_details details = { 0 };
	struct error words;

	for (size_t i = 0; i < cause->count; i++)
		problem_places_add_port(&details.places, fabric, cause->losses[i].port);

	size_t hosts = add_cables(cause, &details.places);
	size_t cables = details.places.count - cause->count;

	error_format(&words, "the switch %s is %s, with %zu cable%s, %zu of them to hosts",
		     port_label(fabric, cause->losses->port).text,
		     is_expected(cause) ? "expected but missing" : "lost", cables,
		     cables == 1 ? "" : "s", hosts);
	if (cause->count > 1)
		error_format(&words, "%s, and with %zu more switch%s:", words.text,
			     cause->count - 1, cause->count == 2 ? "" : "es");
	for (size_t i = 1; i < cause->count && i <= MAX_NAMED; i++)
		error_format(
			&words, "%s%s %s%s", words.text, i > 1 ? "," : "",
			node_plain_name(fabric, fabric->ports[cause->losses[i].port].node).text,
			i == MAX_NAMED && i + 1 < cause->count ? ", ..." : "");
	if (!is_expected(cause))
		name_managers(cause, &words);
	details.severity = hosts ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	raise_problem(cause, details, words.text);
}

/* Cables */

static void raise_cable(const struct cause *cause)
{
	const struct fabric *fabric = cause->cabling->fabric;
	uint32_t port = cause->losses->port;
	struct problem_details details = { 0 };
	struct error words;

	problem_places_add_port(&details.places, fabric, port);
	error_format(&words, "the cable from %s to %s is %s", port_label(fabric, port).text,
		     port_label(fabric, fabric->ports[port].peer).text,
		     is_expected(cause) ? "expected but missing" : "down");
	raise_problem(cause, details, words.text);
}

static void raise_adapters(const struct cause *cause)
{
	const struct fabric *fabric = cause->cabling->fabric;
	struct problem_details details = { 0 };
	struct error words;

	error_format(&words, "the host %s has %u link%s up and %zu %s:",
		     node_host_name(fabric, fabric->ports[cause->losses->port].node).text,
		     cause->losses->links_up, cause->losses->links_up == 1 ? "" : "s", cause->count,
		     is_expected(cause) ? "expected but missing" : "down");
	for (size_t i = 0; i < cause->count; i++) {
		uint32_t port = cause->losses[i].port;

		problem_places_add_port(&details.places, fabric, port);
		if (i < MAX_NAMED)
			error_format(&words, "%s%s %s to %s%s", words.text, i ? "," : "",
				     port_label(fabric, port).text,
				     port_label(fabric, fabric->ports[port].peer).text,
				     i + 1 == MAX_NAMED && i + 1 < cause->count ? ", ..." : "");
	}
	raise_problem(cause, details, words.text);
}

/* All kinds */

static const struct {
	const char *problem;
	void (*raise)(const struct cause *cause);
} kinds[] = {
	[LOSS_SWITCH] = { LOST_SWITCH, raise_switches },
	[LOSS_CABLE] = { LOST_CABLE, raise_cable },
	[LOSS_ADAPTER] = { LOST_ADAPTER, raise_adapters },
};

static uint64_t grace_of(const struct cause *cause, bool has_new_switch)
{
	const struct loss *loss = cause->losses;

	if (loss->kind == LOSS_SWITCH)
		return 0;
	if (has_new_switch)
		return BOOT_GRACE_US;
	if (loss->kind == LOSS_CABLE)
		return CABLE_GRACE_US;

	bool may_be_booting = is_expected(cause) || !cause->faults->knows_hosts_off ||
			      guid_map_get(&cause->faults->hosts_off, loss->cause) != NO_INDEX;

	return may_be_booting ? BOOT_GRACE_US : SHUTDOWN_GRACE_US;
}

static struct fault *fault_of(const struct cause *cause, size_t i)
{
	return faults_find(cause->faults, fault_key_at(cause->cabling->kind, cause->cabling->fabric,
						       cause->losses[i].port));
}

/* If one more of a host's links has gone down, it may be shutting down, so the others wait too. */
static void wait_for_shutdown(const struct cause *cause)
{
	bool has_new_loss = false;

	for (size_t i = 0; i < cause->count; i++)
		has_new_loss |= !fault_of(cause, i);
	for (size_t i = 0; has_new_loss && i < cause->count; i++) {
		struct fault *fault = fault_of(cause, i);

		if (fault && !fault->is_reported)
			fault->due_us =
				MAX(fault->due_us, cause->faults->now_us + SHUTDOWN_GRACE_US);
	}
}

/* Keeps only those of the cause's losses that are due. */
static void report(struct cause *cause, bool has_new_switch)
{
	const struct cabling_state *cabling = cause->cabling;
	struct loss first = *cause->losses;
	uint64_t grace_us = grace_of(cause, has_new_switch);
	size_t kept = 0;

	if (first.kind == LOSS_ADAPTER)
		wait_for_shutdown(cause);
	cause->finding = (struct finding){
		is_expected(cause) ? MISSING_CABLE : kinds[first.kind].problem,
		first.kind == LOSS_ADAPTER
			? first.cause
			: fault_key_hash(fault_key_at(cabling->kind, cabling->fabric, first.port)),
		.content = rng_mix(cabling->changes) + first.links_up,
	};
	for (size_t i = 0; i < cause->count; i++) {
		struct fault_key key =
			fault_key_at(cabling->kind, cabling->fabric, cause->losses[i].port);
		const struct fault *before = faults_find(cause->faults, key);

		/* Disabling the ports that lead to a lost switch does not mend it. */
		if (first.is_excused && !(before && before->is_reported))
			continue;

		struct fault *fault = faults_see(cause->faults, key, grace_us);

		if (fault) {
			finding_add(&cause->finding, fault);
			cause->losses[kept++] = cause->losses[i];
		}
	}
	cause->count = kept;
	if (faults_must_raise(cause->faults, &cause->finding))
		kinds[first.kind].raise(cause);
}

void loss_problems_raise(struct faults *faults, struct cabling_state *cabling, bool has_new_switch)
{
	struct loss *losses;

	RECORD_FOREACH (at, faults->record, ITEM_ACKNOWLEDGED, ANY_SCOPE) {
		struct fault_key key = acknowledged_key(&faults->record->items[at]);

		if (key.kind == cabling->kind)
			cabling_state_excuse(cabling,
					     cabling_port(cabling->fabric, key.guid, key.number));
	}

	size_t count = losses_find(cabling->fabric, cabling->hosts, cabling->states, &losses);
	struct guid_map hosts_off = { 0 };

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && losses[end].kind == losses[first].kind &&
		       losses[end].cause == losses[first].cause)
			end++;
		/* Hosts are switched off on purpose. */
		if (losses[first].kind == LOSS_ADAPTER && !losses[first].links_up)
			guid_map_set(&hosts_off, losses[first].cause, 0);
		else
			report(&(struct cause){ faults, cabling, &losses[first],
						.count = end - first },
			       has_new_switch);
	}
	guid_map_clear(cabling->kind == FAULT_LOST ? &faults->hosts_off : &hosts_off);
	if (cabling->kind == FAULT_LOST) {
		faults->hosts_off = hosts_off;
		faults->knows_hosts_off = true;
	}
	free(losses);
}
