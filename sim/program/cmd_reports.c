#include "sim/program/cmd_reports.h"

#include <inttypes.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "fabric/topology/topology.h"
#include "mad/capabilities.h"
#include "mad/smp.h"
#include "sim/audit/audit.h"
#include "sim/program/sysfs.h"
#include "sim/stats.h"
#include "util/alloc.h"

enum { MAX_SL = 15 };

static void put_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

static void put_text(json_t *object, const char *key, const char *text)
{
	if (*text)
		json_object_set_new(object, key, json_printable(text));
}

static json_t *put_object(json_t *object, const char *key)
{
	json_t *inner = json_object();

	json_object_set_new(object, key, inner);
	return inner;
}

static void put_by_attribute(json_t *object, const uint64_t counts[SIM_COUNTED_ATTRIBUTES])
{
	uint64_t total = 0, others = 0;

	for (unsigned id = 0; id < SIM_COUNTED_ATTRIBUTES; id++) {
		const char *name = id < SIM_COUNTED_ATTRIBUTES - 1 ? sim_attribute_name(id) : NULL;

		total += counts[id];
		if (!name)
			others += counts[id];
		else if (counts[id])
			put_count(object, name, counts[id]);
	}
	if (others)
		put_count(object, "other", others);
	put_count(object, "total", total);
}

static void put_hosts(json_t *object, const struct sim_host_stats *now,
		      const struct sim_host_stats *before)
{
	put_count(object, "total", now->hosts);
	put_count(object, "active", now->active);
	put_count(object, "joined", now->joined);
	put_count(object, "joins", now->joins - before->joins);
	put_count(object, "refused_joins", now->refused_joins - before->refused_joins);
	put_count(object, "paths", now->paths - before->paths);
	put_count(object, "failed_paths", now->failed_paths - before->failed_paths);
	put_count(object, "timeouts", now->timeouts - before->timeouts);
	put_count(object, "wrong_answers", now->wrong_answers - before->wrong_answers);
	if (now->wrong_answers > before->wrong_answers)
		put_text(object, "last_wrong_answer", now->last_wrong_answer);
}

static void put_agents(json_t *result, const struct sim_stats *stats)
{
	put_by_attribute(put_object(result, "gets"), stats->gets);
	put_by_attribute(put_object(result, "sets"), stats->sets);

	json_t *rejected = put_object(result, "rejected_sets");
	json_t *drops = put_object(result, "drops");

	put_count(rejected, "value", stats->rejected_sets[SIM_REJECTED_VALUE]);
	put_count(rejected, "state", stats->rejected_sets[SIM_REJECTED_STATE]);
	put_text(rejected, "last_value", stats->last_rejection[SIM_REJECTED_VALUE]);
	put_text(rejected, "last_state", stats->last_rejection[SIM_REJECTED_STATE]);
	for (enum sim_drop drop = 0; drop < SIM_DROP_KINDS; drop++)
		put_count(drops, sim_drop_name(drop), stats->drops[drop]);
	put_count(result, "refusals", stats->refusals);
	put_count(result, "most_outstanding", stats->most_outstanding);
	put_count(result, "most_outstanding_at_agent", stats->most_outstanding_at_agent);
	put_count(result, "traps", stats->traps);
	put_count(result, "represses", stats->represses);
}

int cmd_stats(const struct request *request)
{
	struct emulation *emulation = request->emulation;
	const char *reset = request->args[0];

	if (reset && strcmp(reset, "reset") != 0)
		return error_set(request->err, WRONG_USAGE, "only \"reset\" may follow stats");
	put_agents(request->result, sim_stats(emulation->sim));
	if (reset)
		*sim_stats(emulation->sim) = (struct sim_stats){ 0 };
	if (!emulation->hosts)
		return 0;

	struct sim_host_stats hosts = sim_hosts_stats(emulation->hosts);

	put_hosts(put_object(request->result, "hosts"), &hosts, &emulation->hosts_at_reset);
	if (reset)
		emulation->hosts_at_reset = hosts;
	return 0;
}

static int request_end_port(const struct request *request, unsigned arg, uint32_t *port)
{
	int rc = request_port(request, arg, port);

	if (!rc)
		*port = fabric_end_port_of(request->fabric, *port);
	return rc;
}

/* The audit's default start: a port with IsSM, or else the port that the capture was made from. */
static uint32_t usual_start(const struct fabric *fabric, const struct sim *sim)
{
	uint8_t info[SMP_DATA_SIZE];

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (!fabric_is_live_end_port(fabric, port) || !fabric_is_end_port(fabric, port))
			continue;
		sim_port_info(sim, port, info);
		if (field_get(info, IB_PORT_CAPMASK_F) & CAP_IS_SM)
			return port;
	}
	return fabric->own_port != NO_INDEX ? fabric->own_port : fabric->nodes[0].first_port;
}

static void put_coverage(const struct request *request, uint32_t port)
{
	struct sim_coverage coverage = sim_audit_coverage(request->sim, port);
	json_t *covered = put_object(request->result, "covered");
	bool whole =
		coverage.switches == coverage.all_switches && coverage.hosts == coverage.all_hosts;

	json_object_set_new(covered, "whole", json_boolean(whole));
	put_text(covered, "from", port_label(request->fabric, port).text);
	put_count(covered, "switches", coverage.switches);
	put_count(covered, "all_switches", coverage.all_switches);
	put_count(covered, "hosts", coverage.hosts);
	put_count(covered, "all_hosts", coverage.all_hosts);
}

