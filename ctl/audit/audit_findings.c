#include "ctl/audit/audit_findings.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "fabric/problem_kinds.h"
#include "mad/capabilities.h"
#include "mad/nvidia_devices.h"
#include "util/alloc.h"

enum { SHARP_AGGREGATION_NODE = 0xcf09 };

/*
 * Advice for the kinds of problem that only an audit raises, and for those where the daemon's
 * advice does not fit.
 */
static const struct advice own_advice[] = {
	{ "credit-loop", SEVERITY_CRITICAL, ABOUT_OTHER,
	  "Choose a routing engine that is free of credit loops, unless the manager gives paths "
	  "SLs of their own to break them, as lash, dfsssp, nue and torus-2QoS do." },
	{ "holes", SEVERITY_CRITICAL, ABOUT_OTHER,
	  "Run the audit again, in case the manager was at work; then see its log." },
	{ "bad-lid", SEVERITY_CRITICAL, ABOUT_PORT, "See the manager's log." },
	{ "no-master", SEVERITY_CRITICAL, ABOUT_OTHER,
	  "Start a subnet manager, unless one runs on a node that is listed as mute." },
	{ "several-masters", SEVERITY_CRITICAL, ABOUT_OTHER,
	  "Give all managers the same SM_Key, or stop all but one." },
	{ "multi-plane", SEVERITY_CRITICAL, ABOUT_OTHER, "Keep the manager that you have." },
	{ "table-unread", SEVERITY_WARNING, ABOUT_SWITCH, "Try a longer --timeout-ms." },
	{ "mute-manager", SEVERITY_WARNING, ABOUT_PORT,
	  "It may be the master, and busy: try a longer --timeout-ms. Otherwise see its log." },
	{ "mute-node", SEVERITY_WARNING, ABOUT_PORT,
	  "If there is an M_Key, give --m-key-file. Otherwise try a longer --timeout-ms." },
	{ "switch-credit-loop", SEVERITY_WARNING, ABOUT_OTHER,
	  "It can close only under heavy traffic to or from switches themselves." },
	{ "switch-holes", SEVERITY_WARNING, ABOUT_OTHER,
	  "Only traps and in-band management are lost. ftree and updn leave such holes." },
	{ "inactive-link", SEVERITY_WARNING, ABOUT_PORT, "See the manager's log." },
	{ "unknown-value", SEVERITY_WARNING, ABOUT_PORT,
	  "Report it to weft's authors, with a capture." },
	{ "counters-unread", SEVERITY_NOTICE, ABOUT_OTHER,
	  "Run the audit again, on a full member of the default partition." },
	{ "vendor-unanswered", SEVERITY_NOTICE, ABOUT_OTHER,
	  "Old firmware is silent. Check the manager's settings by hand." },
	{ "stray-multicast", SEVERITY_NOTICE, ABOUT_OTHER,
	  "Run the audit again, in case groups were changing. Unused blocks do no harm." },
	{ "sharp", SEVERITY_NOTICE, ABOUT_OTHER, "Keep NVIDIA's manager if jobs use SHARP." },
	{ "m-key", SEVERITY_NOTICE, ABOUT_OTHER, "Give weftd the same `m_key`." },
};

static const struct advice *advice_of(const char *kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(own_advice); i++)
		if (!strcmp(own_advice[i].kind, kind))
			return &own_advice[i];
	return advice_for(kind);
}

static int compare_problems(const void *left, const void *right)
{
	const struct problem *a = left, *b = right;

	return (int)advice_of(a->kind)->severity - (int)advice_of(b->kind)->severity
		       ?: strcmp(a->kind, b->kind) ?: (a->serial > b->serial) - (a->serial < b->serial);
}

void audit_list_problems(const struct problems *problems, json_t *report)
{
	struct problem *sorted = xmemdup(problems->list, problems->count, sizeof(*sorted));
	json_t *list = json_array();

	if (problems->count)
		qsort(sorted, problems->count, sizeof(*sorted), compare_problems);
	for (size_t i = 0; i < problems->count; i++) {
		const struct advice *advice = advice_of(sorted[i].kind);

		json_array_append_new(list, json_pack("{s:s, s:s, s:s, s:s}", "kind",
						      sorted[i].kind, "severity",
						      severity_name(advice->severity), "message",
						      sorted[i].message, "advice", advice->action));
	}
	json_object_set_new(report, "problems", list);
	free(sorted);
}

/* Devices */

/* The name of a PortInfo field that holds a value which weft does not know, or NULL. */
static const char *unknown_field(const struct survey *survey, uint32_t port)
{
	const struct port *agent = &survey->fabric->ports[fabric_end_port_of(survey->fabric, port)];
	struct port_info info = survey_port_info(survey, port);
	unsigned valid =
		SPEEDS_BASIC | (agent->capabilities & CAP_EXTENDED_SPEEDS ? SPEEDS_EXTENDED : 0) |
		(agent->capabilities2 & CAP2_EXTENDED_SPEEDS2 ? SPEEDS_XDR | SPEEDS_BEYOND_XDR : 0);

	if (!info.width)
		return "LinkWidthActive";
	if (info.speeds_active & valid & SPEEDS_BEYOND_XDR)
		return "LinkSpeedExtActive2";
	if (!(info.speeds_active & valid))
		return "LinkSpeedActive";
	if (!info.mtu_capacity)
		return "MTUCap";
	return info.vl_capacity ? NULL : "VLCap";
}

static void check_ports(struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t keyed = 0, sharp = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct node *node = fabric_node_of(fabric, port);
		struct port_info info = survey_port_info(survey, port);

		if (!survey->ports[port].known)
			continue;
		if (fabric->ports[port].peer != NO_INDEX && unknown_field(survey, port))
			problems_raise(survey->problems, "unknown-value", port,
				       "the %s of %s is unknown to weft",
				       unknown_field(survey, port), port_label(fabric, port).text);
		if (!fabric_is_end_port(fabric, port))
			continue;
		keyed += info.m_key || info.m_key_protection;
		sharp += nvidia_made(node->vendor_id) && node->device_id == SHARP_AGGREGATION_NODE;
	}
	if (keyed)
		problems_raise(survey->problems, "m-key", 0, "ports with an M_Key: %u", keyed);
	if (sharp)
		problems_raise(survey->problems, "sharp", 0,
			       "SHARP aggregation nodes, which weft routes as hosts and does not "
			       "set up: %u",
			       sharp);
}

static void check_managers(struct audit_reader *reader)
{
	uint32_t masters = 0;

	for (size_t i = 0; i < reader->manager_count; i++)
		masters += reader->managers[i].state == SM_MASTER;
	if (!masters)
		problems_raise(reader->survey.problems, "no-master", 0,
			       "no port answers as the master");
	else if (masters > 1)
		problems_raise(reader->survey.problems, "several-masters", 0,
			       "%u managers say that they are master", masters);
}

void audit_check_devices(struct audit_reader *reader)
{
	struct survey *survey = &reader->survey;
	uint32_t switches = 0;

	check_ports(survey);
	check_managers(reader);
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		switches += survey->switches[sw].adaptive.unanswered;
	if (switches || reader->vports.unanswered)
		problems_raise(
			survey->problems, "vendor-unanswered", 0,
			"switches that did not say whether adaptive routing is on: %u; adapters "
			"that did not say whether they have virtual ports: %u",
			switches, reader->vports.unanswered);
}
