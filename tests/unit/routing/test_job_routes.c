/* The routes of jobs, judged by walking the tables. Host i is node i of a shape. */
#include <stdio.h>
#include <stdlib.h>

#include "fabric/job_hosts.h"
#include "routing/jobs/job_quality.h"
#include "routing/jobs/job_routes.h"
#include "routing/jobs/traffic.h"
#include "routing/router.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/routing/traffic.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

struct cluster {
	struct fabric *fabric;
	const char *engine;
	struct plan *plan;
	struct job_list *jobs;
	uint32_t host_count;
};

static void replan(struct cluster *cluster,
		   struct plan *(*route)(const struct route_request *, struct error *))
{
	struct error err;
	struct plan *next = route(&(struct route_request){ cluster->fabric, cluster->engine,
							   cluster->plan, .jobs = cluster->jobs },
				  &err);

	if (!next)
		fail_msg("%s", err.text);
	assert_int_equal(next && next->has_jobs, cluster->jobs->count > 0);
	plan_put(cluster->plan);
	cluster->plan = next;
}

static struct cluster cluster_of(const char *shape, const char *engine)
{
	struct cluster cluster = { routes_shape(shape, 0), engine, .jobs = job_list_create() };

	cluster.host_count = fabric_census(cluster.fabric).hosts;
	replan(&cluster, router_plan);
	return cluster;
}

static void release(struct cluster *cluster)
{
	plan_put(cluster->plan);
	job_list_put(cluster->jobs);
	fabric_destroy(cluster->fabric);
}

/* Each `rails` hosts of the shape in a row stand for the adapters of one rank. */
static void start(struct cluster *cluster, const uint32_t *hosts, uint32_t count, uint32_t rails)
{
	uint32_t *first = xcalloc(count / rails + 1, sizeof(*first));
	uint64_t *guids = xcalloc(count, sizeof(*guids));

	for (uint32_t i = 0; i < count; i++) {
		guids[i] = fabric_guid_of(cluster->fabric,
					  fabric_port_at(cluster->fabric, hosts[i], 1));
		first[i / rails + 1] = i + 1;
	}

	struct job *job = job_create("j", count / rails, first, guids);

	job_list_add(cluster->jobs, job, false);
	job_put(job);
	replan(cluster, router_place_jobs);
}

static void end_first(struct cluster *cluster)
{
	struct job_list *rest = job_list_create();

	for (uint32_t i = 1; i < cluster->jobs->count; i++)
		job_list_add(rest, cluster->jobs->jobs[i], false);
	job_list_put(cluster->jobs);
	cluster->jobs = rest;
	replan(cluster, router_place_jobs);
}

/* Deals runs of `run` hosts out to `count` jobs at random, and starts those. */
static void fill(struct cluster *cluster, unsigned count, unsigned run, unsigned rails,
		 uint64_t seed)
{
	uint32_t *hosts = xcalloc(cluster->host_count, sizeof(*hosts));

	for (unsigned job = 0; job < count; job++) {
		uint32_t size = 0;

		for (uint32_t host = 0; host < cluster->host_count; host++)
			if (rng_mix(seed << 32 | host / run) % count == job)
				hosts[size++] = host;
		if (size)
			start(cluster, hosts, size, rails);
	}
	free(hosts);
}

static uint32_t host_of(const struct cluster *cluster, uint64_t guid)
{
	return cluster->fabric->ports[fabric_port_by_guid(cluster->fabric, guid)].node;
}

/* The most flows on one link, with every job's ring going in that direction. */
static unsigned worst_ring(const struct cluster *cluster, const struct plan *plan, int direction)
{
	unsigned *flows = xcalloc(cluster->fabric->port_count, sizeof(*flows)), worst = 0;

	for (uint32_t j = 0; j < cluster->jobs->count; j++) {
		const struct job *job = cluster->jobs->jobs[j];

		for (uint32_t i = 0; i < job->port_count; i++) {
			uint32_t to = (i + job->port_count + direction * job_rails(job, 0)) %
				      job->port_count;
			uint32_t path[MAX_PATH];

			for (size_t k = walk_hosts(cluster->fabric, plan,
						   host_of(cluster, job->guids[i]),
						   host_of(cluster, job->guids[to]), 0, path);
			     k--;) {
				flows[path[k]]++;
				worst = MAX(worst, flows[path[k]]);
			}
		}
	}
	free(flows);
	return worst;
}

static void assert_free_rings(const struct cluster *cluster)
{
	assert_int_equal(worst_ring(cluster, cluster->plan, 1), 1);
	assert_int_equal(worst_ring(cluster, cluster->plan, -1), 1);
	assert_true(routes_are_sound(cluster->fabric, cluster->plan));
}

