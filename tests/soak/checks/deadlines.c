#include "tests/soak/checks/deadlines.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "mad/smp.h"
#include "sim/audit/audit.h"
#include "sim/state.h"
#include "util/alloc.h"
#include "util/log.h"

enum { DEFAULT_PKEY = 0xffff, TRAP_LINK_STATE = 128, NOTICE_NUMBER = 4, NOTICE_ISSUER = 6 };

/* The SM's own timers, as the manual states them. */
#define OWN_PORT_POLL_NS SIM_MS(500)
#define PORT0_TIMEOUT_NS SIM_S(1)
#define SEARCH_HOLD_NS SIM_MS(1500)
#define FIRST_HOLD_NS SIM_S(2)
enum { MAX_HOLD_DOUBLINGS = 5 };

#define RECENT_NS SIM_S(2)
enum { MAX_LOST_SMPS = 4 };
/* After max_smps is lowered, SMPs sent under the old limit have timed out within this time. */
#define OLD_LIMIT_NS SIM_S(10)

enum miss { LATE_ROUTE, LATE_HOST, TOO_MANY_SMPS, MISS_KINDS };

/* When a link went up or down, and when the SM could first have known. */
struct change {
	uint64_t happened_ns, known_ns;
};

/* The state of the routes from one switch's hosts to one host, while any of them is broken. */
struct broken_route {
	uint64_t sample; /* The last sample in which the route was broken. */
	uint64_t since_ns;
	uint32_t stop; /* The port at which packets are lost. */
	struct change cause;
};

struct deadlines {
	struct sm_harness *harness;
	struct sim *sim;
	const struct fabric *truth;
	struct sm_harness_tap tap;
	uint64_t agent_ns; /* The time per MAD of a node that has not been slowed. */
	uint64_t samples, now_ns;

	uint64_t able_ns; /* Since when the SM has been able to work, with its current LMC. */
	uint64_t discovery_ns; /* The SM's first discovery began no earlier than this. */
	/* The number of switch reboots, and when a switch last needed a LID for its port 0. */
	uint64_t boots, port0_unset_ns;
	unsigned lmc, max_smps;
	bool had_drain_change;
	uint64_t max_smps_until_ns;

	bool *sick; /* By node. */
	uint64_t *trap_ns; /* By node: when its last trap 128 reached the SM. */
	struct change *ups; /* By port. */
	uint32_t *first_peers; /* By port. */
	/* By port: the far end when the link was last up. A new cable shows nothing until it
	 * trains. */
	uint32_t *trained_peers;
	struct broken_route *routes; /* By switch, and then by the host's port. */

	/* The end ports that should be in service by now. Valid only during one sample. */
	uint32_t *due, due_count;
	bool *is_due;

	struct error misses[MISS_KINDS]; /* The first miss of each kind, or empty. */
};

static double seconds(uint64_t ns)
{
	return (double)ns / 1e9;
}

/* Sick nodes */

static bool is_silent(const struct sim_node *node)
{
	const struct sim_impairment *impairment = &node->impairment;

	return node->mute || impairment->request_loss > 0 || impairment->reply_loss > 0 ||
	       impairment->delay_ns || impairment->jitter_ns;
}

static void find_sick(struct deadlines *deadlines)
{
	const struct fabric *truth = deadlines->truth;

	for (uint32_t i = 0; i < truth->node_count; i++) {
		const struct sim_node *node = &deadlines->sim->nodes[i];

		deadlines->sick[i] |= is_silent(node) || node->refusal.status ||
				      node->port0_set_ns || node->agent_ns > deadlines->agent_ns;
		if (truth->nodes[i].guid != node->own_guid) {
			deadlines->sick[i] = true;
			deadlines->sick[fabric_node_by_guid(truth, truth->nodes[i].guid)] = true;
		}
	}
}

/* The bounds */

