#include "routing/quality/quality_json.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "routing/quality/quality.h"
#include "routing/verify/verify.h"

json_t *quality_json_place(const struct fabric *fabric, uint32_t port)
{
	return json_pack("{s:s, s:o, s:i}", "name",
			 node_name(fabric, fabric->ports[port].node).text, "guid",
			 json_sprintf("0x%016" PRIx64, fabric_node_of(fabric, port)->guid), "port",
			 fabric->ports[port].number);
}

static json_t *list_links(const struct fabric *fabric, const struct busy_link *links)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < QUALITY_BUSIEST && links[i].routes; i++) {
		const struct port *port = &fabric->ports[links[i].port];

		json_array_append_new(list, json_pack("{s:o, s:o, s:i, s:I, s:f}", "from",
						      quality_json_place(fabric, links[i].port),
						      "to", quality_json_place(fabric, port->peer),
						      "rate_mbps", port_rate_mbps(port), "routes",
						      (json_int_t)links[i].routes, "load",
						      links[i].load));
	}
	return list;
}

static json_t *describe_hops(const struct quality *quality)
{
	json_t *pairs = json_array();

	for (unsigned hops = 0; hops <= quality->max_hops && hops < QUALITY_HOP_COUNTS; hops++)
		json_array_append_new(pairs,
				      json_integer((json_int_t)quality->pairs_by_hops[hops]));
	return json_pack("{s:f, s:i, s:o}", "mean", quality->mean_hops, "max", quality->max_hops,
			 "pairs", pairs);
}

/* Hosts that are cabled back to back have no routes to measure, but are hosts all the same. */
static uint32_t count_switchless_hosts(const struct fabric *fabric)
{
	uint32_t count = 0;

	for (uint32_t index = 0; index < fabric->node_count; index++) {
		const struct node *node = &fabric->nodes[index];
		bool counts = false;

		for (unsigned number = 1; number <= node->port_count; number++) {
			uint32_t port = node->first_port + number;

			counts |= fabric_is_live_end_port(fabric, port) &&
				  !fabric_is_switch_port(fabric, fabric->ports[port].peer);
		}
		count += counts;
	}
	return count;
}

json_t *quality_json_describe(const struct fabric *fabric, const struct plan *plan,
			      const char *fault)
{
	struct quality quality;
	json_t *report =
		json_pack("{s:b, s:s?, s:s?, s:s?, s:s?}", "verified", !fault, "fault", fault,
			  "engine", plan->engine, "reason", plan->reason, "refusal", plan->refusal);

	quality_measure(fabric, plan, &quality);
	json_object_update_new(report,
			       json_pack("{s:i, s:i, s:I, s:i, s:o}", "switches",
					 fabric_census(fabric).switches, "hosts",
					 quality.hosts + count_switchless_hosts(fabric),
					 "lost_pairs", (json_int_t)quality.lost_pairs, "lanes",
					 quality.lanes, "hops", describe_hops(&quality)));
	json_object_update_new(report,
			       json_pack("{s:f, s:f, s:o, s:o}", "random_bandwidth",
					 quality.random_bandwidth, "shift_bandwidth",
					 quality.shift_bandwidth, "busiest_by_routes",
					 list_links(fabric, quality.by_routes), "busiest_by_load",
					 list_links(fabric, quality.by_load)));
	return report;
}

json_t *quality_json_create(const struct fabric *fabric, const struct plan *plan)
{
	struct error fault;

	return quality_json_describe(fabric, plan,
				     verify_plan(fabric, plan, &fault) ? fault.text : NULL);
}
