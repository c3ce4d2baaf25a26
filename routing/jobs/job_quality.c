#include "routing/jobs/job_quality.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/rng.h"

enum { SHIFT_SAMPLES = 64, HALVING_SAMPLES = 16, MAX_HOPS = 64 };

enum pattern { RING, REVERSE_RING, TREE, HALVING, SHIFT };

struct flow {
	uint32_t job;
	uint32_t mbps; /* What its two ends could carry; 0 if its packets do not arrive. */
	size_t end; /* Where its links end in `links`. */
};

struct result {
	double slowest, sum;
	uint32_t flows;
};

struct meter {
	const struct fabric *fabric;
	const struct plan *plan;
	const struct job_list *jobs;
	struct job_port **ports; /* By job. */
	uint32_t *mbps; /* By port. */
	struct rng rng;

	/* For one step. */
	struct flow *flows;
	size_t flow_count, flow_capacity;
	uint32_t *links;
	size_t link_count, link_capacity;
	uint32_t *load; /* By port: its number of flows. */
	struct result *results; /* By job. */
};

static void add_flow(struct meter *m, uint32_t job, const struct job_port *from,
		     const struct job_port *to)
{
	uint32_t sw = from->sw, port = NO_INDEX;

	GROW(m->links, m->link_capacity, m->link_count + MAX_HOPS);
	for (unsigned hops = 0; hops < MAX_HOPS && sw != NO_INDEX; hops++) {
		const struct node *node = fabric_switch_node(m->fabric, sw);
		uint8_t number = plan_port(m->plan, sw, to->lid);

		if (number > node->port_count)
			break;
		port = node->first_port + number;
		m->links[m->link_count++] = port;
		m->load[port]++;
		sw = fabric_switch_of(m->fabric, m->fabric->ports[port].peer);
	}
	GROW(m->flows, m->flow_capacity, m->flow_count + 1);
	m->flows[m->flow_count++] =
		(struct flow){ job, port == to->exit_port ? MIN(from->mbps, to->mbps) : 0,
			       m->link_count };
}

static void add_rails(struct meter *m, uint32_t index, uint32_t from, uint32_t to)
{
	const struct job *job = m->jobs->jobs[index];

	if (from >= job->host_count || to >= job->host_count || from == to)
		return;
	for (uint32_t rail = 0; rail < MIN(job_rails(job, from), job_rails(job, to)); rail++) {
		const struct job_port *sender = &m->ports[index][job->first[from] + rail];
		const struct job_port *receiver = &m->ports[index][job->first[to] + rail];

		if (sender->mbps && receiver->mbps)
			add_flow(m, index, sender, receiver);
	}
}

static void add_job(struct meter *m, uint32_t index, enum pattern pattern)
{
	uint32_t hosts = m->jobs->jobs[index]->host_count;
	uint32_t shift = pattern == RING	   ? 1
			 : pattern == REVERSE_RING ? hosts - 1
						   : 1 + rng_below(&m->rng, hosts - 1);
	uint32_t bit = 1U << rng_below(&m->rng, traffic_halving_steps(hosts));

	for (uint32_t rank = 0; rank < hosts; rank++) {
		for (unsigned tree = 0; pattern == TREE && tree < TREE_COUNT; tree++) {
			add_rails(m, index, rank, traffic_tree_parent(hosts, tree, rank));
			add_rails(m, index, traffic_tree_parent(hosts, tree, rank), rank);
		}
		if (pattern != TREE)
			add_rails(m, index, rank,
				  pattern == HALVING ? rank ^ bit : (rank + shift) % hosts);
	}
}

/* Jobs that share a host are taken to use it in turns, so the links to hosts are left out. */
static void judge_flows(struct meter *m, unsigned flows_per_host)
{
	size_t at = 0;

	for (const struct flow *flow = m->flows; flow < m->flows + m->flow_count; flow++) {
		struct result *result = &m->results[flow->job];
		double share = flow->mbps > 0;

		for (; flow->mbps && at + 1 < flow->end; at++)
			share = MIN(share, (double)m->mbps[m->links[at]] * flows_per_host /
						   m->load[m->links[at]] / flow->mbps);
		at = flow->end;
		result->slowest = MIN(result->slowest, share);
		result->sum += share;
		result->flows++;
	}
	for (size_t i = 0; i < m->link_count; i++)
		m->load[m->links[i]] = 0;
}

static void run(struct meter *m, enum pattern pattern, unsigned steps)
{
	for (uint32_t i = 0; i < m->jobs->count; i++)
		m->results[i] = (struct result){ .slowest = 1 };
	while (steps--) {
		m->flow_count = m->link_count = 0;
		for (uint32_t i = 0; i < m->jobs->count; i++)
			add_job(m, i, pattern);
		judge_flows(m, pattern == TREE ? TREE_FLOWS_PER_HOST : 1);
	}
}