/* The number of SMPs allowed for bringing up one node from power-on. */
static uint64_t smps_for(const struct deadlines *deadlines, const struct node *node)
{
	uint64_t ports = node->port_count + 1;
	bool maps_sls = deadlines->sim->stats.sets[UMAD_SM_ATTR_SLVL_TABLE] ||
			deadlines->harness->config->qos.enabled;

	if (node->type != NODE_SWITCH)
		return 20;
	return 10 * ports + (maps_sls ? 2 * ports * (ports + 4) : 0);
}

static bool was_recabled(const struct deadlines *deadlines, const struct node *node)
{
	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count; port++)
		if (deadlines->truth->ports[port].last_peer != deadlines->first_peers[port])
			return true;
	return false;
}

/* The extra time allowed for one sick node, which the SM can recognise only by timeouts. */
static uint64_t allowance_ns(const struct deadlines *deadlines, uint32_t index, unsigned window)
{
	const struct node *device = &deadlines->truth->nodes[index];
	const struct sim_node *node = &deadlines->sim->nodes[index];
	uint64_t timeout_ns = SIM_MS(deadlines->harness->config->smp_timeout_ms);

	/*
	 * A host that appears on another port may be a duplicate GUID. The SM cannot tell until it
	 * has queried the old port.
	 */
	if (device->type != NODE_SWITCH && was_recabled(deadlines, device))
		return 7 * timeout_ns;
	if (device->type != NODE_SWITCH)
		return 2 * timeout_ns / window;
	if (is_silent(node))
		return 20 * timeout_ns;
	return 5 * timeout_ns + (device->port_count + 10) * node->agent_ns + 4 * node->port0_set_ns;
}

/* The time allowed for SMPs that were lost with a link, which the SM notices only by timeout. */
static uint64_t lost_smps_ns(const struct deadlines *deadlines, unsigned window)
{
	const struct fabric *truth = deadlines->truth;
	uint64_t trunk_ends = 0, hosts = 0, port0_ns = 0;

	for (uint32_t port = 0; port < truth->port_count; port++) {
		const struct sim_port *end = &deadlines->sim->ports[port];

		if (!end->downs || end->down_ns + RECENT_NS < deadlines->now_ns)
			continue;
		if (!fabric_is_switch_port(truth, port))
			hosts++;
		else
			trunk_ends += fabric_is_switch_port(truth, truth->ports[port].last_peer);
	}
	if (trunk_ends && deadlines->now_ns < deadlines->port0_unset_ns + RECENT_NS)
		port0_ns = PORT0_TIMEOUT_NS;
	return port0_ns +
	       SIM_MS(deadlines->harness->config->smp_timeout_ms) *
		       (MIN(trunk_ends / 2, MAX_LOST_SMPS) * window + MIN(hosts, MAX_LOST_SMPS)) /
		       window;
}

struct bounds deadlines_bounds(const struct deadlines *deadlines)
{
	const struct fabric *truth = deadlines->truth;
	const struct config *config = deadlines->harness->config;
	unsigned window = MIN(config->max_smps, 16);
	uint64_t most_ports = 0, all_ports = 0, most_smps = 0, all_smps = 0, sick_ns = 0;

	for (uint32_t i = 0; i < truth->node_count; i++) {
		const struct node *node = &truth->nodes[i];
		uint64_t ports = node->type == NODE_SWITCH ? node->port_count + 1 : 0;
		uint64_t smps = smps_for(deadlines, node);

		most_ports = MAX(most_ports, ports);
		all_ports += ports;
		most_smps = MAX(most_smps, smps);
		all_smps += smps;
		sick_ns += deadlines->sick[i] ? allowance_ns(deadlines, i, window) : 0;
	}

	uint64_t smp_ns = deadlines->agent_ns + 16 * deadlines->sim->options.hop_ns;
	uint64_t round_ns = smp_ns * (most_ports + 16 + 2 * all_ports / window) +
			    2 * deadlines->harness->worker.max_job_ns;
	uint64_t route_ns = 3 * round_ns + SIM_MS(250) + lost_smps_ns(deadlines, window) + sick_ns;

