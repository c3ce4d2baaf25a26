#include "fabric/lookup.h"

#include <errno.h>
#include <stdlib.h>

#include "fabric/names.h"
#include "fabric/topology/shape.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

enum { LEAF = 12, NODE_ONLY = -1 };

static struct fabric *fabric;

static int set_up(void **state)
{
	static const char *const descriptions[] = {
		"node1 mlx5_0",
		"node1 mlx5_1 ",
		"node2",
		"node2 mlx5_1",
		"Node2",
		"rack:7",
		"bell\a caf\xc3\xa9",
		"spare",
		"spare HCA-1",
		"0x0002c90300000010",
		"21",
		"",
		"rack",
	};
	struct error err;

	fabric = shape_build("tree:12,1,0", &err);
	for (size_t i = 0; i < ARRAY_SIZE(descriptions); i++)
		strncpy((char *)fabric->nodes[i].description, descriptions[i],
			NODE_DESCRIPTION_SIZE - 1);
	fabric->nodes[7].present = false;
	fabric_edit_endpoint(fabric, fabric_port_at(fabric, 2, 1))->lid = 20;
	fabric_edit_endpoint(fabric, fabric_port_at(fabric, 2, 1))->lmc = 2;
	fabric_edit_endpoint(fabric, fabric_port_at(fabric, LEAF, 0))->found_lid = 3;
	return 0;
}

static int tear_down(void **state)
{
	fabric_destroy(fabric);
	return 0;
}

static void expect(const char *name, uint32_t node, int number)
{
	struct place place = { 0 };
	struct error err;

	if (fabric_lookup(fabric, name, &place, &err))
		fail_msg("%s", err.text);
	assert_int_equal(place.node, node);
	assert_int_equal(place.port,
			 number == NODE_ONLY ? NO_INDEX : fabric_port_at(fabric, node, number));
}

static void expect_refusal(const char *name, int code, const char *words)
{
	struct place place;
	struct error err;

	assert_int_equal(fabric_lookup(fabric, name, &place, &err), code);
	assert_contains(err.text, words);
}

static void the_closest_description_wins(void **state)
{
	expect("node1 mlx5_1", 1, NODE_ONLY);
	expect(" NODE1 MLX5_0 ", 0, NODE_ONLY);
	expect("node2", 2, NODE_ONLY);
	expect("Node2", 4, NODE_ONLY);
	expect("spare", 8, NODE_ONLY);
	expect("bell\a caf\xc3\xa9", 6, NODE_ONLY);
	expect("bell\\x07", 6, NODE_ONLY);
	expect_refusal("node", -ENOENT, "\"node\"");
	expect_refusal("", -ENOENT, "no node");
	expect_refusal("\033[2J", -ENOENT, "\\x1b[2J");
}

static void ports_follow_the_last_colon(void **state)
{
	expect("rack:7", 5, NODE_ONLY);
	expect("rack:7:1", 5, 1);
	expect("rack:8", LEAF, 8);
	expect("rack:0", LEAF, 0);
	expect_refusal("rack:14", -ENOENT, "its last is 13");
	expect_refusal("node2:0", -ENOENT, "no such port");
	expect_refusal("rack:99999999999999999999999", -ENOENT, "no such port");
}

static void numbers_are_guids_or_lids(void **state)
{
	expect("0x0002c90300000010", 0, NODE_ONLY);
	expect("0002C90300000011", 0, 1);
	expect("0x2c903000000d0", LEAF, NODE_ONLY);
	expect("0x2c903000000d0:4", LEAF, 4);
	expect("23", 2, 1);
	expect("0x14", 2, 1);
	expect("3", LEAF, 0);
	expect("3:5", LEAF, 5);
	expect_refusal("24", -ENOENT, "24");
	expect_refusal("0", -ENOENT, "0");
	expect_refusal("21", -ENOTUNIQ, "node2:1");
}

static void every_label_finds_its_way_back(void **state)
{
	for (uint32_t node = 0; node < fabric->node_count; node++) {
		expect(node_label(fabric, node).text, node, NODE_ONLY);
		expect(port_label(fabric, fabric_port_at(fabric, node, 1)).text, node, 1);
	}
	expect(node_name(fabric, 6).text, 6, NODE_ONLY);
	expect(node_name(fabric, 11).text, 11, NODE_ONLY);
}

static void a_host_may_have_several_adapters(void **state)
{
	struct place *places;
	struct error err;

	expect_refusal("node1", -ENOTUNIQ,
		       "node1 mlx5_0 (0x0002c90300000010), node1 mlx5_1 (0x0002c90300000020)");
	assert_int_equal(fabric_lookup_all(fabric, "node1", &places, &err), 2);
	assert_int_equal(places[0].node, 0);
	assert_int_equal(places[1].node, 1);
	free(places);
	assert_int_equal(fabric_lookup_all(fabric, "node9", &places, &err), -ENOENT);
	assert_null(places);
}

static void a_hostlist_names_all_its_hosts(void **state)
{
	struct place *places;
	struct error err;

	assert_int_equal(fabric_lookup_all(fabric, "node[1-9]:1", &places, &err), 5);
	assert_int_equal(places[4].port, fabric_port_at(fabric, 4, 1));
	free(places);
	expect("node[1,7] mlx5_1", 1, NODE_ONLY);
	expect_refusal("node[12]", -ENOENT, "as a hostlist, one number in brackets");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_closest_description_wins),
		cmocka_unit_test(ports_follow_the_last_colon),
		cmocka_unit_test(numbers_are_guids_or_lids),
		cmocka_unit_test(every_label_finds_its_way_back),
		cmocka_unit_test(a_hostlist_names_all_its_hosts),
		cmocka_unit_test(a_host_may_have_several_adapters),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