static void take_results(const struct meter *m, enum pattern pattern, struct job_quality *qualities)
{
	struct job_quality *all = &qualities[m->jobs->count];
	double sum = 0;

	for (uint32_t i = 0; i <= m->jobs->count; i++) {
		struct job_quality *quality = &qualities[i];
		double *figures[] = { &quality->ring, &quality->reverse_ring, &quality->tree,
				      &quality->halving, &quality->all_to_all };

		if (quality == all) {
			*figures[pattern] = all->flows ? sum / all->flows : 1;
			break;
		}

		const struct result *result = &m->results[i];

		if (pattern == RING) {
			quality->flows = result->flows;
			all->flows += result->flows;
		}
		*figures[pattern] = pattern >= HALVING && result->flows
					    ? result->sum / result->flows
					    : result->slowest;
		sum += *figures[pattern] * quality->flows;
	}
}

bool job_quality_lacks_link(const struct job *job, const struct job_port *ports, uint32_t rank,
			    uint32_t rail)
{
	uint32_t index = job->first[rank] + rail;

	return job->guids[index] != JOB_NO_PORT && !ports[index].mbps;
}

bool job_quality_is_impaired(const struct job *job, const struct job_port *ports, uint32_t rank)
{
	for (uint32_t rail = 0; rail < job_rails(job, rank); rail++)
		if (job_quality_lacks_link(job, ports, rank, rail))
			return true;
	return !job_has_found(job, rank);
}

struct job_quality *job_quality_measure(const struct fabric *fabric, const struct plan *plan,
					const struct job_list *jobs)
{
	static const unsigned steps[] = { 1, 1, 1, HALVING_SAMPLES, SHIFT_SAMPLES };
	struct job_quality *qualities = xcalloc(jobs->count + 1, sizeof(*qualities));
	struct meter m = { fabric,
			   plan,
			   jobs,
			   xcalloc(jobs->count, sizeof(void *)),
			   xcalloc(fabric->port_count, sizeof(uint32_t)),
			   .load = xcalloc(fabric->port_count, sizeof(uint32_t)),
			   .results = xcalloc(jobs->count, sizeof(struct result)) };

	for (uint32_t port = 0; port < fabric->port_count; port++)
		m.mbps[port] = port_rate_mbps(&fabric->ports[port]);
	for (uint32_t i = 0; i < jobs->count; i++) {
		m.ports[i] = traffic_locate(jobs->jobs[i], fabric, plan->lid_count);
		for (uint32_t rank = 0; rank < jobs->jobs[i]->host_count; rank++)
			qualities[i].is_broken |=
				job_quality_is_impaired(jobs->jobs[i], m.ports[i], rank);
		qualities[jobs->count].is_broken |= qualities[i].is_broken;
	}
	for (enum pattern pattern = RING; pattern <= SHIFT; pattern++) {
		run(&m, pattern, steps[pattern]);
		take_results(&m, pattern, qualities);
	}
	for (uint32_t i = 0; i < jobs->count; i++)
		free(m.ports[i]);
	free(m.ports);
	free(m.mbps);
	free(m.flows);
	free(m.links);
	free(m.load);
	free(m.results);
	return qualities;
}

static void count_route(const struct fabric *fabric, const struct plan *plan, uint32_t sw,
			uint32_t lid, uint32_t senders, uint64_t *routes)
{
	for (unsigned hops = 0; hops < MAX_HOPS; hops++) {
		const struct node *node = fabric_switch_node(fabric, sw);
		uint8_t number = plan_port(plan, sw, lid);

		if (number > node->port_count ||
		    !fabric_is_trunk(fabric, node->first_port + number))
			return;
		routes[node->first_port + number] += senders;
		sw = fabric_switch_of(fabric, fabric->ports[node->first_port + number].peer);
	}
}

uint64_t *job_quality_count_routes(const struct fabric *fabric, const struct plan *plan,
				   const struct job *job)
{
	uint64_t *routes = xcalloc(fabric->port_count, sizeof(*routes));
	struct job_port *ports = traffic_locate(job, fabric, plan->lid_count);
	uint32_t *senders = xcalloc(fabric->switch_count, sizeof(*senders));
	uint32_t *lids = xcalloc(job->host_count, sizeof(*lids));

	for (uint32_t rail = 0, seen = 0; seen < job->port_count; rail++) {
		uint32_t count = 0;

		memset(senders, 0, fabric->switch_count * sizeof(*senders));
		for (uint32_t rank = 0; rank < job->host_count; rank++) {
			if (rail >= job_rails(job, rank))
				continue;

			const struct job_port *port = &ports[job->first[rank] + rail];

			seen++;
			senders[port->sw] += port->mbps > 0;
			if (port->mbps)
				lids[count++] = port->lid;
		}
		for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
			for (uint32_t i = 0; senders[sw] && i < count; i++)
				count_route(fabric, plan, sw, lids[i], senders[sw], routes);
	}
	free(lids);
	free(senders);
	free(ports);
	return routes;
}
