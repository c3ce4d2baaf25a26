/* why, path and the order of status, on the control socket; and names from the map. */
#include <stdlib.h>
#include <unistd.h>

#include "fabric/lookup.h"
#include "fabric/names.h"
#include "fabric/node_name_map.h"
#include "tests/unit/daemon/control_rig.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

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
	assert_why("host0", "{'kind': 'link-errors', 'severity': 'notice'}");
	problems_raise(&rig.manager.problems, "link-errors", port_of(LEAF0, 1), "too many");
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

static json_t *why(const char *names)
{
	char request[128];

	snprintf(request, sizeof(request), "{'command': 'why', 'args': {'node': [%s]}}", names);
	return rig_call(PERMISSION_READ, request);
}

static void test_a_problem_has_places_and_its_effects_are_folded_into_it(void **state)
{
	struct problems *problems = &rig.manager.problems;

	problems_raise(problems, "keys-not-written", port_of(LEAF1, 1), "keys");
	problems_raise(problems, "keys-not-written", port_of(LEAF1, 2), "keys");
	problems_raise(problems, "keys-not-written", port_of(LEAF0, 2), "other keys");
	problems_raise(problems, "mute-node", port_of(LEAF1, 0), "mute");
	problems_raise(problems, "degraded-link", port_of(LEAF1, 3), "narrow");
	problems_raise_at(problems, "link-errors", port_of(LEAF0, 4),
			  (struct problem_details){ .since_us = 86400000000 }, "errors");

	json_t *status = rig_ask("status", NULL);

	assert_int_equal(json_array_size(json_object_get(status, "problems")), 3);
	assert_fields(item(status, "problems", 0), "{'message': 'other keys', 'effects': []}");
	assert_fields(
		item(status, "problems", 1),
		"{'kind': 'mute-node', 'severity': 'critical', 'effects': ['keys-not-written']}");
	assert_fields(item(status, "problems", 2),
		      "{'kind': 'link-errors', 'effects': ['degraded-link'], 'since': "
		      "'1970-01-02T00:00:00.000Z', 'place_count': 1}");
	assert_fields(item(item(status, "problems", 2), "places", 0),
		      "{'name': 'leaf0', 'port': 4}");
	assert_fields(json_object_get(item(item(status, "problems", 2), "places", 0), "peer"),
		      "{'name': 'leaf1', 'port': 3}");
	json_decref(status);
}

static void test_why_covers_leaves_and_the_routes_among_the_hosts(void **state)
{
	enum { LEAF2 = 6 };

	rig_publish(6);
	problems_raise(&rig.manager.problems, "link-errors", port_of(LEAF2, 4), "errors");
	/* The link of another host on the same leaf is of no concern. */
	problems_raise(&rig.manager.problems, "degraded-link", port_of(LEAF0, 2), "narrow");

	json_t *answer = why("'host[0,10]', 'nobody[1-2]'");

	assert_fields(answer, "{'routes': {'leaves': 2, 'links': 5, 'unreached_lids': 0, "
			      "'first_unreached': null, 'unknown_lids': 0, 'first_unknown': null}, "
			      "'unknown': ['nobody1', 'nobody2']}");
	assert_int_equal(json_array_size(json_object_get(answer, "problems")), 1);
	assert_fields(item(answer, "problems", 0), "{'kind': 'link-errors', 'touches': 'route'}");
	assert_fields(item(answer, "nodes", 1), "{'host': 'host10', 'fine': true}");
	json_decref(answer);
	assert_answer(why("'host0', 'host2'"), "{'problems': []}");
	assert_why("host6", "{'kind': 'link-errors', 'touches': 'leaf'}");
	rig.manager.view->plan->lft[3]->port[HOST0 + 1] = NO_ROUTE;
	answer = why("'host[0,10]'");
	assert_fields(json_object_get(answer, "routes"), "{'unreached_lids': 1}");
	assert_fields(json_object_get(
			      json_object_get(json_object_get(answer, "routes"), "first_unreached"),
			      "from"),
		      "{'name': 'leaf3'}");
	json_decref(answer);
}

static void test_a_large_why_lets_a_repair_go_first(void **state)
{
	rig_publish(400);
	rig.manager.status.is_repairing = true;

	int fd = rig_connect();

	rig_send(fd, "{\"command\": \"why\", \"args\": [\"host*\"]}\n");
	rig_run(10);

	unsigned wakes = rig.wakes;

	call_queue_poll(rig.calls);
	assert_int_equal(rig.wakes, wakes);
	rig.manager.status.is_repairing = false;
	for (int slice = 0; slice < 100; slice++)
		call_queue_poll(rig.calls);
	assert_true(rig.wakes > wakes);
	assert_answer(rig_receive(fd), "{'problems': []}");
	close(fd);
}

