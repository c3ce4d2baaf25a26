#include "routing/quality/quality.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "routing/engine.h"
#include "routing/graph.h"
#include "routing/verify/verify.h"
#include "util/alloc.h"
#include "util/rng.h"

enum {
	/* Large fabrics need fewer patterns, since each averages over more flows. */
	SAMPLED_FLOWS = 1 << 19,
	MIN_PATTERNS = 16,
	MAX_PATTERNS = 200,
	MAX_FLOW_HOPS = 255, /* A flow that goes further counts as lost. */
};

struct host {
	uint64_t guid;
	uint32_t lid, sw, exit, mbps;
	char name[NODE_DESCRIPTION_SIZE + 1];
};

struct hop {
	uint32_t first_port, port_count;
	uint32_t hosts;
};

struct meter {
	const struct fabric *fabric;
	const struct plan *plan;
	struct host *hosts;
	uint32_t host_count;
	struct hop *switches;
	uint32_t *far; /* By port: the switch that it leads to, or NO_INDEX. */
	uint32_t *mbps; /* By port; never 0. */
	uint64_t *routes; /* By port. */
};

static void meter_init(struct meter *m)
{
	const struct fabric *fabric = m->fabric;
	size_t capacity = 0;

	m->switches = xcalloc(fabric->switch_count, sizeof(*m->switches));
	m->far = xcalloc(fabric->port_count, sizeof(*m->far));
	m->mbps = xcalloc(fabric->port_count, sizeof(*m->mbps));
	m->routes = xcalloc(fabric->port_count, sizeof(*m->routes));
	GROW(m->hosts, capacity, 1);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		m->switches[sw].first_port = fabric_switch_node(fabric, sw)->first_port;
		m->switches[sw].port_count = fabric_switch_node(fabric, sw)->port_count;
	}
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		const struct port *port = &fabric->ports[i];
		const struct endpoint *endpoint = fabric_endpoint_of(fabric, i);
		uint32_t exit = verify_delivering_port(fabric, i);

		m->far[i] = fabric_switch_of(fabric, port->peer);
		m->mbps[i] = port_info_rate_mbps(port) ?: 1;
		if (!endpoint->lid || exit == NO_INDEX || !graph_is_host(fabric, i))
			continue;
		GROW(m->hosts, capacity, m->host_count + 1);

		struct host *host = &m->hosts[m->host_count++];

		*host = (struct host){ endpoint->guid, endpoint->lid, m->far[i],
				       exit,	       m->mbps[i],    "" };
		memcpy(host->name, fabric_node_of(fabric, i)->description, NODE_DESCRIPTION_SIZE);
		m->switches[host->sw].hosts++;
	}
}

/* Frees everything but `routes`, which quality_count_routes() returns. */
static void meter_release(struct meter *m)
{
	free(m->mbps);
	free(m->far);
	free(m->switches);
	free(m->hosts);
}

static bool is_worth_threads(const struct meter *m)
{
	return (uint64_t)m->host_count * m->fabric->switch_count > ENGINE_THREADED_ENTRIES;
}

/* The port by which a LID leaves a switch, or NO_INDEX. */
static inline uint32_t port_for(const struct meter *m, uint32_t sw, uint32_t lid)
{
	uint8_t number = plan_port(m->plan, sw, lid);

	return number > m->switches[sw].port_count ? NO_INDEX : m->switches[sw].first_port + number;
}

/* Routes and hops */

/* One switch, on the way to one host. */
struct step {
	uint32_t port, next;
	uint32_t feeders; /* Switches that lead here and are not yet in the order. */
	uint32_t hops; /* NO_INDEX if packets do not arrive. */
	uint32_t sources;
};

/* Lists each switch before the one that it leads to. Those on a loop are left out. */
static uint32_t order_steps(const struct meter *m, uint32_t lid, struct step *steps,
			    uint32_t *order)
{
	uint32_t count = 0, switches = m->fabric->switch_count;

	for (uint32_t sw = 0; sw < switches; sw++) {
		uint32_t port = port_for(m, sw, lid);

		steps[sw] = (struct step){ port, port == NO_INDEX ? NO_INDEX : m->far[port], 0,
					   NO_INDEX, m->switches[sw].hosts };
	}
	for (uint32_t sw = 0; sw < switches; sw++)
		if (steps[sw].next != NO_INDEX)
			steps[steps[sw].next].feeders++;
	for (uint32_t sw = 0; sw < switches; sw++)
		if (!steps[sw].feeders)
			order[count++] = sw;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t next = steps[order[i]].next;

		if (next != NO_INDEX && !--steps[next].feeders)
			order[count++] = next;
	}
	return count;
}