	uint64_t disk_ns = *config->state_dir ? 2 * deadlines->harness->disk.max_job_ns : 0;

	return (struct bounds){ route_ns,
				route_ns + smp_ns * (2 * most_smps + all_smps / window) + disk_ns +
					(deadlines->had_drain_change ? SEARCH_HOLD_NS : 0) };
}

/* When the SM could have known of a change */

static void note_trap(struct sm_harness_tap *tap, uint8_t *mad, size_t length)
{
	struct deadlines *deadlines = CONTAINER_OF(tap, struct deadlines, tap);
	const struct fabric *truth = deadlines->truth;

	if (!mad_is_smp(mad) || mad[MAD_METHOD] != UMAD_METHOD_TRAP || length < MAD_SIZE ||
	    get16(mad + SMP_DATA + NOTICE_NUMBER) != TRAP_LINK_STATE)
		return;
	for (uint32_t sw = 0; sw < truth->switch_count; sw++) {
		uint32_t node = truth->switches[sw].node;

		if (fabric_lid_of(truth, truth->nodes[node].first_port) ==
			    get16(mad + SMP_DATA + NOTICE_ISSUER) &&
		    !deadlines->sick[node])
			deadlines->trap_ns[node] = deadlines->sim->clock.now_ns;
	}
}

/* Without a trap, the SM finds a change by its light sweep or by its first discovery. */
static struct change change_at(const struct deadlines *deadlines, uint64_t happened_ns)
{
	uint64_t interval_ns = SIM_S(deadlines->harness->config->sweep_interval_s);

	return (struct change){ happened_ns, happened_ns <= deadlines->discovery_ns
						     ? deadlines->able_ns
						     : happened_ns + interval_ns };
}

/* A trap 128 from either end of the link makes the change known sooner. */
static void update_known(const struct deadlines *deadlines, struct change *change, uint32_t port)
{
	uint32_t ends[] = { port, deadlines->trained_peers[port] };

	for (size_t i = 0; i < ARRAY_SIZE(ends) && ends[i] != NO_INDEX; i++) {
		uint64_t trap_ns = deadlines->trap_ns[deadlines->truth->ports[ends[i]].node];

		if (trap_ns >= change->happened_ns)
			change->known_ns = MIN(change->known_ns, trap_ns);
	}
}

static void follow_manager(struct deadlines *deadlines)
{
	const struct sm_harness *harness = deadlines->harness;
	const struct port *own = &deadlines->truth->ports[harness->port];
	uint64_t up_ns = deadlines->sim->ports[harness->port].up_ns;

	if (!harness->manager || !harness->umad || harness->frozen ||
	    sim_file_is_dead(harness->umad) || own->state == PORT_DOWN ||
	    deadlines->sick[own->node] || harness->config->lmc != deadlines->lmc)
		deadlines_excuse(deadlines, deadlines->now_ns);
	deadlines->lmc = harness->config->lmc;
	deadlines_excuse(deadlines, harness->opened_ns);
	if (up_ns) {
		deadlines_excuse(deadlines, up_ns);
		deadlines->able_ns = MAX(deadlines->able_ns, up_ns + OWN_PORT_POLL_NS);
	}
}

static void follow_switches(struct deadlines *deadlines)
{
	uint64_t boots = 0;

	for (uint32_t sw = 0; sw < deadlines->truth->switch_count; sw++)
		boots += deadlines->sim->nodes[deadlines->truth->switches[sw].node].boots;
	deadlines->port0_unset_ns = boots != deadlines->boots
					    ? deadlines->now_ns
					    : MAX(deadlines->port0_unset_ns, deadlines->able_ns);
	deadlines->boots = boots;
}

