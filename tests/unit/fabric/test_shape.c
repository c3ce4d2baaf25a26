#include "fabric/topology/shape.h"

#include <stdio.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

static struct fabric *build(const char *description)
{
	struct error err;
	struct fabric *fabric = shape_build(description, &err);

	if (!fabric)
		fail_msg("%s", err.text);
	return fabric;
}

static void assert_connected(const struct fabric *fabric)
{
	uint32_t *queue = xcalloc(fabric->node_count, sizeof(*queue));
	bool *seen = xcalloc(fabric->node_count, sizeof(*seen));
	uint32_t count = 1;

	seen[0] = true;
	for (uint32_t i = 0; i < count; i++) {
		for (unsigned number = 1; number <= fabric->nodes[queue[i]].port_count; number++) {
			uint32_t peer =
				fabric->ports[fabric_port_at(fabric, queue[i], number)].peer;

			if (peer != NO_INDEX && !seen[fabric->ports[peer].node]) {
				seen[fabric->ports[peer].node] = true;
				queue[count++] = fabric->ports[peer].node;
			}
		}
	}
	free(queue);
	free(seen);
	assert_int_equal(count, fabric->node_count);
}

static void families_have_their_sizes(void **state)
{
	static const struct {
		const char *description, *last_node;
		uint32_t hosts, switches, cables;
	} cases[] = {
		{ "tree:18,36,18", "spine17", 648, 54, 648 },
		{ "tree:2,3,2,2", "spine1", 6, 5, 12 },
		{ "tree:254,1,0", "leaf0", 254, 1, 0 },
		{ "tree3:2,3,2,4,5", "core1-4", 24, 30, 64 },
		{ "mesh:1,3,4", "sw2-3", 12, 12, 17 },
		{ "torus:1,3,4,2", "sw2-3-1", 24, 24, 72 },
		{ "hyperx:2,3,4", "sw2-3", 24, 12, 30 },
		{ "dragonfly:2,4,2", "sw8-3", 72, 36, 90 },
		{ "dragonfly+:2,3,2,4", "spine3-1", 24, 20, 36 },
		{ "random:1,10,5", "sw9", 10, 10, 25 },
		{ "--seed=3 Tree:4,5,4 --fail 0.25 --absent 0.5 --spine-hosts 2", "spine3", 11, 9,
		  15 },
		{ "torus:1,5,5 --fail 1", "sw4-4", 25, 25, 24 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct fabric *fabric = build(cases[i].description);
		struct fabric_census census = fabric_census(fabric);

		assert_int_equal(census.hosts, cases[i].hosts);
		assert_int_equal(census.switches, cases[i].switches);
		assert_int_equal(census.links - census.hosts, cases[i].cables);
		assert_string_equal(node_name(fabric, fabric->node_count - 1).text,
				    cases[i].last_node);
		assert_string_equal(node_name(fabric, fabric->ports[fabric->own_port].node).text,
				    "h00000");
		assert_connected(fabric);
		fabric_destroy(fabric);
	}
}

static void a_pair_is_back_to_back(void **state)
{
	struct fabric *fabric = build("pair");
	const struct port *port = &fabric->ports[fabric->own_port];

	assert_int_equal(fabric->node_count, 2);
	assert_int_equal(port->peer, fabric_port_at(fabric, 1, 1));
	assert_int_equal(port->state, PORT_INIT);
	assert_int_equal(port_rate_mbps(port), 100000);
	fabric_destroy(fabric);
}

static void damage_is_seeded_and_never_splits(void **state)
{
	for (unsigned seed = 0; seed < 50; seed++) {
		char *text = xasprintf(
			"tree3:2,2,2,5,2 --scramble --fail 0.4 --slow 0.25 --seed %u", seed);
		struct fabric *fabric = build(text), *again = build(text);
		uint32_t slow_ports = 0;

		assert_connected(fabric);
		for (uint32_t i = 0; i < fabric->port_count; i++) {
			const struct port *port = &fabric->ports[i];

			assert_int_equal(port->peer, again->ports[i].peer);
			assert_int_equal(fabric_guid_of(fabric, i), fabric_guid_of(again, i));
			if (fabric_is_live_end_port(fabric, i))
				assert_int_equal(
					fabric_port_by_guid(fabric, fabric_guid_of(fabric, i)), i);
			slow_ports += port->width == 1;
		}
		assert_int_equal(slow_ports, 2 * 6);
		fabric_destroy(fabric);
		fabric_destroy(again);
		free(text);
	}
}

static void bad_descriptions_are_explained(void **state)
{
	static const char *const cases[][2] = {
		{ "", "such as tree:" },
		{ "bush:1", "the families are tree, tree3" },
		{ "tree:1,2", "expected tree:HOSTS,LEAVES,SPINES" },
		{ "tree:1,-2,3", "expected tree:" },
		{ "tree:1,2,3x", "expected tree:" },
		{ "tree:0,2,2", "no host" },
		{ "torus:1,4,0", "no switch" },
		{ "tree:1,2,0", "not all connected" },
		{ "tree:250,2,5", "leaf0 would need 255 ports; the limit is 254" },
		{ "torus:1,99999999999999999999,9999999", "more than 131072 nodes" },
		{ "torus:200,30,30", "more than 131072 nodes" },
		{ "tree:1,60000,60000", "more than 4194304 ports" },
		{ "pair --spine-hosts 1", "switches that have no hosts" },
		{ "pair --fail", "--fail needs a share" },
		{ "pair --slow nan", "--slow needs a share" },
		{ "pair --seed -1", "--seed needs a whole number" },
		{ "pair --\033", "unexpected \"--\\x1b\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct error err;

		assert_null(shape_build(cases[i][0], &err));
		assert_contains(err.text, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(families_have_their_sizes),
		cmocka_unit_test(a_pair_is_back_to_back),
		cmocka_unit_test(damage_is_seeded_and_never_splits),
		cmocka_unit_test(bad_descriptions_are_explained),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