static void test_why_names_an_adapter_that_left_before_the_start(void **state)
{
	struct fabric *known = fabric_copy(rig.manager.view->fabric);
	uint32_t node = fabric_add_node(known, 0xabc0, NODE_ADAPTER, 1);

	snprintf((char *)known->nodes[node].description, NODE_DESCRIPTION_SIZE, "host0 HCA-2");
	fabric_connect(known, fabric_port_at(known, node, 1), port_of(LEAF0, 3));
	rig.manager.evidence.known_cabling = known;

	json_t *answer = why("'host0'");

	assert_fields(item(answer, "nodes", 1),
		      "{'name': 'host0 HCA-2', 'present': false, 'fine': false}");
	assert_fields(item(item(answer, "nodes", 1), "findings", 0),
		      "{'kind': 'no-link', 'severity': 'critical'}");
	json_decref(answer);
	assert_answer(why("'host0 HCA-2'"), "{'unknown': []}");
	fabric_destroy(known);
}

static void test_why_knows_an_adapter_by_its_earlier_name(void **state)
{
	struct fabric *fabric = rig.manager.view->fabric, *known = fabric_copy(fabric);

	snprintf((char *)known->nodes[HOST2].description, NODE_DESCRIPTION_SIZE, "host0 HCA-2");
	snprintf((char *)fabric->nodes[HOST2].description, NODE_DESCRIPTION_SIZE,
		 "localhost HCA-2");
	rig.manager.evidence.known_cabling = known;

	json_t *answer = why("'host0'");

	assert_fields(item(answer, "nodes", 1), "{'name': 'localhost HCA-2'}");
	json_decref(answer);
	answer = rig_ask("nodes", "host0");
	assert_fields(item(answer, "nodes", 1), "{'name': 'localhost HCA-2'}");
	json_decref(answer);
	fabric_destroy(known);
}

static void test_why_keeps_a_replaced_adapter_until_the_map_is_corrected(void **state)
{
	struct fabric *fabric = rig.manager.view->fabric;
	struct node_name_map *names = node_name_map_create();
	struct last_links last_links = { 0 };

	node_name_map_add(names, fabric->nodes[HOST0].guid, "gpu HCA-1");
	node_name_map_add(names, fabric->nodes[HOST1].guid, "gpu HCA-2");
	fabric_set_names(fabric, names);
	node_name_map_put(names);
	last_links_follow(&last_links, fabric, 0);
	fabric_connect(fabric, port_of(HOST2, 1), port_of(LEAF0, 2));
	fabric->ports[port_of(HOST1, 1)].state = PORT_DOWN;
	fabric->nodes[HOST1].present = false;
	last_links_follow(&last_links, fabric, 1);
	rig.manager.evidence = (struct evidence){ .last_links = &last_links, .now_us = 1 };

	json_t *answer = why("'gpu'");
	const json_t *finding = item(item(answer, "nodes", 1), "findings", 0);

	assert_contains(json_string_value(json_object_get(finding, "message")), "and host2 HCA-1");
	assert_contains(json_string_value(json_object_get(finding, "advice")), "node-name-map");
	json_decref(answer);
	free(last_links.ports);
}

static void test_why_names_what_is_expected_and_was_never_seen(void **state)
{
	static const char *const names[] = { "host0 HCA-1", "host0 HCA-2", "new HCA-1" };
	struct fabric *expected = fabric_create();
	struct problem_details details = { 0 };

	for (uint32_t node = 0; node < ARRAY_SIZE(names); node++) {
		fabric_add_node(expected, 0xabc0 + node, NODE_ADAPTER, 1);
		snprintf((char *)expected->nodes[node].description, NODE_DESCRIPTION_SIZE, "%s",
			 names[node]);
	}
	problem_places_add_port(&details.places, expected, fabric_port_at(expected, 1, 1));
	problems_raise_at(&rig.manager.problems, "missing-cable", 1, details, "missing");
	rig.manager.evidence.expected_cabling = expected;

	json_t *answer = why("'host0,new'");

	assert_int_equal(json_array_size(json_object_get(answer, "nodes")), 3);
	assert_fields(item(answer, "nodes", 1), "{'name': 'host0 HCA-2', 'fine': false}");
	assert_fields(item(answer, "nodes", 2), "{'name': 'new HCA-1', 'fine': false}");
	assert_fields(item(answer, "problems", 0), "{'kind': 'missing-cable'}");
	assert_answer(answer, "{'unknown': []}");
	fabric_destroy(expected);
}

static void test_why_finds_hosts_that_no_partition_joins(void **state)
{
	static const struct {
		uint32_t node;
		uint16_t keys[2];
	} members[] = { { HOST0, { 0x8010, 0x7fff } },
			{ HOST1, { 0x0010, 0x7fff } },
			{ HOST2, { 0x0010, 0x7fff } } };
	struct view *view = rig.manager.view;

	view->pkey_tables = pkey_tables_create(view->fabric->endpoint_count);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		pkey_tables_add(view->pkey_tables,
				view->fabric->ports[port_of(members[i].node, 1)].endpoint,
				members[i].keys, 2);
	pkey_tables_close(view->pkey_tables);
	assert_answer(why("'host[0-1]'"), "{'separated': null}");

	json_t *answer = why("'host[0-2]'");

	assert_fields(json_object_get(json_object_get(answer, "separated"), "from"),
		      "{'name': 'host1 HCA-1'}");
	json_decref(answer);
	/* One adapter of a host is enough. */
	snprintf((char *)view->fabric->nodes[HOST1].description, NODE_DESCRIPTION_SIZE,
		 "host0 HCA-2");
	assert_answer(why("'host[0,2]'"), "{'separated': null}");
}

