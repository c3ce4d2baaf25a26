/* The commands `counters`, `counters clear` and `top`. */
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/commands/handlers.h"
#include "routing/jobs/job_routes.h"
#include "util/alloc.h"
#include "util/bitset.h"

enum { TOP_PORTS = 10 };

/*
 * The counters are not copied, so a port's values are those at the time when its piece of the reply
 * is made.
 */
struct listing {
	const struct counters *counters;
};

static double error_total(const struct port_counters *port)
{
	double sum = 0;

	for (int kind = 0; kind < COUNTER_ERROR_KINDS; kind++)
		sum += (double)port->totals[kind];
	return sum;
}

static double error_rate(const struct port_counters *port)
{
	double sum = 0;

	for (int kind = 0; kind < COUNTER_ERROR_KINDS; kind++)
		sum += port->rates[kind];
	return sum;
}

static json_t *port_json(const struct fabric *fabric, const struct counters *counters,
			 uint32_t index)
{
	const struct port_counters *port = &counters->ports[index];
	uint32_t peer = fabric->ports[index].peer;
	json_t *totals = reply_pack("{}"), *rates = reply_pack("{}");

	for (int kind = 0; kind < COUNTER_KINDS; kind++) {
		json_object_set_new(totals, counter_name(kind),
				    json_integer((json_int_t)MIN(port->totals[kind], INT64_MAX)));
		json_object_set_new(rates, counter_name(kind), json_real(port->rates[kind]));
	}
	return reply_pack("{s:o, s:o, s:i, s:o, s:o}", "port", reply_port(fabric, index), "peer",
			  peer == NO_INDEX ? json_null() : reply_port(fabric, peer), "rate_mbps",
			  port_rate_mbps(&fabric->ports[index]), "totals", totals, "rates", rates);
}

static json_t *port_item(const struct reply *reply, uint32_t index)
{
	const struct listing *listing = reply->copy;
	const struct port_counters *port = &listing->counters->ports[index];
	bool has_errors = error_total(port) > 0;
	bool is_known = port->read_us || has_errors || port->totals[COUNTER_RECEIVE_PACKETS];

	if (reply->ports ? !is_known || !bitset_has(reply->ports, index) : !has_errors)
		return NULL;
	return port_json(reply->view->fabric, listing->counters, index);
}

static uint32_t known_ports(struct manager *manager)
{
	return MIN(manager_counters(manager)->count, manager_view(manager)->fabric->port_count);
}

static json_t *head_json(struct manager *manager)
{
	const struct counters *counters = manager_counters(manager);
	int read = 0;

	for (uint32_t port = 0; port < counters->count; port++)
		read += counters->ports[port].read_us != 0;
	return reply_pack("{s:i}", "ports_read", read);
}

void cmd_counters_clear(struct call *call)
{
	struct control_host *host = call->host;

	if (!call_select_ports(call, "node"))
		return;
	manager_clear_counters(host->manager, call->reply.ports);
	json_object_set_new(call->reply.head, "cleared", json_true());
	host->wake(host);
}

void cmd_counters(struct call *call)
{
	struct manager *manager = call->host->manager;
	struct reply *reply = &call->reply;
	struct listing listing = { manager_counters(manager) };

	if (!call_select_ports(call, "node"))
		return;
	json_object_update_new(reply->head, head_json(manager));
	reply->list = "ports";
	reply->item = port_item;
	reply->end = known_ports(manager);
	reply->view = view_get(manager_view(manager));
	reply->copy = xmemdup(&listing, 1, sizeof(listing));
}

/* A port whose errors are still rising outranks any port that has only old errors. */
static double by_errors(const struct port_counters *port)
{
	double rate = error_rate(port), total = error_total(port);

	return rate > 0 ? 1 + rate : total / (total + 1e6);
}

static double by_traffic(const struct port_counters *port)
{
	return port->rates[COUNTER_TRANSMIT_BYTES];
}

static double by_waiting(const struct port_counters *port)
{
	return port->rates[COUNTER_TRANSMIT_WAIT];
}

/* Ranks the ports in the bit set `ports` and their peers, or all if it is NULL. */
static json_t *rank(struct manager *manager, const uint64_t *ports,
		    double (*score_of)(const struct port_counters *port))
{
	const struct fabric *fabric = manager_view(manager)->fabric;
	const struct counters *counters = manager_counters(manager);
	struct rank {
		double score;
		uint32_t port;
	} best[TOP_PORTS + 1] = { 0 };
	json_t *list = reply_pack("[]");

	for (uint32_t port = 0, end = known_ports(manager); port < end; port++) {
		double score = score_of(&counters->ports[port]);
		uint32_t peer = fabric->ports[port].last_peer;
		size_t at = TOP_PORTS;

		if (ports && !bitset_has(ports, port) &&
		    (peer == NO_INDEX || !bitset_has(ports, peer)))
			continue;
		for (; at && best[at - 1].score < score; at--)
			best[at] = best[at - 1];
		best[at] = (struct rank){ score, port };
	}
	for (size_t i = 0; i < TOP_PORTS && best[i].score > 0; i++)
		json_array_append_new(list, port_json(fabric, counters, best[i].port));
	return list;
}

void cmd_top(struct call *call)
{
	struct manager *manager = call->host->manager;
	struct reply *reply = &call->reply;
	const struct job *job;

	if (!call_expand_job(call, &job) || !call_select_ports(call, "node"))
		return;

	const struct footprint *footprint =
		job ? job_routes_footprint(manager_view(manager)->plan, job) : NULL;

	for (uint32_t i = 0; footprint && i < footprint->count; i++)
		bitset_add(reply->ports, footprint->links[i].port);
	json_object_update_new(reply->head, head_json(manager));
	json_object_set_new(reply->head, "errors", rank(manager, reply->ports, by_errors));
	json_object_set_new(reply->head, "traffic", rank(manager, reply->ports, by_traffic));
	json_object_set_new(reply->head, "waiting", rank(manager, reply->ports, by_waiting));
}