static void follow_links(struct deadlines *deadlines)
{
	for (uint32_t port = 0; port < deadlines->truth->port_count; port++) {
		struct change *up = &deadlines->ups[port];

		if (deadlines->truth->ports[port].state != PORT_DOWN ||
		    up->happened_ns != deadlines->sim->ports[port].up_ns)
			deadlines->trained_peers[port] = deadlines->truth->ports[port].last_peer;
		if (up->happened_ns != deadlines->sim->ports[port].up_ns)
			*up = change_at(deadlines, deadlines->sim->ports[port].up_ns);
		update_known(deadlines, up, port);
	}
}

/* What should be in service */

/* How long the SM may keep a flapping link between switches sidelined. */
static uint64_t hold_ns(const struct deadlines *deadlines, uint32_t port)
{
	uint32_t peer = deadlines->truth->ports[port].peer;
	uint32_t downs = MAX(deadlines->sim->ports[port].downs, deadlines->sim->ports[peer].downs);

	if (downs < 2 || !fabric_is_trunk(deadlines->truth, port))
		return 0;
	return FIRST_HOLD_NS << MIN(downs - 2, MAX_HOLD_DOUBLINGS);
}

static bool link_is_due(const struct deadlines *deadlines, uint32_t port, uint64_t service_ns)
{
	const struct port *near = &deadlines->truth->ports[port];

	return near->peer != NO_INDEX && near->state != PORT_DOWN &&
	       !deadlines->sick[deadlines->truth->ports[near->peer].node] &&
	       deadlines->ups[port].known_ns + hold_ns(deadlines, port) + service_ns <=
		       deadlines->now_ns;
}

static void add_due(struct deadlines *deadlines, uint32_t port)
{
	uint32_t end = fabric_end_port_of(deadlines->truth, port);

	if (!deadlines->is_due[end])
		deadlines->due[deadlines->due_count++] = end;
	deadlines->is_due[end] = true;
}

/* Finds the end ports that the SM has been able to reach, without sick nodes, for `service_ns`. */
static void find_due(struct deadlines *deadlines, uint64_t service_ns)
{
	const struct fabric *truth = deadlines->truth;

	memset(deadlines->is_due, 0, truth->port_count * sizeof(*deadlines->is_due));
	deadlines->due_count = 0;
	if (deadlines->able_ns + service_ns <= deadlines->now_ns)
		add_due(deadlines, deadlines->harness->port);
	for (uint32_t i = 0; i < deadlines->due_count; i++) {
		uint32_t end = deadlines->due[i];
		bool is_switch = fabric_is_switch_port(truth, end);
		uint32_t last = end + (is_switch ? fabric_node_of(truth, end)->port_count : 0);

		for (uint32_t port = end; port <= last; port++)
			if (link_is_due(deadlines, port, service_ns))
				add_due(deadlines, truth->ports[port].peer);
	}
}

static bool is_due_host(const struct deadlines *deadlines, uint32_t port, uint64_t service_ns)
{
	return port != NO_INDEX && deadlines->is_due[port] &&
	       !fabric_is_switch_port(deadlines->truth, port) &&
	       link_is_due(deadlines, port, service_ns);
}

/* The checks */

static bool is_active(const struct deadlines *deadlines, uint32_t host)
{
	const struct port *ports = deadlines->truth->ports;

	return ports[host].state == PORT_ACTIVE && ports[ports[host].peer].state == PORT_ACTIVE;
}

static bool needs_routes(const struct deadlines *deadlines, uint32_t port, struct bounds bounds)
{
	return is_due_host(deadlines, port, bounds.service_ns) && is_active(deadlines, port);
}

static void check_host(struct deadlines *deadlines, uint32_t host, struct bounds bounds)
{
	struct error *miss = &deadlines->misses[LATE_HOST];

	if (*miss->text || is_active(deadlines, host))
		return;
	error_format(miss,
		     "late host: at %.3f, %s is not Active; its link came at %.3f, and the bound "
		     "is %.3f s",
		     seconds(deadlines->now_ns), port_label(deadlines->truth, host).text,
		     seconds(deadlines->ups[host].happened_ns), seconds(bounds.service_ns));
	log_info("MISSED: %s", miss->text);
}

