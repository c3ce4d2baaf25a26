/* Multicast trees, judged by flooding them, and their verifier. */
#include <errno.h>
#include <stdlib.h>

#include "routing/multicast.h"
#include "routing/verify/verify.h"
#include "tests/unit/joins.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

struct bench {
	struct fabric *fabric;
	struct plan *plan;
	struct groups *groups;
	struct group *group;
	struct multicast_tree tree;
};

static struct bench bench_create(struct fabric *fabric, uint32_t mlid_index)
{
	struct bench b = { fabric, routes_plan(fabric, NULL), groups_create(), NULL, { 0 } };

	b.group = groups_add(b.groups, &(struct group_params){ .mgid = { 0xff, 1 } }, mlid_index);
	return b;
}

static void bench_destroy(struct bench *b)
{
	free(b->tree.ports);
	groups_destroy(b->groups);
	plan_put(b->plan);
	fabric_destroy(b->fabric);
}

static void build(struct bench *b)
{
	struct error err;

	free(b->tree.ports);
	if (multicast_route(b->fabric, b->plan, b->groups->by_mlid[b->group->mlid_index],
			    b->group->mlid_index, &b->tree, &err))
		fail_msg("%s", err.text);
}

static void join(struct bench *b, uint32_t host, uint8_t join_state)
{
	groups_set_join_state(b->groups, b->group,
			      fabric_guid_of(b->fabric, fabric_port_at(b->fabric, host, 1)),
			      join_state);
	build(b);
}

/* By end port: the copies that it gets of a packet from `sender`. */
static unsigned *flood(const struct bench *b, uint32_t sender)
{
	const struct port *ports = b->fabric->ports;
	unsigned *copies = xcalloc(b->fabric->port_count, sizeof(*copies));
	uint32_t *entered = xcalloc(b->fabric->switch_count, sizeof(*entered)), count = 1;

	entered[0] = ports[sender].number ? ports[sender].peer : sender;
	for (uint32_t i = 0; i < count; i++) {
		for (size_t k = 0; k < b->tree.count; k++) {
			uint32_t out = b->tree.ports[k],
				 next = ports[out].number ? ports[out].peer : out;

			if (ports[out].node != ports[entered[i]].node || out == entered[i])
				continue;
			if (fabric_is_end_port(b->fabric, next)) {
				copies[next]++;
			} else {
				assert_true(count < b->fabric->switch_count);
				entered[count++] = next;
			}
		}
	}
	free(entered);
	return copies;
}

static uint8_t live_join_state(const struct bench *b, uint32_t port)
{
	uint8_t join_state = 0;

	if (fabric_is_live_end_port(b->fabric, port))
		for (const struct group *g = b->groups->by_mlid[b->group->mlid_index]; g;
		     g = g->next_on_mlid)
			join_state |= group_join_state(g, fabric_guid_of(b->fabric, port));
	return join_state;
}

static void each_receiver_gets_one_copy_from_each_member(void **state)
{
	for (uint64_t seed = 0; seed < 150; seed++) {
		struct rng rng = { seed };
		struct bench b = bench_create(routes_tangle(&rng), seed);
		struct group *other =
			groups_add(b.groups, &(struct group_params){ .mgid = { 0xff, 2 } }, seed);

		groups_set_join_state(b.groups, other, 1, JOIN_FULL); /* Not on this fabric. */
		for (uint32_t port = 0; port < b.fabric->port_count; port++)
			if (fabric_is_end_port(b.fabric, port) && rng_chance(&rng, 0.2))
				groups_set_join_state(b.groups, port % 2 ? b.group : other,
						      fabric_guid_of(b.fabric, port),
						      1 << rng_below(&rng, 4));
		build(&b);
		for (uint32_t sender = 0; sender < b.fabric->port_count; sender++) {
			if (!live_join_state(&b, sender))
				continue;

			unsigned *copies = flood(&b, sender);

			for (uint32_t port = 0; port < b.fabric->port_count; port++)
				assert_int_equal(copies[port],
						 port != sender &&
							 live_join_state(&b, port) & JOIN_RECEIVES);
			free(copies);
		}
		bench_destroy(&b);
	}
}