static void trace(const struct meter *m, const struct host *host, struct step *steps,
		  uint32_t *order, uint64_t *routes, struct quality *sums)
{
	uint32_t count = order_steps(m, host->lid, steps, order);

	steps[host->sw].sources--;
	for (uint32_t i = count; i--;) {
		struct step *step = &steps[order[i]];

		if (step->port == host->exit)
			step->hops = 0;
		else if (step->next != NO_INDEX && steps[step->next].hops != NO_INDEX)
			step->hops = steps[step->next].hops + 1;
		if (step->hops == NO_INDEX || !step->sources)
			continue;
		sums->pairs_by_hops[MIN(step->hops, QUALITY_HOP_COUNTS - 1)] += step->sources;
		sums->total_hops += (uint64_t)step->hops * step->sources;
		sums->max_hops = MAX(sums->max_hops, step->hops);
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct step *step = &steps[order[i]];

		if (step->sources && step->hops && step->hops != NO_INDEX) {
			routes[step->port] += step->sources;
			steps[step->next].sources += step->sources;
		}
	}
}

/* Runs on each thread of an OpenMP team, which divides the hosts among them. */
static void trace_share(const struct meter *m, struct quality *quality)
{
	struct step *steps = xcalloc(m->fabric->switch_count, sizeof(*steps));
	uint32_t *order = xcalloc(m->fabric->switch_count, sizeof(*order));
	uint64_t *routes = xcalloc(m->fabric->port_count, sizeof(*routes));
	struct quality sums = { 0 };

#pragma omp for schedule(dynamic, LFT_BLOCK_SIZE)
	for (uint32_t i = 0; i < m->host_count; i++)
		trace(m, &m->hosts[i], steps, order, routes, &sums);
#pragma omp critical(quality_sums)
	{
		for (uint32_t port = 0; port < m->fabric->port_count; port++)
			m->routes[port] += routes[port];
		for (unsigned hops = 0; hops < QUALITY_HOP_COUNTS; hops++)
			quality->pairs_by_hops[hops] += sums.pairs_by_hops[hops];
		quality->total_hops += sums.total_hops;
		quality->max_hops = MAX(quality->max_hops, sums.max_hops);
	}
	free(routes);
	free(order);
	free(steps);
}

static int by_lid(const void *a, const void *b)
{
	return (int)((const struct host *)a)->lid - (int)((const struct host *)b)->lid;
}

static void measure_routes(const struct meter *m, struct quality *quality)
{
	uint64_t arrived = 0, hosts = m->host_count;

	/* Neighbouring LIDs share their cache lines. */
	qsort(m->hosts, m->host_count, sizeof(*m->hosts), by_lid);
#pragma omp parallel if (is_worth_threads(m))
	trace_share(m, quality);
	for (unsigned hops = 0; hops < QUALITY_HOP_COUNTS; hops++)
		arrived += quality->pairs_by_hops[hops];
	quality->lost_pairs = hosts * hosts - hosts - arrived;
	quality->mean_hops = arrived ? (double)quality->total_hops / (double)arrived : 0;
}

static void rank(struct busy_link *list, struct busy_link link, bool by_load)
{
	for (unsigned i = 0; i < QUALITY_BUSIEST; i++) {
		struct busy_link held = list[i];

		if (by_load ? link.load > held.load : link.routes > held.routes) {
			memmove(list + i + 1, list + i, (QUALITY_BUSIEST - i - 1) * sizeof(*list));
			list[i] = link;
			return;
		}
	}
}

static void find_busiest(const struct meter *m, struct quality *quality)
{
	uint32_t best_mbps = 0;

	for (uint32_t port = 0; port < m->fabric->port_count; port++)
		if (m->far[port] != NO_INDEX && fabric_is_switch_port(m->fabric, port))
			best_mbps = MAX(best_mbps, m->mbps[port]);
	for (uint32_t port = 0; port < m->fabric->port_count; port++) {
		struct busy_link link = { port, m->routes[port],
					  (double)m->routes[port] * best_mbps / m->mbps[port] };

		rank(quality->by_routes, link, false);
		rank(quality->by_load, link, true);
	}
}

/* Bandwidth */

/* Lists the links between switches that a flow takes. Returns how many, or -1 if it is lost. */
static int walk(const struct meter *m, const struct host *from, const struct host *to,
		uint32_t *ports)
{
	uint32_t sw = from->sw;

	for (int count = 0; count < MAX_FLOW_HOPS && sw != NO_INDEX; count++) {
		uint32_t port = port_for(m, sw, to->lid);

		if (port == to->exit)
			return count;
		ports[count] = port;
		sw = port == NO_INDEX ? NO_INDEX : m->far[port];
	}
	return -1;
}

/* Host i sends to host target[i]. */
static double pattern_bandwidth(const struct meter *m, const uint32_t *target)
{
	uint32_t *flows = xcalloc(m->fabric->port_count, sizeof(*flows)), *ports = NULL;
	int *hops = xcalloc(m->host_count, sizeof(*hops));
	size_t used = 0, capacity = 0;
	double sum = 0;

	for (uint32_t i = 0; i < m->host_count; i++) {
		GROW(ports, capacity, used + MAX_FLOW_HOPS);
		hops[i] = walk(m, &m->hosts[i], &m->hosts[target[i]], ports + used);
		for (int n = 0; n < hops[i]; n++)
			flows[ports[used++]]++;
	}
	used = 0;
	for (uint32_t i = 0; i < m->host_count; i++) {
		double most = MIN(m->hosts[i].mbps, m->hosts[target[i]].mbps);
		double share = hops[i] < 0 ? 0 : most;

		for (int n = 0; n < hops[i]; n++, used++)
			share = MIN(share, (double)m->mbps[ports[used]] / flows[ports[used]]);
		sum += share / most;
	}
	free(ports);
	free(hops);
	free(flows);
	return sum / m->host_count;
}