static struct job_quality mean_quality(const struct cluster *cluster, const struct plan *plan)
{
	struct job_quality *all = job_quality_measure(cluster->fabric, plan, cluster->jobs);
	struct job_quality mean = all[cluster->jobs->count];

	free(all);
	return mean;
}

static void scattered_jobs_get_free_rings_and_leave_the_first_tables(void **state)
{
	static const struct {
		const char *shape, *engine;
		unsigned rails;
	} cases[] = {
		{ "tree:8,12,8 --scramble", "fattree", 1 },
		{ "tree:8,12,8 --scramble", "fattree", 2 },
		{ "tree:8,12,8 --scramble", "general", 1 },
		{ "tree3:6,4,6,4,4 --scramble", "fattree", 1 },
		{ "tree3:6,4,6,4,4 --scramble --fail 0.05", "fattree", 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cluster cluster = cluster_of(cases[i].shape, cases[i].engine);
		struct plan *first = plan_get(cluster.plan);

		fill(&cluster, 4, 2 * cases[i].rails, cases[i].rails, i);
		assert_true(worst_ring(&cluster, first, 1) + worst_ring(&cluster, first, -1) > 2);
		assert_free_rings(&cluster);

		struct job_quality placed = mean_quality(&cluster, cluster.plan);
		struct job_quality general = mean_quality(&cluster, first);

		assert_true(placed.ring == 1 && placed.reverse_ring == 1);
		assert_true(placed.all_to_all > general.all_to_all);
		assert_true(placed.halving > general.halving);
		while (cluster.jobs->count)
			end_first(&cluster);
		assert_ptr_equal(cluster.plan, first);
		plan_put(first);
		release(&cluster);
	}
}

static void jobs_gain_within_the_turns_of_general(void **state)
{
	static const char *const shapes[] = { "dragonfly:2,6,3", "dragonfly+:4,4,4,3",
					      "random:3,16,5" };

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct cluster cluster = cluster_of(shapes[i], "general");

		fill(&cluster, 6, 3, 1, i);

		struct job_quality placed = mean_quality(&cluster, cluster.plan);
		struct job_quality general = mean_quality(&cluster, plan_general(cluster.plan));

		assert_true(placed.ring >= general.ring);
		assert_true(placed.all_to_all > general.all_to_all);
		release(&cluster);
	}
}

static void assert_same_routes(const struct cluster *cluster, const struct plan *then,
			       uint32_t host)
{
	uint32_t lid = fabric_lid_of(cluster->fabric, fabric_port_at(cluster->fabric, host, 1));

	for (uint32_t sw = 0; sw < then->switch_count; sw++)
		assert_int_equal(plan_port(cluster->plan, sw, lid), plan_port(then, sw, lid));
}

static void a_host_in_a_running_job_keeps_its_routes(void **state)
{
	struct cluster cluster = cluster_of("tree:4,4,4", "fattree");
	const uint32_t older[] = { 0, 4, 1, 8 }, newer[] = { 2, 4, 3, 8, 5, 12 };

	start(&cluster, older, ARRAY_SIZE(older), 1);

	struct plan *before = plan_get(cluster.plan);

	start(&cluster, newer, ARRAY_SIZE(newer), 1);
	assert_int_not_equal(routes_count_changes(before, cluster.plan), 0);
	for (size_t i = 0; i < ARRAY_SIZE(older); i++)
		assert_same_routes(&cluster, before, older[i]);

	unsigned worst = worst_ring(&cluster, cluster.plan, 1);

	end_first(&cluster);
	assert_true(worst_ring(&cluster, cluster.plan, 1) <= worst);
	assert_same_routes(&cluster, plan_general(cluster.plan), 0);
	assert_same_routes(&cluster, plan_general(cluster.plan), 1);
	plan_put(before);
	release(&cluster);
}

static void a_repair_keeps_the_rings_free(void **state)
{
	struct cluster cluster = cluster_of("tree:8,12,8 --scramble", "fattree");
	struct plan *first = plan_get(cluster.plan);
	const struct node *leaf = &cluster.fabric->nodes[routes_node(cluster.fabric, "leaf3")];
	unsigned free_at_once = 0;

	fill(&cluster, 4, 2, 1, 7);
	for (uint32_t port = leaf->first_port; port <= leaf->first_port + leaf->port_count;
	     port++) {
		uint32_t peer = cluster.fabric->ports[port].peer;

		if (!fabric_is_trunk(cluster.fabric, port))
			continue;
		fabric_disconnect(cluster.fabric, port);
		replan(&cluster, router_plan);
		assert_true(routes_are_sound(cluster.fabric, cluster.plan));
		free_at_once += worst_ring(&cluster, cluster.plan, 1) == 1;
		replan(&cluster, router_place_jobs);
		assert_free_rings(&cluster);
		fabric_connect(cluster.fabric, port, peer);
		replan(&cluster, router_plan);
		assert_free_rings(&cluster);
		assert_int_equal(routes_count_changes(first, plan_general(cluster.plan)), 0);
	}
	assert_int_equal(free_at_once, 8);
	plan_put(first);
	release(&cluster);
}

