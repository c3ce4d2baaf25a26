#include "daemon/report_counters.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/lookup.h"
#include "util/alloc.h"
#include "util/bitset.h"

enum { TOP_PORTS = 10 };

/* The counters are the manager's own, so each port is shown as it is when its turn comes. */
struct selection {
	const struct counters *counters;
	bool is_named;
	uint64_t ports[];
};

/* All ports if `name` is NULL. The caller frees the result, which is NULL after a refusal. */
static struct selection *select_ports(struct reply *reply, struct manager *manager,
				      const char *name)
{
	const struct fabric *fabric = manager_view(manager)->fabric;
	struct place *places = NULL;
	struct error err;
	int count = name ? fabric_lookup_all(fabric, name, &places, &err) : 0;

	if (count < 0) {
		reply_refuse(reply, "%s", err.text);
		return NULL;
	}

	struct selection *selection = xcalloc(
		1, sizeof(*selection) + BITSET_WORDS(fabric->port_count) * sizeof(uint64_t));

	selection->counters = manager_counters(manager);
	selection->is_named = name;
	for (int i = 0; i < count; i++) {
		const struct node *node = &fabric->nodes[places[i].node];
		bool is_whole = places[i].port == NO_INDEX || places[i].port == node->first_port;

		for (unsigned number = 1; number <= node->port_count; number++)
			if (is_whole || places[i].port == node->first_port + number)
				bitset_add(selection->ports, node->first_port + number);
	}
	free(places);
	return selection;
}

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
	const struct selection *selection = reply->copy;
	const struct port_counters *port = &selection->counters->ports[index];
	bool has_errors = error_total(port) > 0;
	bool is_known = port->read_us || has_errors || port->totals[COUNTER_RECEIVE_PACKETS];

	if (selection->is_named ? !is_known || !bitset_has(selection->ports, index) : !has_errors)
		return NULL;
	return port_json(reply->view->fabric, selection->counters, index);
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

static void clear_counters(struct reply *reply, struct control_host *host, const char *name)
{
	struct selection *selection = select_ports(reply, host->manager, name);

	if (!selection)
		return;
	manager_clear_counters(host->manager, name ? selection->ports : NULL);
	free(selection);
	reply->head = reply_pack("{s:b}", "cleared", true);
	host->wake(host);
}

void report_counters(struct reply *reply, struct control_host *host, const json_t *args,
		     bool trusted)
{
	const char *first = json_string_value(json_array_get(args, 0));
	const char *second = json_string_value(json_array_get(args, 1));
	bool clears = first && !strcmp(first, "clear");

	if (clears && !trusted)
		reply_refuse(
			reply,
			"permission denied: only root or the daemon's user may clear counters");
	else if (clears)
		clear_counters(reply, host, second);
	else if (second)
		reply_refuse(reply, "usage: counters [clear] [NODE[:PORT]]");
	else
		reply->copy = select_ports(reply, host->manager, first);
	if (!reply->copy)
		return;
	reply->head = head_json(host->manager);
	reply->list = "ports";
	reply->item = port_item;
	reply->end = known_ports(host->manager);
	reply->view = view_get(manager_view(host->manager));
}

/* Errors that are rising come before any number of old ones. */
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

static json_t *rank(struct manager *manager, double (*score_of)(const struct port_counters *port))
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
		size_t at = TOP_PORTS;

		for (; at && best[at - 1].score < score; at--)
			best[at] = best[at - 1];
		best[at] = (struct rank){ score, port };
	}
	for (size_t i = 0; i < TOP_PORTS && best[i].score > 0; i++)
		json_array_append_new(list, port_json(fabric, counters, best[i].port));
	return list;
}

void report_top(struct reply *reply, struct manager *manager)
{
	reply->head = head_json(manager);
	json_object_set_new(reply->head, "errors", rank(manager, by_errors));
	json_object_set_new(reply->head, "traffic", rank(manager, by_traffic));
	json_object_set_new(reply->head, "waiting", rank(manager, by_waiting));
}
