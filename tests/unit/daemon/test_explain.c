/* why, path and the order of status, on the control socket; and names from the map. */
#include <stdlib.h>

#include "fabric/lookup.h"
#include "fabric/names.h"
#include "fabric/node_name_map.h"
#include "tests/unit/daemon/control_rig.h"
#include "tests/unit/unit.h"

/* As rig_publish() numbers them. */
enum { LEAF0, HOST0, HOST1, LEAF1, HOST2 };

static uint32_t port_of(uint32_t node, unsigned number)
{
	return fabric_port_at(rig.manager.view->fabric, node, number);
}

static const json_t *item(const json_t *object, const char *list, size_t index)
{
	return json_array_get(json_object_get(object, list), index);
}

/* `expected` is the worst finding, or NULL for none. */
static void assert_why(const char *name, const char *expected)
{
	json_t *answer = rig_ask("why", name);
	const json_t *node = item(answer, "nodes", 0);

	if (expected)
		assert_fields(item(node, "findings", 0), expected);
	else
		assert_fields(node, "{'fine': true, 'findings': []}");
	json_decref(answer);
}

static json_t *path(const char *from, const char *to, bool sees_partitions)
{
	char request[128];

	snprintf(request, sizeof(request),
		 "{'command': 'path', 'args': {'from': '%s', 'to': '%s'}}", from, to);
	return rig_call(PERMISSION_READ | (sees_partitions ? PERMISSION_PARTITIONS : 0), request);
}

static void test_node_name_map_beat_descriptions(void **state)
{
	struct fabric *fabric = rig.manager.view->fabric;
	struct node_name_map *names = node_name_map_create();
	struct place place;
	struct error err;

	node_name_map_add(names, fabric->nodes[HOST2].guid, "Host0 HCA-1");
	fabric_set_names(fabric, names);
	node_name_map_put(names);
	assert_string_equal(node_name(fabric, HOST2).text, "Host0 HCA-1");
	assert_string_equal(node_name(fabric, HOST0).text, "host0 HCA-1 (unmapped)");
	assert_int_equal(fabric_lookup(fabric, "host0", &place, &err), 0);
	assert_int_equal(place.node, HOST2);
	assert_int_not_equal(fabric_lookup(fabric, "host2", &place, &err), 0);
	assert_int_equal(fabric_lookup(fabric, node_label(fabric, HOST0).text, &place, &err), 0);
	assert_int_equal(place.node, HOST0);
}

static void test_worst_problem_first(void **state)
{
	static const char *const kinds[] = { "new-kind", "degraded-link", "duplicate-guid",
					     "degraded-link" };
	static const char *const order[] = { "{'message': '2', 'severity': 'critical'}",
					     "{'message': '1'}", "{'message': '3'}",
					     "{'message': '0', 'severity': 'warning'}" };

	for (unsigned i = 0; i < 4; i++)
		problems_raise(&rig.manager.problems, kinds[i], i, "%u", i);

	json_t *status = rig_ask("status", NULL);

	for (unsigned i = 0; i < 4; i++)
		assert_fields(item(status, "problems", i), order[i]);
	json_decref(status);
}

static void test_why_tells_faults_apart(void **state)
{
	struct fabric *fabric = rig.manager.view->fabric;

	assert_why("host0", NULL);
	problems_raise(&rig.manager.problems, "degraded-link", port_of(LEAF0, 1), "narrow");
	assert_why("host0", "{'kind': 'degraded-link'}");
	assert_why("leaf0", "{'kind': 'degraded-link'}");
	assert_why("leaf0:2", NULL);
	fabric_edit_endpoint(fabric, port_of(HOST1, 1))->lid = 0;
	assert_why("host1", "{'kind': 'no-lid'}");
	fabric->ports[port_of(HOST2, 1)].state = PORT_INIT;
	assert_why("host2", "{'kind': 'not-active'}");
	fabric->ports[port_of(LEAF1, 3)].sidelined = true;
	assert_why("leaf1:3", "{'kind': 'held-down'}");
	assert_why("leaf0:3", "{'kind': 'no-link'}");
	assert_refusal(rig_ask("why", "nobody"), "no node has");
	assert_code(rig_ask("why", NULL), "usage");
}