static void a_ring_leaves_a_link_that_slows_down(void **state)
{
	struct cluster cluster = cluster_of("tree:4,4,4", "fattree");
	uint32_t path[MAX_PATH];

	start(&cluster, (const uint32_t[]){ 0, 4 }, 2, 1);
	walk_hosts(cluster.fabric, cluster.plan, 0, 4, 0, path);

	struct port *slow = &cluster.fabric->ports[path[0]];

	slow->width = cluster.fabric->ports[slow->peer].width = 1;
	assert_true(mean_quality(&cluster, cluster.plan).ring == 0.25);
	replan(&cluster, router_plan);
	assert_true(job_routes_are_provisional(cluster.plan));
	replan(&cluster, router_place_jobs);
	assert_false(job_routes_are_provisional(cluster.plan));
	assert_true(mean_quality(&cluster, cluster.plan).ring == 1);
	release(&cluster);
}

/* These are the two trees that NCCL's src/graph/trees.cc draws for 12 ranks, and 14 for the first.
 */
static void the_trees_are_those_of_nccl(void **state)
{
	const uint32_t of_14[] = { NO_INDEX, 2, 4, 2, 8, 6, 4, 6, 0, 10, 12, 10, 8, 12 };
	const uint32_t second_of_12[] = { 1, 3, 1, 11, 5, 7, 5, 3, 9, 7, 9, NO_INDEX };

	for (uint32_t rank = 0; rank < ARRAY_SIZE(of_14); rank++)
		assert_int_equal(traffic_tree_parent(14, 0, rank), of_14[rank]);
	for (uint32_t rank = 0; rank < ARRAY_SIZE(second_of_12); rank++)
		assert_int_equal(traffic_tree_parent(12, 1, rank), second_of_12[rank]);
	assert_int_equal(traffic_tree_parent(13, 1, 1), NO_INDEX);
	assert_int_equal(traffic_tree_parent(13, 1, 9), 1);
}

static void rename_node(struct fabric *fabric, uint32_t node, const char *name)
{
	snprintf((char *)fabric->nodes[node].description, NODE_DESCRIPTION_SIZE, "%s", name);
}

static void a_host_brings_its_adapters_as_rails(void **state)
{
	static const char *const names[] = { "gpu2 mlx5_10", "gpu1 mlx5_1", "gpu2 mlx5_2",
					     "gpu1 mlx5_0", "gpu2 mlx5_3" };
	struct fabric *fabric = routes_shape("tree:4,2,2", 0);
	char line[] = "7\tgpu[2,1]  h00006";
	struct error err;
	struct job *job;

	for (uint32_t node = 0; node < ARRAY_SIZE(names); node++)
		rename_node(fabric, node, names[node]);
	fabric_disconnect(fabric, fabric_port_at(fabric, 4, 1));

	struct host_finder finder = host_finder_create(fabric, NULL);
	const uint32_t nodes[] = { 2, 4, 0, 3, 1, 6 }, first[] = { 0, 3, 5, 6 };

	assert_int_equal(job_from_line(&job, line, &finder, &err), 0);
	assert_int_equal(job->host_count, 3);
	assert_memory_equal(job->first, first, sizeof(first));
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
		assert_int_equal(job->guids[i],
				 fabric_guid_of(fabric, fabric_port_at(fabric, nodes[i], 1)));

	char *text = job_encode(job);
	struct job *copy = job_decode(text);

	assert_string_equal(copy->id, "7");
	assert_string_equal(copy->hosts, "gpu[2,1],h00006");
	assert_int_equal(copy->digest, job->digest);
	assert_null(job_decode("7"));
	assert_null(job_decode("7 12,;a"));
	assert_null(job_decode("7 12 zz;a"));
	free(text);
	job_put(copy);
	job_put(job);
	host_finder_release(&finder);
	fabric_destroy(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scattered_jobs_get_free_rings_and_leave_the_first_tables),
		cmocka_unit_test(jobs_gain_within_the_turns_of_general),
		cmocka_unit_test(a_host_in_a_running_job_keeps_its_routes),
		cmocka_unit_test(a_repair_keeps_the_rings_free),
		cmocka_unit_test(a_ring_leaves_a_link_that_slows_down),
		cmocka_unit_test(the_trees_are_those_of_nccl),
		cmocka_unit_test(a_host_brings_its_adapters_as_rails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