int cmd_audit(const struct request *request)
{
	uint32_t port = usual_start(request->fabric, request->sim);
	uint64_t sl = 0;
	int rc = request_number(request, 1, "SL", 0, MAX_SL, &sl);

	if (rc || (request->args[0] && (rc = request_end_port(request, 0, &port))))
		return rc;
	rc = sim_audit_subnet(request->sim, port, request->err)
		     ?: sim_audit_loops(request->sim, sl, request->err);
	json_object_set_new(request->result, "sound", json_boolean(!rc));
	put_coverage(request, port);
	return rc;
}

static int find_dlid(const struct request *request, uint32_t from, uint64_t *dlid)
{
	const struct sim_hosts *hosts = request->emulation->hosts;
	const char *word = request->args[1];
	uint32_t port;

	if (!parse_number(word, "", 1, PERMISSIVE_LID - 1, dlid, request->err))
		return 0;
	if (!strcmp(word, "broadcast")) {
		*dlid = hosts ? sim_host_broadcast_mlid(hosts, from) : 0;
		return *dlid ? 0
			     : error_set(request->err, -ENOENT,
					 "%s has not joined a broadcast group",
					 port_label(request->fabric, from).text);
	}

	int rc = request_end_port(request, 1, &port);

	if (rc)
		return rc;
	*dlid = fabric_lid_of(request->fabric, port);
	return *dlid ? 0
		     : error_set(request->err, -ENOENT, "%s has no LID",
				 port_label(request->fabric, port).text);
}

static json_t *describe_receiver(const struct fabric *fabric, uint32_t index, uint32_t copies)
{
	const struct port *port = &fabric->ports[index];
	char guid[sizeof("0x") + 16];

	snprintf(guid, sizeof(guid), "0x%016" PRIx64, fabric_guid_of(fabric, index));
	return json_pack("{ss si ss si sI}", "name", node_name(fabric, port->node).text, "port",
			 port->number, "guid", guid, "lid", fabric_lid_of(fabric, index), "copies",
			 (json_int_t)copies);
}

int cmd_send(const struct request *request)
{
	const struct fabric *fabric = request->fabric;
	uint64_t dlid, pkey = FULL_DEFAULT_PKEY, sl = 0;
	uint32_t from;
	int rc = request_number(request, 2, "PKEY", 1, UINT16_MAX, &pkey);

	if (rc || (rc = request_number(request, 3, "SL", 0, MAX_SL, &sl)) ||
	    (rc = request_end_port(request, 0, &from)) || (rc = find_dlid(request, from, &dlid)))
		return rc;

	uint32_t *copies = xcalloc(fabric->port_count, sizeof(*copies)), to = NO_INDEX;
	json_t *receivers = json_array();

	if (dlid >= FIRST_MLID)
		sim_trace_multicast(request->sim, from, dlid, pkey, sl, copies);
	else
		to = sim_trace(request->sim, from, dlid, pkey, sl);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (copies[port] || port == to)
			json_array_append_new(receivers,
					      describe_receiver(fabric, port, copies[port] ?: 1));
	free(copies);
	put_count(request->result, "dlid", dlid);
	json_object_set_new(request->result, "receivers", receivers);
	return 0;
}

int cmd_save(const struct request *request)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int rc = -ENOMEM;

	if (out) {
		rc = topology_write(request->fabric, out);
		fclose(out);
		if (!rc && json_object_set_new(request->result, "topology", json_string(text)))
			rc = -EILSEQ;
		free(text);
	}
	return rc ? error_set(request->err, rc, "cannot write the topology: %s", strerror(-rc)) : 0;
}

static int compare_descriptions(const void *left, const void *right, void *fabric)
{
	const struct place *a = left, *b = right;

	return strverscmp(node_label(fabric, a->node).text, node_label(fabric, b->node).text);
}

static bool is_one_host(const struct fabric *fabric, const struct place *places, int count)
{
	for (int i = 0; count > 1 && i < count; i++)
		if (fabric->nodes[places[i].node].type != NODE_ADAPTER)
			return false;
	return count <= HOST_MAX_ADAPTERS;
}

int cmd_host(const struct request *request)
{
	struct place *places;
	int count = fabric_lookup_all(request->fabric, request->args[0], &places, request->err);

	if (count < 0)
		return count;
	if (!is_one_host(request->fabric, places, count)) {
		free(places);
		return error_set(request->err, -ENOTUNIQ,
				 "\"%s\" names %d nodes, and a host is one switch or up to %d "
				 "adapters; give a GUID",
				 request->args[0], count, HOST_MAX_ADAPTERS);
	}

	json_t *nodes = json_array();

	qsort_r(places, count, sizeof(*places), compare_descriptions, (void *)request->fabric);
	for (int i = 0; i < count; i++)
		if (!i || places[i].node != places[i - 1].node)
			json_array_append_new(nodes, json_integer(places[i].node));
	json_object_set_new(request->result, "nodes", nodes);
	free(places);
	return 0;
}