static size_t find_port(const struct multicast_tree *tree, uint32_t port)
{
	size_t i = 0;

	while (i < tree->count && tree->ports[i] != port)
		i++;
	return i;
}

static void a_join_adds_one_branch(void **state)
{
	struct bench b = bench_create(routes_shape("tree3:2,3,3,4,3 --scramble", 0), 1);

	for (uint32_t i = 0; i < 24; i++) {
		struct multicast_tree before = b.tree;

		b.tree.ports = NULL;
		join(&b, i * 7 % 24, JOIN_FULL);
		assert_in_range(b.tree.count - before.count, 1, 5);
		for (size_t k = 0; k < before.count; k++)
			assert_true(find_port(&b.tree, before.ports[k]) < b.tree.count);
		free(before.ports);
	}
	bench_destroy(&b);
}

static void mlids_use_different_spines(void **state)
{
	struct bench b = bench_create(routes_shape("tree:2,8,4 --scramble", 0), 0);
	unsigned roots = 0;

	for (uint32_t tree = 0; tree < b.plan->tree_count; tree++) {
		const uint8_t *toward_root = b.plan->trees[tree].toward_root;

		roots |= 1U << ((const uint8_t *)memchr(toward_root, 0, 12) - toward_root);
	}
	assert_int_equal(roots, 0xf00);
	bench_destroy(&b);
}

static void assert_fault(const struct bench *b, const char *what)
{
	struct error err;

	assert_int_equal(verify_multicast(b->fabric, &b->plan->trees[0], b->group, b->tree.ports,
					  b->tree.count, &err),
			 -EINVAL);
	assert_contains(err.text, what);
}

static void drop_port(struct bench *b, const char *from, const char *to)
{
	size_t i = find_port(&b->tree, routes_port(b->fabric, from, to));

	assert_true(i < b->tree.count);
	b->tree.ports[i] = b->tree.ports[--b->tree.count];
}

static void add_port(struct bench *b, const char *from, const char *to)
{
	b->tree.ports = xreallocarray(b->tree.ports, b->tree.count + 1, sizeof(*b->tree.ports));
	b->tree.ports[b->tree.count++] = routes_port(b->fabric, from, to);
}

static void planted_faults_are_named(void **state)
{
	struct bench b = bench_create(routes_shape("tree:2,3,2", 0), 0);
	bool first = !b.plan->trees[0].toward_root[3];
	const char *root = first ? "spine0" : "spine1", *other = first ? "spine1" : "spine0";

	join(&b, 0, JOIN_FULL);
	join(&b, 4, JOIN_SEND_ONLY);
	drop_port(&b, "leaf0", "h00000");
	assert_fault(&b, "does not deliver to h00000:1");
	build(&b);
	add_port(&b, "leaf2", "h00004");
	assert_fault(&b, "has no receiver at leaf2:1");
	build(&b);
	add_port(&b, "leaf2", other);
	add_port(&b, other, "leaf2");
	assert_fault(&b, "leaves its spanning tree at leaf2:");
	build(&b);
	drop_port(&b, root, "leaf2");
	assert_fault(&b, "only one way at leaf2:");
	drop_port(&b, "leaf2", root);
	assert_fault(&b, "in pieces");
	bench_destroy(&b);
}

static void two_hosts_need_no_tree(void **state)
{
	struct bench b = bench_create(routes_shape("pair", 0), 0);

	join(&b, 0, JOIN_FULL);
	assert_int_equal(b.tree.count, 0);
	bench_destroy(&b);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_receiver_gets_one_copy_from_each_member),
		cmocka_unit_test(a_join_adds_one_branch),
		cmocka_unit_test(mlids_use_different_spines),
		cmocka_unit_test(planted_faults_are_named),
		cmocka_unit_test(two_hosts_need_no_tree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
