/* The command `why`: what is wrong with a node or port and what to do, or that nothing is. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/commands/handlers.h"
#include "fabric/lookup.h"
#include "fabric/names.h"
#include "fabric/problem_kinds.h"
#include "sa/mcast/refusals.h"
#include "sa/sa.h"
#include "util/alloc.h"

/*
 * The limit is well above the number of adapters in one host. It is needed because a
 * factory-default NodeDescription can match thousands of nodes.
 */
enum { MAX_NODES = 64, US_PER_S = 1000000 };

/* What is being asked about one node, and what has been found so far. */
struct inquiry {
	const struct evidence *evidence;
	const struct fabric *fabric;
	uint32_t node, first, last; /* The ports asked about. */
	bool shows_partitions;
	bool has_refused_join, has_link_errors; /* Already found among status's problems. */
	json_t *findings[SEVERITY_NOTICE + 1];
};

/* Adds a finding, and returns a borrowed reference to it. */
__attribute__((format(printf, 3, 4))) static json_t *
add_finding(struct inquiry *inquiry, const struct advice *advice, const char *format, ...)
{
	char message[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	json_t *finding = reply_pack("{s:s, s:s, s:o, s:s?}", "kind", advice->kind, "severity",
				     severity_name(advice->severity), "message",
				     reply_text(message), "advice", advice->action);

	json_array_append_new(inquiry->findings[advice->severity], finding);
	return finding;
}

#define FINDING(kind, severity, action) (&(struct advice){ kind, severity, ABOUT_OTHER, action })

/* The far end of the port's cable or, if the link is down, of its last cable. Or NO_INDEX. */
static uint32_t far_end(const struct inquiry *inquiry, uint32_t port)
{
	const struct last_link *lost = evidence_lost_cable(inquiry->evidence, port);

	return lost && inquiry->fabric->ports[lost->peer].peer == NO_INDEX
		       ? lost->peer
		       : inquiry->fabric->ports[port].peer;
}

static bool is_asked(const struct inquiry *inquiry, uint32_t port)
{
	return port >= inquiry->first && port <= inquiry->last;
}

/* A dead link cuts an adapter off, but only costs a switch some bandwidth. */
static enum severity link_severity(const struct inquiry *inquiry, uint32_t port)
{
	return fabric_is_switch_port(inquiry->fabric, port) ? SEVERITY_WARNING : SEVERITY_CRITICAL;
}

/* Problems that status lists */

/*
 * Whether discovery has ignored a node behind `port` because it duplicates a GUID of the node that
 * is being asked about.
 */
static bool has_duplicate_behind(const struct inquiry *inquiry, uint64_t port)
{
	const struct duplicates *duplicates = inquiry->evidence->duplicates;
	const struct fabric *fabric = inquiry->fabric;

	for (size_t i = 0; duplicates && i < duplicates->count; i++) {
		const struct duplicate *duplicate = &duplicates->list[i];

		if (duplicate_port(duplicate, fabric) == port &&
		    (duplicate->is_port_guid
			     ? is_asked(inquiry, fabric_port_by_guid(fabric, duplicate->guid))
			     : duplicate->guid == fabric->nodes[inquiry->node].guid))
			return true;
	}
	return false;
}

static bool concerns(const struct inquiry *inquiry, const struct problem *problem)
{
	const struct fabric *fabric = inquiry->fabric;
	const struct node *node = &fabric->nodes[inquiry->node];

	/* This problem is about the duplicate's cable, which may be far from the original node. */
	if (!strcmp(problem->kind, "duplicate-guid") &&
	    has_duplicate_behind(inquiry, problem->subject))
		return true;
	switch (advice_for(problem->kind)->about) {
	case ABOUT_PORT:
		return problem->subject < fabric->port_count &&
		       (problem->subject == node->first_port ||
			is_asked(inquiry, problem->subject) ||
			is_asked(inquiry, far_end(inquiry, problem->subject)));
	case ABOUT_PORT_GUID:
		return is_asked(inquiry, fabric_port_by_guid(fabric, problem->subject));
	case ABOUT_SWITCH:
		return problem->subject == node->switch_index;
	default:
		return false;
	}
}

static void check_problems(struct inquiry *inquiry)
{
	const struct problems *problems = inquiry->evidence->problems;

	for (size_t i = 0; i < problems->count; i++) {
		const struct problem *problem = &problems->list[i];

		if (!concerns(inquiry, problem))
			continue;
		add_finding(inquiry, advice_for(problem->kind), "%s", problem->message);
		inquiry->has_refused_join |= !strcmp(problem->kind, "join-refused");
		inquiry->has_link_errors |= !strcmp(problem->kind, "link-errors");
	}
}

/* Links */

static json_int_t seconds_since(const struct inquiry *inquiry, uint64_t then_us)
{
	return (json_int_t)((inquiry->evidence->now_us - then_us) / US_PER_S);
}

static void add_last_seen(const struct inquiry *inquiry, json_t *finding,
			  const struct last_link *lost)
{
	json_object_set_new(finding, "last_seen",
			    reply_pack("{s:I, s:o}", "seconds_ago",
				       seconds_since(inquiry, lost->lost_us), "at",
				       reply_port(inquiry->fabric, lost->peer)));
}

static json_t *add_no_link(struct inquiry *inquiry, uint32_t port, uint32_t far)
{
	const struct fabric *fabric = inquiry->fabric;
	enum severity severity = link_severity(inquiry, port);

	if (far != NO_INDEX && fabric_is_switch_port(fabric, far) &&
	    !fabric_node_of(fabric, far)->present)
		return add_finding(
			inquiry,
			FINDING("no-link", severity, "Check that switch's power and uplinks."),
			"%s has no link, and the switch %s has gone", port_label(fabric, port).text,
			node_label(fabric, fabric->ports[far].node).text);
	if (far != NO_INDEX && fabric->ports[far].state > PORT_DOWN)
		return add_finding(inquiry,
				   FINDING("no-link", severity, "See what is plugged in there."),
				   "%s has gone, but %s has a link", port_label(fabric, port).text,
				   port_label(fabric, far).text);
	return add_finding(inquiry,
			   FINDING("no-link", severity,
				   "Check the cable, and that both ends have power and a driver."),
			   "%s has no link", port_label(fabric, port).text);
}

static void check_unplugged(struct inquiry *inquiry, uint32_t port)
{
	const struct last_link *lost = evidence_lost_cable(inquiry->evidence, port);
	uint32_t far = far_end(inquiry, port), disabled = NO_INDEX;
	json_t *finding = NULL;

	if (evidence_is_disabled(inquiry->evidence, port))
		disabled = port;
	else if (far != NO_INDEX && evidence_is_disabled(inquiry->evidence, far))
		disabled = far;
	if (disabled != NO_INDEX)
		finding = add_finding(inquiry,
				      FINDING("disabled", link_severity(inquiry, port),
					      "Run `weftctl port enable` on that port."),
				      "%s is disabled", port_label(inquiry->fabric, disabled).text);
	/*
	 * A port that never had a cable is not a fault, unless the user asked about that very port.
	 */
	else if (inquiry->fabric->ports[port].state <= PORT_DOWN &&
		 (lost || inquiry->first == inquiry->last))
		finding = add_no_link(inquiry, port, lost ? lost->peer : NO_INDEX);
	if (finding && lost)
		add_last_seen(inquiry, finding, lost);
}

/*
 * Reports only the counters that point to a bad cable. The other error counters also rise with
 * congestion and reboots.
 */
static void check_errors(struct inquiry *inquiry, uint32_t port)
{
	static const enum counter physical[] = { COUNTER_SYMBOL_ERRORS, COUNTER_LINK_RECOVERIES,
						 COUNTER_RECEIVE_ERRORS,
						 COUNTER_LINK_INTEGRITY_ERRORS,
						 COUNTER_BUFFER_OVERRUNS };
	const struct counters *counters = inquiry->evidence->counters;
	struct error list = { "" };
	bool is_rising = false;

	for (size_t i = 0; counters && port < counters->count && i < ARRAY_SIZE(physical); i++) {
		const struct port_counters *read = &counters->ports[port];

		if (!read->totals[physical[i]])
			continue;
		error_format(&list, "%s%s%" PRIu64 " %s", list.text, *list.text ? ", " : "",
			     read->totals[physical[i]], counter_name(physical[i]));
		is_rising |= read->rates[physical[i]] > 0;
	}
	if (*list.text)
		add_finding(inquiry,
			    is_rising && !inquiry->has_link_errors
				    ? FINDING("link-errors", SEVERITY_WARNING,
					      "Reseat or replace the cable.")
				    : FINDING("link-errors", SEVERITY_NOTICE, NULL),
			    "%s has counted %s; %s", port_label(inquiry->fabric, port).text,
			    list.text,
			    is_rising ? "they are rising" : "none is new since the reading before");
}

static void check_link(struct inquiry *inquiry, uint32_t index)
{
	const struct fabric *fabric = inquiry->fabric;
	const struct port *port = &fabric->ports[index], *peer = &fabric->ports[port->peer];
	struct label from = port_label(fabric, index), to = port_label(fabric, port->peer);

	if (port->sidelined)
		add_finding(
			inquiry,
			FINDING("held-down", link_severity(inquiry, index),
				"It returns by itself once it stays up and takes its settings."),
			"the link from %s to %s is held out of service", from.text, to.text);
	else if (MIN(port->state, peer->state) != PORT_ACTIVE)
		add_finding(inquiry,
			    FINDING("not-active", link_severity(inquiry, index),
				    "See in `weftctl status` whether a sweep is under way."),
			    "the link from %s to %s is up, but not Active", from.text, to.text);
	else if (port->avoided || peer->avoided)
		add_finding(inquiry, FINDING("avoided", SEVERITY_NOTICE, NULL),
			    "routes avoid the link from %s to %s", from.text, to.text);
	check_errors(inquiry, index);
	check_errors(inquiry, port->peer);
}

/* End ports */

static void check_partitions(struct inquiry *inquiry, uint32_t port)
{
	const uint16_t *keys;
	size_t count =
		pkey_tables_keys(inquiry->evidence->view->pkey_tables,
				 inquiry->evidence->view->fabric->ports[port].endpoint, &keys);
	struct label label = port_label(inquiry->fabric, port);

	if (!count)
		add_finding(inquiry,
			    FINDING("no-partition", SEVERITY_CRITICAL,
				    "If this lasts, reset the port."),
			    "%s has not taken its P_Keys", label.text);
	else if (inquiry->shows_partitions && count == 1 && keys[0] == PKEY_DEFAULT)
		add_finding(inquiry,
			    FINDING("no-partition", SEVERITY_WARNING,
				    "Add it to a partition, in the file or with `weftctl partition "
				    "add`."),
			    "%s is in no partition but the default one, where it is a limited "
			    "member and "
			    "reaches only the full ones",
			    label.text);
}

static void check_joins(struct inquiry *inquiry, uint32_t port)
{
	const struct sa *sa = inquiry->evidence->sa;
	const struct refusal *refusal =
		sa ? sa_latest_refusal(sa, fabric_guid_of(inquiry->fabric, port)) : NULL;
	char mgid[INET6_ADDRSTRLEN];

	/* Hosts routinely try to join groups that do not exist, so one refusal is only a notice. */
	if (refusal && !inquiry->has_refused_join)
		add_finding(inquiry, FINDING("join-refused", SEVERITY_NOTICE, NULL),
			    "%s was refused multicast group %s %lld s ago: %s",
			    port_label(inquiry->fabric, port).text,
			    inet_ntop(AF_INET6, refusal->mgid, mgid, sizeof(mgid)),
			    seconds_since(inquiry, refusal->at_us), refusal->reason);
}

static void check_end_port(struct inquiry *inquiry, uint32_t port)
{
	if (!inquiry->evidence->view->plan)
		return;
	if (!fabric_lid_of(inquiry->fabric, port))
		add_finding(inquiry,
			    FINDING("no-lid", SEVERITY_CRITICAL,
				    "See in `weftctl status` whether LIDs have run out."),
			    "%s has no LID", port_label(inquiry->fabric, port).text);
	if (!fabric_is_switch_port(inquiry->fabric, port))
		check_partitions(inquiry, port);
	check_joins(inquiry, port);
}

/* Nodes */

static void check_absent(struct inquiry *inquiry)
{
	const struct last_link *latest = NULL;
	json_t *finding = add_finding(
		inquiry, FINDING("missing", SEVERITY_CRITICAL, "Check its power and its cables."),
		"%s has left the fabric", node_label(inquiry->fabric, inquiry->node).text);

	for (uint32_t port = inquiry->first; port <= inquiry->last; port++) {
		const struct last_link *lost = evidence_lost_cable(inquiry->evidence, port);

		/*
		 * Among links lost at the same time, prefer one whose far node is still present,
		 * since that tells where to look.
		 */
		if (lost && (!latest || lost->lost_us > latest->lost_us ||
			     (lost->lost_us == latest->lost_us &&
			      fabric_node_of(inquiry->fabric, lost->peer)->present)))
			latest = lost;
	}
	if (latest)
		add_last_seen(inquiry, finding, latest);
}

static void check_node(struct inquiry *inquiry)
{
	const struct fabric *fabric = inquiry->fabric;
	const struct node *node = &fabric->nodes[inquiry->node];
	bool is_switch = node->type == NODE_SWITCH;

	check_problems(inquiry);
	for (uint32_t port = inquiry->first; port <= inquiry->last; port++) {
		if (fabric->ports[port].peer != NO_INDEX)
			check_link(inquiry, port);
		else if (fabric->ports[port].number && (node->present || !is_switch))
			check_unplugged(inquiry, port);
		if (fabric_is_live_end_port(fabric, port))
			check_end_port(inquiry, port);
	}
	if (!node->present && (is_switch || !json_array_size(inquiry->findings[SEVERITY_CRITICAL])))
		check_absent(inquiry);
	else if (is_switch && fabric->switches[node->switch_index].avoided)
		add_finding(inquiry, FINDING("avoided", SEVERITY_NOTICE, NULL),
			    "transit traffic avoids %s", node_label(fabric, inquiry->node).text);
	if (!inquiry->evidence->view->plan)
		add_finding(
			inquiry,
			FINDING("not-managed", SEVERITY_WARNING,
				"Ask the master, which `weftctl status` names."),
			"this manager (%s) has programmed nothing, so its knowledge may be out of "
			"date",
			sm_state_name(inquiry->evidence->status->state));
}

static json_t *link_list(const struct inquiry *inquiry)
{
	const struct fabric *fabric = inquiry->fabric;
	json_t *links = reply_pack("[]");

	for (uint32_t index = inquiry->first; index <= inquiry->last; index++) {
		const struct port *port = &fabric->ports[index];

		if (port->peer != NO_INDEX)
			json_array_append_new(
				links,
				reply_pack("{s:i, s:o, s:o, s:i, s:s}", "port", port->number, "to",
					   reply_port(fabric, port->peer), "lid",
					   reply_lid(fabric, fabric_end_port_of(fabric, index)),
					   "lanes", port->width, "speed",
					   link_speed_name(port->speed)));
	}
	return links;
}

static json_t *examine(const struct evidence *evidence, struct place place, bool shows_partitions)
{
	const struct fabric *fabric = evidence->view->fabric;
	const struct node *node = &fabric->nodes[place.node];
	bool one_port = place_is_one_port(fabric, place);
	struct inquiry inquiry = {
		.evidence = evidence,
		.fabric = fabric,
		.node = place.node,
		.first = one_port ? place.port : node->first_port,
		.last = one_port ? place.port : node->first_port + node->port_count,
		.shows_partitions = shows_partitions,
		.findings = { NULL, reply_pack("[]"), reply_pack("[]"), reply_pack("[]") },
	};

	check_node(&inquiry);

	json_t *findings = inquiry.findings[SEVERITY_CRITICAL];

	json_array_extend(findings, inquiry.findings[SEVERITY_WARNING]);

	bool is_fine = !json_array_size(findings);

	json_array_extend(findings, inquiry.findings[SEVERITY_NOTICE]);
	json_decref(inquiry.findings[SEVERITY_WARNING]);
	json_decref(inquiry.findings[SEVERITY_NOTICE]);
	return reply_pack("{s:o, s:o, s:b, s:b, s:o, s:o}", "name", reply_name(fabric, place.node),
			  "guid", reply_guid(node->guid), "present", node->present, "fine", is_fine,
			  "links", link_list(&inquiry), "findings", findings);
}

void cmd_why(struct call *call)
{
	struct evidence evidence = manager_evidence(call->host->manager);
	struct reply *reply = &call->reply;
	struct place *places;
	struct error err;
	int count =
		fabric_lookup_all(evidence.view->fabric, call_text(call, "node"), &places, &err);

	if (count < 0) {
		reply_refuse(reply, ERROR_NOT_FOUND, "%s", err.text);
	} else if (count > MAX_NODES) {
		reply_refuse(reply, ERROR_LIMIT,
			     "that name fits %d nodes, and the limit is %d; `weftctl nodes` "
			     "lists their GUIDs",
			     count, MAX_NODES);
	} else {
		json_t *nodes = reply_pack("[]");

		for (int i = 0; i < count; i++)
			json_array_append_new(nodes,
					      examine(&evidence, places[i], call->shows_more));
		reply->head = reply_pack("{s:o}", "nodes", nodes);
	}
	free(places);
}