static void test_path_marks_problems_on_its_hops(void **state)
{
	problems_raise(&rig.manager.problems, "link-errors", port_of(LEAF1, 3), "errors");
	problems_raise(&rig.manager.problems, "degraded-link", port_of(LEAF1, 4), "elsewhere");

	json_t *answer = path("host0", "host2", false);

	assert_fields(item(answer, "hops", 0), "{'problems': []}");
	assert_fields(item(item(answer, "hops", 1), "problems", 0), "{'kind': 'link-errors'}");
	assert_int_equal(json_array_size(json_object_get(answer, "problems")), 1);
	json_decref(answer);
	answer = path("host[0-1]", "host[2-3]", false);
	assert_fields(json_object_get(item(answer, "paths", 1), "to"), "{'name': 'host3 HCA-1'}");
	assert_answer(answer, "{'found': true}");
}

static void test_path_pairs_rails_by_device_if_a_host_lacks_one(void **state)
{
	static const char *const names[] = { NULL,	"a HCA-1", "a HCA-2", NULL,
					     "a HCA-3", "b HCA-2", NULL,      "b HCA-3" };
	struct fabric *fabric = rig.manager.view->fabric;

	for (size_t node = 0; node < ARRAY_SIZE(names); node++)
		if (names[node])
			snprintf((char *)fabric->nodes[node].description, NODE_DESCRIPTION_SIZE,
				 "%s", names[node]);

	json_t *answer = path("b", "a", false);

	assert_fields(json_object_get(item(answer, "paths", 1), "from"), "{'name': 'b HCA-2'}");
	assert_fields(json_object_get(item(answer, "paths", 2), "from"), "{'name': 'b HCA-3'}");
	json_decref(answer);
}

static void test_path_in_a_partition_and_for_a_service(void **state)
{
	static const char in_partition[] =
		"{'command': 'path', 'args': {'from': 'host0', 'to': 'host2', 'pkey': '0x20'}}";
	struct qos *qos = &rig.config->qos;

	assert_code(rig_call(PERMISSION_READ, in_partition), "denied");
	assert_answer(rig_call(PERMISSIONS_ALL, in_partition), "{'found': false}");
	qos->services = xmemdup(&(struct qos_range){ 0x10, 0x1f, 3 }, 1, sizeof(*qos->services));
	qos->service_count = 1;
	assert_answer(rig_call(PERMISSION_READ, "{'command': 'path', 'args': {'from': 'host0', "
						"'to': 'host2', 'service': '0x11'}}"),
		      "{'sl': 3, 'sl_from': 'entry 1 of qos.services, for IDs 0x10 to 0x1f'}");
	assert_answer(path("host0", "host2", false), "{'sl': 0, 'sl_from': null}");
}

static void test_listings_take_sets(void **state)
{
	json_t *answer =
		rig_call(PERMISSION_READ,
			 "{'command': 'nodes', 'args': {'node': ['host[0-1]', 'leaf2,leaf9']}}");

	assert_int_equal(json_array_size(json_object_get(answer, "nodes")), 3);
	assert_answer(answer, "{'unknown': ['leaf9']}");
	answer = rig_ask("routes", "leaf[0-1]");
	assert_int_equal(json_array_size(json_object_get(answer, "routes")), 18);
	assert_fields(json_object_get(item(answer, "routes", 9), "switch"), "{'name': 'leaf1'}");
	json_decref(answer);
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
		RIG_TEST(test_a_problem_has_places_and_its_effects_are_folded_into_it),
		RIG_TEST(test_why_covers_leaves_and_the_routes_among_the_hosts),
		RIG_TEST(test_why_names_an_adapter_that_left_before_the_start),
		RIG_TEST(test_path_marks_problems_on_its_hops),
		RIG_TEST(test_path_in_a_partition_and_for_a_service),
		RIG_TEST(test_path_pairs_rails_by_device_if_a_host_lacks_one),
		RIG_TEST(test_why_knows_an_adapter_by_its_earlier_name),
		RIG_TEST(test_why_names_what_is_expected_and_was_never_seen),
		RIG_TEST(test_why_finds_hosts_that_no_partition_joins),
		RIG_TEST(test_why_keeps_a_replaced_adapter_until_the_map_is_corrected),
		RIG_TEST(test_a_large_why_lets_a_repair_go_first),
		RIG_TEST(test_listings_take_sets),
		RIG_TEST(test_limited_members),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