/* The port at which packets to any of the host's LIDs are lost, or NO_INDEX. */
static uint32_t find_stop(const struct deadlines *deadlines, uint32_t from, uint32_t to)
{
	const struct endpoint *endpoint = fabric_endpoint_of(deadlines->truth, to);
	uint32_t stop;

	for (unsigned i = 0; i < 1U << endpoint->lmc; i++)
		if (sim_trace_to_stop(deadlines->sim, from, endpoint->lid + i, DEFAULT_PKEY, 0,
				      &stop) != to)
			return stop;
	return NO_INDEX;
}

static void check_route(struct deadlines *deadlines, uint32_t from, uint32_t to,
			struct bounds bounds)
{
	struct error *miss = &deadlines->misses[LATE_ROUTE];
	const struct fabric *truth = deadlines->truth;
	uint32_t stop = find_stop(deadlines, from, to);
	size_t sw = fabric_switch_of(truth, truth->ports[from].peer);
	struct broken_route *route = &deadlines->routes[sw * truth->port_count + to];

	if (stop == NO_INDEX || *miss->text)
		return;
	if (route->sample != deadlines->samples - 1)
		*route = (struct broken_route){ .since_ns = deadlines->now_ns, .stop = NO_INDEX };
	route->sample = deadlines->samples;
	/* If the route has moved to a link that has since gone down too, its time starts again. */
	if (route->stop != stop && deadlines->sim->ports[stop].downs &&
	    deadlines->sim->ports[stop].down_ns > route->cause.happened_ns)
		route->cause = change_at(deadlines, deadlines->sim->ports[stop].down_ns);
	route->stop = stop;
	update_known(deadlines, &route->cause, stop);

	uint64_t since_ns = MAX(route->since_ns, route->cause.known_ns);

	if (deadlines->now_ns <= since_ns + bounds.route_ns)
		return;
	error_format(miss,
		     "late route: at %.3f, packets from %s to %s have been lost at %s since %.3f, "
		     "and the bound is %.3f s",
		     seconds(deadlines->now_ns), node_name(truth, truth->ports[from].node).text,
		     node_name(truth, truth->ports[to].node).text, port_label(truth, stop).text,
		     seconds(since_ns), seconds(bounds.route_ns));
	log_info("MISSED: %s", miss->text);
}

/* All hosts on a switch use the same LFT, so one of them stands for all as the sender. */
static void check_routes_from(struct deadlines *deadlines, uint32_t port0, struct bounds bounds)
{
	const struct fabric *truth = deadlines->truth;
	uint32_t from = NO_INDEX;

	for (unsigned n = fabric_node_of(truth, port0)->port_count; n && from == NO_INDEX; n--)
		if (needs_routes(deadlines, truth->ports[port0 + n].peer, bounds))
			from = truth->ports[port0 + n].peer;
	for (uint32_t i = 0; from != NO_INDEX && i < deadlines->due_count; i++)
		if (needs_routes(deadlines, deadlines->due[i], bounds))
			check_route(deadlines, from, deadlines->due[i], bounds);
}

static void check_max_smps(struct deadlines *deadlines)
{
	struct error *miss = &deadlines->misses[TOO_MANY_SMPS];
	unsigned max_smps = deadlines->harness->config->max_smps;
	uint64_t *most = &deadlines->sim->stats.most_outstanding;

	if (max_smps >= deadlines->max_smps || deadlines->now_ns > deadlines->max_smps_until_ns) {
		deadlines->max_smps = max_smps;
		deadlines->max_smps_until_ns = deadlines->now_ns + OLD_LIMIT_NS;
	}
	if (*most > deadlines->max_smps && !*miss->text) {
		error_format(miss,
			     "too many SMPs: just before %.3f, %" PRIu64
			     " were outstanding, and max_smps is %u",
			     seconds(deadlines->now_ns), *most, deadlines->max_smps);
		log_info("MISSED: %s", miss->text);
	}
	*most = 0;
}