static void test_why_finds_a_duplicate_far_from_the_original(void **state)
{
	const struct fabric *fabric = rig.manager.view->fabric;
	uint32_t facing = port_of(LEAF0, 3);

	problems_raise(&rig.manager.problems, "duplicate-guid", facing, "worded in any way");
	for (int is_port_guid = 0; is_port_guid < 2; is_port_guid++) {
		struct duplicate duplicate = duplicate_behind(
			fabric, facing, is_port_guid, fabric->nodes[HOST2].guid + is_port_guid);

		rig.manager.evidence.duplicates = &(struct duplicates){ &duplicate, .count = 1 };
		assert_why("host2", "{'kind': 'duplicate-guid'}");
		assert_why("host3", NULL);
	}
}

static void test_why_counts_errors_at_both_ends(void **state)
{
	struct port_counters ports[16] = { 0 };
	struct counters counters = { ports, 16 };

	rig.manager.evidence.counters = &counters;
	ports[port_of(LEAF0, 1)].totals[COUNTER_SYMBOL_ERRORS] = 9;
	assert_why("host0", "{'kind': 'link-errors', 'severity': 'notice'}");
	ports[port_of(LEAF0, 1)].rates[COUNTER_SYMBOL_ERRORS] = 1;
	assert_why("host0", "{'kind': 'link-errors', 'severity': 'warning'}");
	assert_why("host4", NULL);
}

static void test_last_seen(void **state)
{
	struct fabric *fabric = rig.manager.view->fabric;
	struct last_links last_links = { 0 };

	last_links_follow(&last_links, fabric, 0);
	fabric_disconnect(fabric, port_of(HOST1, 1));
	fabric->ports[port_of(HOST1, 1)].state = fabric->ports[port_of(LEAF0, 2)].state = PORT_DOWN;
	fabric->nodes[HOST1].present = false;
	last_links_follow(&last_links, fabric, 5000000);
	last_links_follow(&last_links, fabric, 9000000);
	rig.manager.evidence = (struct evidence){ .last_links = &last_links, .now_us = 65000000 };
	assert_why("host1", "{'kind': 'no-link', 'last_seen': {'seconds_ago': 60, 'at':"
			    "{'name': 'leaf0', 'guid': '0x0000000000000100', 'port': 2}}}");
	assert_answer(rig_ask("status", NULL), "{'lost_links': 1}");
	free(last_links.ports);
}

static void test_path(void **state)
{
	struct view *view = rig.manager.view;

	assert_answer(path("host0", "9", true),
		      "{'found': true, 'rate_mbps': 100000, 'mtu': 4096, 'reversible': true,"
		      "'partition': {'name': 'Default', 'pkey': '0xffff'}}");
	assert_answer(path("host0", "leaf2", false), "{'found': true, 'partition': null}");
	assert_answer(path("host0", "host0", true), "{'found': true, 'hops': []}");
	assert_code(rig_ask("path", "host0"), "usage");
	view->plan->lft[1]->port[HOST2 + 1] = 3; /* A routing loop between leaf0 and leaf1. */
	assert_answer(path("host0", "host2", true), "{'found': false}");
	assert_answer(path("host2", "host0", true), "{'found': true, 'reversible': false}");
}

static void test_limited_members(void **state)
{
	struct view *view = rig.manager.view;
	static const uint16_t limited = PKEY_DEFAULT;

	view->pkey_tables = pkey_tables_create(view->fabric->endpoint_count);
	pkey_tables_add(view->pkey_tables, view->fabric->ports[port_of(HOST0, 1)].endpoint,
			&limited, 1);
	pkey_tables_add(view->pkey_tables, view->fabric->ports[port_of(HOST1, 1)].endpoint,
			&limited, 1);
	pkey_tables_close(view->pkey_tables);
	assert_answer(path("host0", "host1", true), "{'found': false, 'hops': []}");
	assert_why("host0", "{'kind': 'no-partition', 'severity': 'warning'}");
	assert_why("host2", "{'kind': 'no-partition', 'severity': 'critical'}");

	json_t *answer = rig_call(PERMISSION_READ, "{'command': 'why', 'args': {'node': 'host0'}}");

	assert_fields(item(answer, "nodes", 0), "{'findings': []}");
	json_decref(answer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(test_node_name_map_beat_descriptions),
		RIG_TEST(test_worst_problem_first),
		RIG_TEST(test_why_tells_faults_apart),
		RIG_TEST(test_why_finds_a_duplicate_far_from_the_original),
		RIG_TEST(test_why_counts_errors_at_both_ends),
		RIG_TEST(test_last_seen),
		RIG_TEST(test_path),
		RIG_TEST(test_limited_members),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
