#include "daemon/commands/node_findings.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/commands/problem_json.h"
#include "daemon/control/reply.h"
#include "fabric/names.h"
#include "fabric/node_name_map.h"
#include "sa/mcast/refusals.h"
#include "sa/sa.h"
#include "util/alloc.h"

enum { US_PER_S = 1000000 };

/* What is being asked about one node, and what has been found so far. */
struct inquiry {
	const struct evidence *evidence;
	const struct fabric *fabric; /* The view's, unless that lacks the node. */
	uint32_t node, first, last; /* The ports asked about. */
	bool shows_partitions;
	struct guid_map listed; /* The problems that are among the findings, by serial number. */
	/* By port number: the worst problem of that port. */
	const struct problem *problem_at[UINT8_MAX + 1];
	bool has_refused_join, says_why_absent;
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

/*
 * A dead link cuts an adapter off. At a switch it is a fault only if the list of problems says so,
 * or if the user asked about that very port.
 */
static enum severity link_severity(const struct inquiry *inquiry, uint32_t port)
{
	if (!fabric_is_switch_port(inquiry->fabric, port))
		return SEVERITY_CRITICAL;
	return inquiry->first == inquiry->last ? SEVERITY_WARNING : SEVERITY_NOTICE;
}

/* Names the problem, if there is one, that accounts for the port's finding. */
static void add_cause(const struct inquiry *inquiry, json_t *finding, uint32_t port)
{
	const struct problem *cause =
		inquiry->problem_at[inquiry->fabric->ports[port].number] ?: inquiry->problem_at[0];

	if (finding && cause)
		json_object_set_new(finding, "cause", json_integer((json_int_t)cause->serial + 1));
}

/* Problems that status lists */

/* Returns the first that has the node, of the view's fabric and the known and expected cablings. */
static const struct fabric *fabric_with(const struct evidence *evidence, uint64_t guid)
{
	const struct fabric *fabrics[] = { evidence->view->fabric, evidence->known_cabling,
					   evidence->expected_cabling };

	for (size_t i = 0; i < ARRAY_SIZE(fabrics); i++)
		if (fabrics[i] && fabric_node_by_guid(fabrics[i], guid) != NO_INDEX)
			return fabrics[i];
	return fabrics[0];
}

/* Returns false if the node is not known. */
static bool begin(struct inquiry *inquiry, const struct evidence *evidence, struct asked_node asked)
{
	const struct fabric *fabric = fabric_with(evidence, asked.guid);
	uint32_t index = fabric_node_by_guid(fabric, asked.guid);

	if (index == NO_INDEX || asked.port > fabric->nodes[index].port_count)
		return false;
	inquiry->evidence = evidence;
	inquiry->fabric = fabric;
	inquiry->node = index;
	inquiry->first = fabric_port_at(fabric, index, asked.port);
	inquiry->last =
		fabric_port_at(fabric, index, asked.port ?: fabric->nodes[index].port_count);
	return true;
}

static bool is_in_view(const struct inquiry *inquiry)
{
	return inquiry->fabric == inquiry->evidence->view->fabric;
}

/*
 * Returns the port that faces a node which discovery has ignored, because it duplicates a GUID of
 * the node that is asked about; or NO_INDEX.
 */
static uint32_t port_facing_duplicate(const struct inquiry *inquiry,
				      const struct duplicate *duplicate)
{
	const struct fabric *fabric = inquiry->fabric;
	bool is_ours = duplicate->is_port_guid
			       ? is_asked(inquiry, fabric_port_by_guid(fabric, duplicate->guid))
			       : duplicate->guid == fabric->nodes[inquiry->node].guid;

	return is_ours ? duplicate_port(duplicate, fabric) : NO_INDEX;
}

static bool is_a_switch(const struct evidence *evidence, uint64_t guid)
{
	const struct fabric *fabric = fabric_with(evidence, guid);
	uint32_t node = fabric_node_by_guid(fabric, guid);

	return node != NO_INDEX && fabric->nodes[node].type == NODE_SWITCH;
}

void node_problems(const struct evidence *evidence, const struct problem_summary *summary,
		   struct asked_node asked,
		   void (*found)(void *finder, const struct mention *mention, enum concern concern),
		   void *finder)
{
	const struct duplicates *duplicates = evidence->duplicates;
	struct inquiry inquiry;

	if (!begin(&inquiry, evidence, asked))
		return;

	const struct fabric *fabric = inquiry.fabric;

	MENTIONS_FOREACH (mention, summary, asked.guid)
		if (!asked.port || !mention->end->port || mention->end->port == asked.port)
			found(finder, mention, CONCERNS_NODE);
	for (size_t i = 0; duplicates && is_in_view(&inquiry) && i < duplicates->count; i++) {
		uint32_t port = port_facing_duplicate(&inquiry, &duplicates->list[i]);

		if (port == NO_INDEX)
			continue;
		MENTIONS_FOREACH (mention, summary, fabric_node_of(fabric, port)->guid)
			if (mention->end->port == fabric->ports[port].number &&
			    !strcmp(mention->shown->problem.kind, "duplicate-guid"))
				found(finder, mention, CONCERNS_NODE);
	}
	for (uint32_t port = inquiry.first; port <= inquiry.last; port++) {
		uint32_t facing = fabric->ports[port].last_peer;

		if (fabric_is_switch_port(fabric, port) || !fabric_is_switch_port(fabric, facing))
			continue;
		MENTIONS_FOREACH (mention, summary, fabric_node_of(fabric, facing)->guid)
			if (!mention->end->port || is_a_switch(evidence, mention->other_end->guid))
				found(finder, mention, CONCERNS_LEAF);
	}
}

static void add_problem(void *finder, const struct mention *mention, enum concern concern)
{
	struct inquiry *inquiry = finder;
	const struct problem *problem = &mention->shown->problem;
	bool is_own = mention->end->guid == inquiry->fabric->nodes[inquiry->node].guid;

	if (is_own && !inquiry->problem_at[mention->end->port] &&
	    problem->severity != SEVERITY_NOTICE)
		inquiry->problem_at[mention->end->port] = problem;
	if (guid_map_count(&inquiry->listed, problem->serial, 1) > 1)
		return;

	json_t *finding = problem_json_at(mention);

	json_object_set_new(finding, "touches",
			    json_string(concern == CONCERNS_NODE ? "node" : "leaf"));
	json_array_append_new(inquiry->findings[problem->severity], finding);
	inquiry->has_refused_join |= !strcmp(problem->kind, "join-refused");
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

/* Returns NULL unless the node is absent, and another has taken its cable at the port `far`. */
static json_t *add_replaced(struct inquiry *inquiry, const char *kind, uint32_t far)
{
	const struct fabric *fabric = inquiry->fabric;
	const struct node *node = &fabric->nodes[inquiry->node];

	if (node->present || far == NO_INDEX || fabric->ports[far].peer == NO_INDEX)
		return NULL;
	return add_finding(inquiry,
			   FINDING(kind, SEVERITY_CRITICAL,
				   node_name_map_find(fabric_names(fabric), node->guid)
					   ? "If it has been replaced, put the new GUID into the "
					     "node-name-map, and reload."
					   : "See what is plugged in there."),
			   "%s has gone, and %s is in its place",
			   node_label(fabric, inquiry->node).text,
			   node_label(fabric, fabric->ports[fabric->ports[far].peer].node).text);
}

static json_t *add_no_link(struct inquiry *inquiry, uint32_t port, uint32_t far)
{
	const struct fabric *fabric = inquiry->fabric;
	enum severity severity = link_severity(inquiry, port);
	json_t *replaced = add_replaced(inquiry, "no-link", far);

	if (replaced)
		return replaced;
	/* An adapter tells of a port only through that port, so this one may well have a link. */
	if (far == NO_INDEX && !fabric_is_switch_port(fabric, port) &&
	    !fabric_guid_of(fabric, port))
		return add_finding(inquiry,
				   FINDING("no-link", severity,
					   "If it belongs to another subnet, ask that one's "
					   "manager. Otherwise check its cable."),
				   "%s is not on this subnet", port_label(fabric, port).text);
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
	add_cause(inquiry, finding, port);
	inquiry->says_why_absent |= finding != NULL;
}

/*
 * Reports only the counters that point to a bad cable. The other error counters also rise with
 * congestion and reboots. The list of problems judges whether the errors are too many.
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
		add_finding(inquiry, FINDING("link-errors", SEVERITY_NOTICE, NULL),
			    "%s has counted %s; %s", port_label(inquiry->fabric, port).text,
			    list.text,
			    is_rising ? "they are rising" : "none is new since the reading before");
}

static void check_link(struct inquiry *inquiry, uint32_t index)
{
	const struct fabric *fabric = inquiry->fabric;
	const struct port *port = &fabric->ports[index], *peer = &fabric->ports[port->peer];
	struct label from = port_label(fabric, index), to = port_label(fabric, port->peer);
	json_t *finding = NULL;

	if (port->sidelined)
		finding = add_finding(
			inquiry,
			FINDING("held-down", link_severity(inquiry, index),
				"It returns by itself once it stays up and takes its settings."),
			"the link from %s to %s is held out of service", from.text, to.text);
	else if (MIN(port->state, peer->state) != PORT_ACTIVE)
		finding = add_finding(
			inquiry,
			FINDING("not-active", link_severity(inquiry, index),
				"See in `weftctl status` whether a sweep is under way."),
			"the link from %s to %s is up, but not Active", from.text, to.text);
	else if (port->avoided || peer->avoided)
		add_finding(inquiry, FINDING("avoided", SEVERITY_NOTICE, NULL),
			    "routes avoid the link from %s to %s", from.text, to.text);
	add_cause(inquiry, finding, index);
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

	json_t *finding = add_replaced(inquiry, "missing", latest ? latest->peer : NO_INDEX)
				  ?: add_finding(inquiry,
						 FINDING("missing", SEVERITY_CRITICAL,
							 "Check its power and its cables."),
						 "%s has left the fabric",
						 node_label(inquiry->fabric, inquiry->node).text);

	if (latest)
		add_last_seen(inquiry, finding, latest);
	add_cause(inquiry, finding, inquiry->first);
}

/* The node has not been seen since weftd started, so only its former or expected cables are known.
 */
static void check_earlier(struct inquiry *inquiry)
{
	const struct fabric *fabric = inquiry->fabric;
	bool is_adapter = fabric->nodes[inquiry->node].type != NODE_SWITCH;
	bool was_seen = fabric == inquiry->evidence->known_cabling;
	uint32_t port = inquiry->first;

	while (port < inquiry->last && fabric->ports[port].last_peer == NO_INDEX)
		port++;

	uint32_t peer = fabric->ports[port].last_peer;
	json_t *finding = add_finding(inquiry,
				      FINDING(is_adapter ? "no-link" : "missing", SEVERITY_CRITICAL,
					      "Check its power and its cables."),
				      "%s %s", node_label(fabric, inquiry->node).text,
				      was_seen ? "has not been on the fabric since weftd started"
					       : "is expected, and has never been seen");

	if (was_seen)
		json_object_set_new(
			finding, "last_seen",
			reply_pack("{s:n, s:o}", "seconds_ago", "at",
				   peer == NO_INDEX ? json_null() : reply_port(fabric, peer)));
	add_cause(inquiry, finding, port);
}

static void check_node(struct inquiry *inquiry)
{
	const struct fabric *fabric = inquiry->fabric;
	const struct node *node = &fabric->nodes[inquiry->node];
	bool is_switch = node->type == NODE_SWITCH;

	for (uint32_t port = inquiry->first; port <= inquiry->last; port++) {
		if (fabric->ports[port].peer != NO_INDEX)
			check_link(inquiry, port);
		else if (fabric->ports[port].number && (node->present || !is_switch))
			check_unplugged(inquiry, port);
		if (fabric_is_live_end_port(fabric, port))
			check_end_port(inquiry, port);
	}
	if (!node->present && (is_switch || !inquiry->says_why_absent))
		check_absent(inquiry);
	else if (is_switch && fabric->switches[node->switch_index].avoided)
		add_finding(inquiry, FINDING("avoided", SEVERITY_NOTICE, NULL),
			    "transit traffic avoids %s", node_label(fabric, inquiry->node).text);
	if (!inquiry->evidence->view->plan)
		add_finding(
			inquiry,
			FINDING("not-managed", SEVERITY_NOTICE,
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

		if (port->peer != NO_INDEX && is_in_view(inquiry))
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

json_t *node_findings(const struct evidence *evidence, const struct problem_summary *summary,
		      struct asked_node asked, bool shows_partitions)
{
	struct inquiry inquiry = { .shows_partitions = shows_partitions };

	if (!begin(&inquiry, evidence, asked))
		return NULL;
	for (enum severity severity = SEVERITY_CRITICAL; severity <= SEVERITY_NOTICE; severity++)
		inquiry.findings[severity] = reply_pack("[]");
	node_problems(evidence, summary, asked, add_problem, &inquiry);
	guid_map_clear(&inquiry.listed);
	if (is_in_view(&inquiry))
		check_node(&inquiry);
	else
		check_earlier(&inquiry);

	const struct fabric *fabric = inquiry.fabric;
	struct label host = node_host_name(fabric, inquiry.node);
	json_t *findings = inquiry.findings[SEVERITY_CRITICAL];

	json_array_extend(findings, inquiry.findings[SEVERITY_WARNING]);

	bool is_fine = !json_array_size(findings);

	json_array_extend(findings, inquiry.findings[SEVERITY_NOTICE]);
	json_decref(inquiry.findings[SEVERITY_WARNING]);
	json_decref(inquiry.findings[SEVERITY_NOTICE]);
	return reply_pack("{s:o, s:o, s:s?, s:b, s:b, s:o, s:o}", "name",
			  reply_name(fabric, inquiry.node), "guid", reply_guid(asked.guid), "host",
			  *host.text ? host.text : NULL, "present",
			  is_in_view(&inquiry) && fabric->nodes[inquiry.node].present, "fine",
			  is_fine, "links", link_list(&inquiry), "findings", findings);
}