void deadlines_sample(struct deadlines *deadlines)
{
	deadlines->samples++;
	deadlines->now_ns = deadlines->sim->clock.now_ns;
	check_max_smps(deadlines);
	find_sick(deadlines);
	follow_manager(deadlines);
	follow_switches(deadlines);
	follow_links(deadlines);

	struct bounds bounds = deadlines_bounds(deadlines);

	find_due(deadlines, bounds.service_ns);
	for (uint32_t i = 0; i < deadlines->due_count; i++)
		if (is_due_host(deadlines, deadlines->due[i], bounds.service_ns))
			check_host(deadlines, deadlines->due[i], bounds);
	for (uint32_t i = 0; i < deadlines->due_count; i++)
		if (fabric_is_switch_port(deadlines->truth, deadlines->due[i]))
			check_routes_from(deadlines, deadlines->due[i], bounds);
}

void deadlines_excuse(struct deadlines *deadlines, uint64_t until_ns)
{
	deadlines->able_ns = MAX(deadlines->able_ns, until_ns);
	deadlines->discovery_ns =
		MAX(deadlines->discovery_ns, MIN(until_ns, deadlines->sim->clock.now_ns));
}

void deadlines_note_drain_change(struct deadlines *deadlines)
{
	if (deadlines)
		deadlines->had_drain_change = true;
}

int deadlines_check(const struct deadlines *deadlines, struct error *err)
{
	for (const struct error *miss = deadlines->misses; miss < deadlines->misses + MISS_KINDS;
	     miss++)
		if (*miss->text)
			return error_set(err, -EINVAL, "%s", miss->text);
	return 0;
}

struct deadlines *deadlines_create(struct sm_harness *harness)
{
	const struct fabric *truth = sim_fabric(harness->sim);
	struct deadlines *deadlines = xcalloc(1, sizeof(*deadlines));

	*deadlines = (struct deadlines){
		.harness = harness,
		.sim = harness->sim,
		.truth = truth,
		.tap = { .receive = note_trap },
		.agent_ns = harness->sim->options.agent_ns,
		.samples = 1,
		.able_ns = harness->sim->clock.now_ns,
		.discovery_ns = harness->sim->clock.now_ns,
		.lmc = harness->config->lmc,
		.sick = xcalloc(truth->node_count, sizeof(bool)),
		.trap_ns = xcalloc(truth->node_count, sizeof(uint64_t)),
		.first_peers = xcalloc(truth->port_count, sizeof(uint32_t)),
		.trained_peers = xcalloc(truth->port_count, sizeof(uint32_t)),
		.ups = xcalloc(truth->port_count, sizeof(struct change)),
		.routes = xcalloc((size_t)truth->switch_count * truth->port_count,
				  sizeof(struct broken_route)),
		.due = xcalloc(truth->port_count, sizeof(uint32_t)),
		.is_due = xcalloc(truth->port_count, sizeof(bool)),
	};
	for (uint32_t port = 0; port < truth->port_count; port++)
		deadlines->first_peers[port] = deadlines->trained_peers[port] =
			truth->ports[port].last_peer;
	harness->tap = &deadlines->tap;
	return deadlines;
}

void deadlines_destroy(struct deadlines *deadlines)
{
	if (!deadlines)
		return;
	deadlines->harness->tap = NULL;
	free(deadlines->sick);
	free(deadlines->trap_ns);
	free(deadlines->trained_peers);
	free(deadlines->ups);
	free(deadlines->first_peers);
	free(deadlines->routes);
	free(deadlines->due);
	free(deadlines->is_due);
	free(deadlines);
}