/* `targets` holds `count` patterns, one after the other. */
static double mean_bandwidth(const struct meter *m, const uint32_t *targets, uint32_t count)
{
	double each[MAX_PATTERNS], sum = 0;

#pragma omp parallel for if (is_worth_threads(m))
	for (uint32_t i = 0; i < count; i++)
		each[i] = pattern_bandwidth(m, targets + (size_t)i * m->host_count);
	/* The sum is taken in a fixed order, so that rounding does not depend on the threads. */
	for (uint32_t i = 0; i < count; i++)
		sum += each[i];
	return sum / count;
}

static int by_name(const void *a, const void *b)
{
	const struct host *x = a, *y = b;

	return strverscmp(x->name, y->name) ?: (x->guid > y->guid) - (x->guid < y->guid);
}

/* Sattolo's shuffle, which leaves no host sending to itself. */
static void draw_permutation(uint32_t *target, uint32_t count, struct rng *rng)
{
	target[0] = 0;
	for (uint32_t i = 1; i < count; i++) {
		uint32_t other = rng_below(rng, i);

		target[i] = target[other];
		target[other] = i;
	}
}

static void measure_bandwidth(const struct meter *m, struct quality *quality)
{
	uint32_t count = m->host_count;
	uint32_t patterns = MIN(MAX(SAMPLED_FLOWS / count, MIN_PATTERNS), MAX_PATTERNS);
	uint32_t shifts = MIN(patterns, count - 1);
	uint32_t *targets = xcalloc((size_t)patterns * count, sizeof(*targets));
	struct rng rng = { 1 };

	qsort(m->hosts, count, sizeof(*m->hosts), by_name);
	for (size_t round = 0; round < patterns; round++)
		draw_permutation(targets + round * count, count, &rng);
	quality->random_bandwidth = mean_bandwidth(m, targets, patterns);
	for (size_t round = 0; round < shifts; round++) {
		uint32_t shift = 1 + (shifts < count - 1 ? rng_below(&rng, count - 1) : round);

		for (uint32_t i = 0; i < count; i++)
			targets[round * count + i] = (i + shift) % count;
	}
	quality->shift_bandwidth = mean_bandwidth(m, targets, shifts);
	free(targets);
}

static unsigned count_lanes(const struct meter *m)
{
	const struct plan *plan = m->plan;
	uint32_t switches = MIN(plan->switch_count, m->fabric->switch_count);
	unsigned used = 0;

	for (uint32_t sw = 0; plan->turn_vl && sw < switches; sw++) {
		unsigned first = m->switches[sw].first_port, last = m->switches[sw].port_count;

		for (unsigned in = 0; plan->turn_vl[sw] && in <= last; in++)
			for (unsigned out = 1; out <= last; out++)
				if ((!in || m->fabric->ports[first + in].peer != NO_INDEX) &&
				    m->far[first + out] != NO_INDEX)
					used |= 1u << (plan_lane(plan, sw, last, in, out) & 15);
	}
	return used ? __builtin_popcount(used) : 1;
}

void quality_measure(const struct fabric *fabric, const struct plan *plan, struct quality *quality)
{
	struct meter m = { .fabric = fabric, .plan = plan };

	meter_init(&m);
	*quality = (struct quality){
		.hosts = m.host_count,
		.random_bandwidth = 1,
		.shift_bandwidth = 1,
		.lanes = count_lanes(&m),
	};
	if (m.host_count > 1) {
		measure_routes(&m, quality);
		find_busiest(&m, quality);
		measure_bandwidth(&m, quality);
	}
	free(m.routes);
	meter_release(&m);
}

uint64_t *quality_count_routes(const struct fabric *fabric, const struct plan *plan)
{
	struct meter m = { .fabric = fabric, .plan = plan };

	meter_init(&m);
	measure_routes(&m, &(struct quality){ 0 });
	meter_release(&m);
	return m.routes;
}

uint64_t quality_count_changed_blocks(const struct plan *plan, const struct plan *other)
{
	uint8_t unrouted[LFT_BLOCK_SIZE];
	uint64_t count = 0;

	memset(unrouted, NO_ROUTE, sizeof(unrouted));
	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		const struct lft *row = plan->lft[sw];
		const struct lft *old = sw < other->switch_count ? other->lft[sw] : NULL;

		for (uint32_t lid = 0; row && row != old && lid < row->lid_count;
		     lid += LFT_BLOCK_SIZE)
			count += memcmp(row->port + lid,
					old && lid < old->lid_count ? old->port + lid : unrouted,
					LFT_BLOCK_SIZE) != 0;
	}
	return count;
}
