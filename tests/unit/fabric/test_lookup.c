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

	assert_int_equal(fabric_lookup_all(fabric, "node[1-9]:1", &places, &err), 4);
	assert_int_equal(places[3].port, fabric_port_at(fabric, 3, 1));
	free(places);
	expect("node[1,7] mlx5_1", 1, NODE_ONLY);
	expect("node[1] mlx5_0", 0, NODE_ONLY);
	expect_refusal("node[2-1]", -ENOENT, "a range ends before it starts");
}

static struct fabric *described(const char *const *descriptions)
{
	struct error err;
	struct fabric *tree = shape_build("tree:4,2,1", &err);

	for (uint32_t i = 0; descriptions[i]; i++)
		strncpy((char *)tree->nodes[i].description, descriptions[i],
			NODE_DESCRIPTION_SIZE - 1);
	return tree;
}

/* `expected` has a letter for each place, in order: a for node 0, b for node 1 and so on. */
static struct place_set expect_set(const struct fabric *tree, const char *word,
				   const char *expected)
{
	struct place_set set = { 0 };
	struct error err;
	char found[32] = "";

	assert_int_equal(place_set_find(&set, tree, &word, 1, &err), 0);
	for (size_t i = 0; i < set.count; i++)
		found[i] = (char)('a' + set.places[i].node);
	assert_string_equal(found, expected);

	struct place_set summary = { .unknown.count = set.unknown.count,
				     .ambiguity = set.ambiguity };

	place_set_release(&set);
	return summary;
}

static void a_host_keeps_its_absent_adapters_until_they_are_replaced(void **state)
{
	struct fabric *tree =
		described((const char *const[]){ "gpu1 HCA-10", "gpu1 HCA-2", "gpu1 HCA-3",
						 "gpu1 HCA-3", "gpu1 HCA-4", "other", NULL });
	uint32_t leaf_port = tree->ports[fabric_port_at(tree, 4, 1)].peer;

	for (uint32_t node = 1; node <= 4; node += node == 2 ? 2 : 1) {
		tree->nodes[node].present = false;
		fabric_disconnect(tree, fabric_port_at(tree, node, 1));
	}
	expect_set(tree, "gpu1", "bdea");
	fabric_connect(tree, fabric_port_at(tree, 5, 1), leaf_port);
	expect_set(tree, "gpu1", "bda");
	expect_set(tree, "gpu1 HCA-4", "e");
	fabric_destroy(tree);
}

static void a_description_cannot_stand_in_for_a_set(void **state)
{
	struct fabric *tree =
		described((const char *const[]){ "gpu1", "gpu2", "gpu[1-2]", "gpu?", "odd,name[",
						 "n.a.org HCA-1", "n.b.org HCA-1", NULL });

	expect_set(tree, "gpu[1-2]", "ab");
	expect_set(tree, "gpu?", "abd");
	assert_int_equal(expect_set(tree, "odd,name[", "e").unknown.count, 0);
	assert_contains(expect_set(tree, "n", "fg").ambiguity.text, "2 matches");
	fabric_destroy(tree);
}

static void domains_and_the_makers_wrapping_may_be_left_out(void **state)
{
	struct fabric *tree = described((const char *const[]){
		"gpu1 HCA-1", "gpu2.example.org HCA-1", "10.0.0.1 HCA-1", "leaf-a HCA-1",
		"MT4123 ConnectX6 Mellanox Technologies", "MT4123 ConnectX6 Mellanox Technologies",
		"localhost.localdomain HCA-1", "x", "MF0;leaf-a:MQM9701/U1",
		"MF0;core:CS7500/L01/U1", "MF0;core:CS7500/S01/U1", NULL });

	expect_set(tree, "gpu1.example.org", "a");
	expect_set(tree, "gpu[1-2].example.org:1", "ab");
	expect_set(tree, "gpu2", "b");
	assert_int_equal(
		expect_set(tree, "gpu2.example.com,gpu2.example,10,gpu1", "a").unknown.count, 3);
	expect_set(tree, "leaf-a", "i");
	expect_set(tree, "LEAF-A:3", "i");
	expect_set(tree, "core/S01/U1,gpu*,gpu1", "kab");
	assert_contains(expect_set(tree, "core", "jk").ambiguity.text, "2 matches");
	assert_contains(expect_set(tree, "MT4123", "ef").ambiguity.text, "2 matches");
	assert_string_equal(port_label(tree, fabric_port_at(tree, 8, 2)).text,
			    "leaf-a:2 (0x0002c90300000090)");
	assert_string_equal(node_host_name(tree, 1).text, "gpu2");
	for (uint32_t node = 4; node <= 8; node += 2)
		assert_string_equal(node_host_name(tree, node).text, "");
	fabric_destroy(tree);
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
		cmocka_unit_test(a_host_keeps_its_absent_adapters_until_they_are_replaced),
		cmocka_unit_test(a_description_cannot_stand_in_for_a_set),
		cmocka_unit_test(domains_and_the_makers_wrapping_may_be_left_out),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
