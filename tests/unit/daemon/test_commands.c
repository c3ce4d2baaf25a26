/* What each command answers on the control socket. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/commands/handlers.h"
#include "daemon/commands/opensm_files.h"
#include "daemon/event_log.h"
#include "daemon/protocol/arguments.h"
#include "fabric/topology/shape.h"
#include "tests/unit/daemon/control_rig.h"
#include "tests/unit/joins.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

#define BROADCAST "ff12:401b:ffff::ffff:ffff"
#define LEAF0 "'name': 'leaf0', 'guid': '0x0000000000000100'"
#define LEAF1 "'name': 'leaf1', 'guid': '0x0000000000000101'"
#define HOST0 "'name': 'host0 HCA-1', 'guid': '0x0000000000010000'"

/* Checks a list's length, and one of its items. */
static void assert_list(json_t *answer, const char *key, size_t count, size_t index,
			const char *expected)
{
	const json_t *list = json_object_get(answer, key);

	assert_int_equal(json_array_size(list), count);
	assert_fields(json_array_get(list, index), expected);
	json_decref(answer);
}

/* For a test to edit, then to publish with republish(). */
static struct fabric *copy_fabric(void)
{
	return fabric_copy(rig.manager.view->fabric);
}

static void republish(struct fabric *fabric, bool routed)
{
	struct view *old = rig.manager.view;

	rig.manager.view = view_create(fabric, routed ? old->plan : NULL);
	view_put(old);
}

static void set_state(enum sm_state state, const char *reason)
{
	rig.manager.status.state = state;
	snprintf(rig.manager.status.reason, sizeof(rig.manager.status.reason), "%s", reason);
}

static void test_status(void **state)
{
	problems_raise(&rig.manager.problems, "duplicate-guid", 1, "two of \xff");
	rig_add_group(BROADCAST, 0);
	assert_answer(
		rig_ask("status", NULL),
		"{'version': '" PACKAGE_VERSION "', 'state': 'master', 'reason': '',"
		"'subnet_up': true, 'port': 'mlx5_0:1', 'lid': 2,"
		"'guid': '0x0000000000010001', 'switches': 3, 'hosts': 6, 'routers': 0,"
		"'links': 8, 'inactive_links': 0, 'groups': 1,"
		"'routing': {'engine': 'fattree', 'reason': null, 'verified': true,"
		"'broken': false, 'unbalanced': null}, "
		"'phase': 'idle',"
		"'sweeps': 3, 'last_sweep_us': 12500, 'longest_stall_ms': 3,"
		"'smps': {'gets': 100, 'sets': 50, 'timeouts': 1},"
		"'problems': [{'kind': 'duplicate-guid', 'message': 'two of \\\\xff',"
		"'id': 1, 'since': '1970-01-01T00:00:00.000Z', 'effects': [], 'place_count': 1,"
		"'places': [{'name': 'leaf0', 'guid': '0x0000000000000100', 'port': 1,"
		"'peer': {'name': 'host0 HCA-1', 'guid': '0x0000000000010000', 'port': 1}}],"
		"'severity': 'critical',"
		"'advice': 'Unplug one of the two nodes, or give it a unique GUID.'}]}");
}

static void test_without_a_port(void **state)
{
	republish(fabric_create(), false);
	set_state(SM_DISCOVERING, "no InfiniBand device");
	rig.port_name = "";
	assert_answer(rig_ask("status", NULL),
		      "{'state': 'discovering', 'reason': 'no InfiniBand device', 'port': null,"
		      "'lid': null, 'guid': null, 'hosts': 0, 'problems': [],"
		      "'routing': {'engine': null, 'reason': null, 'verified': false,"
		      "'broken': false, 'unbalanced': null}}");
	assert_answer(rig_ask("nodes", NULL), "{'nodes': []}");
	assert_answer(rig_ask("links", NULL), "{'links': []}");
	assert_refusal(rig_ask("routes", NULL), "no routes: no InfiniBand device");
	assert_refusal(rig_ask("sweep", NULL), "without a port: no InfiniBand device");
	assert_int_equal(rig.sweeps_requested, 0);
}

static void test_standby_shows_the_masters_lids(void **state)
{
	struct fabric *fabric = copy_fabric();

	fabric_edit_endpoint(fabric, fabric->own_port)->lid = 0;
	fabric_edit_endpoint(fabric, fabric->own_port)->found_lid = 77;
	republish(fabric, false);
	set_state(SM_STANDBY, "host9 is master");
	assert_answer(rig_ask("status", NULL), "{'state': 'standby', 'lid': 77}");
	assert_refusal(rig_ask("sweep", NULL), "standing by: host9 is master");
}

static void test_an_abandoned_handover_stops_yielding(void **state)
{
	struct sweep_status *status = &rig.manager.status;

	status->managers[0] = (struct manager_info){ .port = NO_INDEX, .state = SM_STANDBY };
	status->manager_count = 1;
	status->handing_over = true;

	int fd = rig_connect();

	rig_send(fd, "{\"command\": \"handover\"}\n");
	while (!status->yielding)
		rig_run(1);
	close(fd);
	/* The call queue checks once a second whether a waiting client has hung up. */
	for (int turn = 0; turn < 5 && status->yielding; turn++)
		event_base_loop(rig.host.base, EVLOOP_ONCE);
	assert_false(status->yielding);
}

static void test_nodes(void **state)
{
	assert_list(rig_ask("nodes", NULL), "nodes", 9, 3,
		    "{" LEAF1
		    ", 'type': 'switch', 'ports': 4, 'links': 4, 'end_ports': [{'port': 0,"
		    "'guid': '0x0000000000000101', 'lid': 4, 'lmc': 0, 'present': true}]}");

	const char *const names[] = { "host0 HCA-1", "host0", "0x10000", "2" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_list(rig_ask("nodes", names[i]), "nodes", 1, 0,
			    "{" HOST0 ", 'type': 'adapter', 'present': true}");
	assert_refusal(rig_ask("nodes", "nobody"), "nobody");
}

static void test_a_host_name_covers_all_its_adapters(void **state)
{
	struct fabric *fabric = copy_fabric();

	snprintf((char *)fabric->nodes[4].description, NODE_DESCRIPTION_SIZE, "host0 HCA-2");
	republish(fabric, true);
	assert_list(rig_ask("nodes", "host0"), "nodes", 2, 1, "{'name': 'host0 HCA-2'}");
	assert_list(rig_ask("links", "host0"), "links", 2, 1, "{'to': {" LEAF1 ", 'port': 1}}");
	assert_list(rig_ask("links", "host0 HCA-1"), "links", 1, 0,
		    "{'to': {" LEAF0 ", 'port': 1}}");
}

static void test_a_hostile_name_stays_text(void **state)
{
	json_t *answer = rig_ask("nodes", HOSTILE_NAME);
	const json_t *node = json_array_get(json_object_get(answer, "nodes"), 0);

	assert_string_equal(json_string_value(json_object_get(node, "name")) ?: "", HOSTILE_NAME);
	json_decref(answer);
	assert_refusal(rig_ask("routes", "9"), HOSTILE_NAME);
	assert_refusal(rig_ask("\x1b[2J", NULL), "\\x1b[2J");
}

static void test_absent_nodes(void **state)
{
	struct fabric *fabric = copy_fabric();

	for (unsigned number = 1; number <= fabric->nodes[0].port_count; number++)
		fabric_disconnect(fabric, fabric_port_at(fabric, 0, number));
	for (uint32_t node = 0; node <= HOSTS_PER_SWITCH; node++)
		fabric->nodes[node].present = false;
	republish(fabric, true);
	assert_list(rig_ask("nodes", NULL), "nodes", 6, 0, "{" LEAF1 "}");
	assert_list(rig_ask("nodes", "0x100"), "nodes", 1, 0, "{" LEAF0 ", 'present': false}");
	assert_list(rig_ask("routes", NULL), "switches", 2, 0, "{" LEAF1 ", 'routed_lids': 6}");
	assert_list(rig_ask("routes", "leaf1"), "routes", 9, 0,
		    "{'lid': 1, 'port': 3, 'owner': null}");
	assert_refusal(rig_ask("routes", "0x100"), "has left the fabric");
}

static void test_links(void **state)
{
	assert_list(rig_ask("links", NULL), "links", 8, 0,
		    "{'from': {" LEAF0 ", 'port': 1}, 'to': {" HOST0 ", 'port': 1},"
		    "'state': 'active', 'lanes': 4, 'speed': 'EDR', 'rate_mbps': 100000,"
		    "'mtu': 4096, 'data_vls': 8, 'sidelined': false}");

	const char *back = "{'from': {" LEAF1 ", 'port': 3}, 'to': {" LEAF0 ", 'port': 4}}";

	assert_list(rig_ask("links", "leaf1"), "links", 4, 2, back);
	assert_list(rig_ask("links", "4"), "links", 4, 2, back);
	assert_list(rig_ask("links", "leaf1:3"), "links", 1, 0, back);
	assert_answer(rig_ask("links", "leaf0:3"), "{'links': []}");
}

static void test_a_loopback_cable_is_one_link_in_its_lower_state(void **state)
{
	struct fabric *fabric = copy_fabric();
	uint32_t a = fabric_port_at(fabric, 0, 1), b = fabric_port_at(fabric, 0, 2);

	fabric_connect(fabric, a, b);
	fabric->ports[b].state = PORT_ARMED;
	republish(fabric, true);
	assert_list(rig_ask("links", "leaf0"), "links", 2, 0,
		    "{'to': {" LEAF0 ", 'port': 2}, 'state': 'armed'}");
	assert_list(rig_ask("links", "leaf0:2"), "links", 1, 0, "{'to': {" LEAF0 ", 'port': 1}}");
}

static void test_routes(void **state)
{
	rig.manager.view->plan->lft[0]->port[9] = NO_ROUTE;
	assert_list(rig_ask("routes", NULL), "switches", 3, 0,
		    "{" LEAF0 ", 'lid': 1, 'routed_lids': 8, 'unrouted_lids': 1, 'ports_used': 3,"
		    "'busiest_port': 4, 'busiest_port_lids': 5}");
	assert_answer(rig_ask("routes", "leaf1"), "{'switch': {" LEAF1 ", 'lid': 4}}");
	assert_list(rig_ask("routes", "leaf1"), "routes", 9, 1,
		    "{'lid': 2, 'port': 3, 'owner': {" HOST0 ", 'port': 1}}");
	assert_list(rig_ask("routes", "leaf0"), "routes", 9, 8, "{'lid': 9, 'port': null}");
	assert_refusal(rig_ask("routes", "host0"), "is not a switch");
	rig_publish(100);
	assert_list(rig_ask("routes", NULL), "switches", 100, 99, "{'routed_lids': 300}");
}

static void test_groups(void **state)
{
	struct group *group = rig_add_group(BROADCAST, 0);

	rig_add_group("ff12:601b:ffff::1:ff00:1", 5);
	rig_add_group("ff12:601b:ffff::1:ff00:2", 5);
	groups_set_join_state(rig.manager.groups, group, HOST_GUID + 1, JOIN_FULL | JOIN_SEND_ONLY);
	groups_set_join_state(rig.manager.groups, group, 0xdead, JOIN_FULL);
	assert_list(rig_ask("groups", NULL), "groups", 3, 0,
		    "{'mgid': '" BROADCAST "', 'mlid': '0xc000', 'pkey': '0xffff', 'mtu': 2048,"
		    "'qkey': '0x00000b1b', 'rate_mbps': 10000, 'sl': 0, 'member_count': 2}");
	assert_list(rig_ask("groups", BROADCAST), "members", 2, 0,
		    "{'port_guid': '0x0000000000010001', 'lid': 2, 'owner': {" HOST0 ", 'port': 1},"
		    "'join_state': ['full', 'send-only']}");
	assert_list(rig_ask("groups", "0xC000"), "members", 2, 1, "{'owner': null, 'lid': null}");
	assert_list(rig_ask("groups", "49152"), "members", 2, 0, "{'lid': 2}");
	assert_answer(rig_ask("groups", "ff12:601b:ffff::1:ff00:2"), "{'members': []}");
	assert_refusal(rig_ask("groups", "0xc005"), "several groups share");
	assert_refusal(rig_ask("groups", "0xc001"), "no multicast group");
	assert_refusal(rig_ask("groups", "ff02::1"), "no multicast group");
	assert_refusal(rig_ask("groups", "0xffff"), "neither an MGID");
	assert_code(rig_ask("groups", "x"), "usage");
}

static void test_a_group_may_go_while_it_is_listed(void **state)
{
	enum { MEMBERS = 2000 };
	struct group *group = rig_add_group(BROADCAST, 0);
	int fd = rig_connect();

	for (uint64_t i = 0; i < MEMBERS; i++)
		groups_set_join_state(rig.manager.groups, group, 0x900000 + i, JOIN_FULL);
	rig_send(fd, "{\"command\": \"groups\", \"args\": [\"0xc000\"]}\n");
	rig_run(3);
	groups_remove(rig.manager.groups, group);
	assert_list(rig_receive(fd), "members", MEMBERS, MEMBERS - 1, "{'join_state': ['full']}");
	close(fd);
}

static int start_sweep(void)
{
	int fd = rig_connect();

	rig_send(fd, "{\"command\": \"sweep\"}\n");
	rig_run(5);
	assert_int_equal(rig.sweeps_requested, 1);
	assert_int_equal(rig.wakes, 1);
	return fd;
}

static void test_sweep_waits_for_its_own_sweep(void **state)
{
	int fd = start_sweep();
	char byte;

	rig.manager.status.full_sweeps++;
	call_queue_poll(rig.calls);
	rig_run(5);
	assert_int_equal(recv(fd, &byte, 1, 0), -1);
	rig.manager.status.full_sweeps++;
	call_queue_poll(rig.calls);
	assert_answer(rig_receive(fd), "{'sweeps': 3, 'subnet_up': true}");
	close(fd);
}

static void test_sweep_fails_when_it_finds_a_master(void **state)
{
	int fd = start_sweep();

	set_state(SM_STANDBY, "host9 is master");
	call_queue_poll(rig.calls);
	assert_refusal(rig_receive(fd), "host9 is master");
	close(fd);
}

/* Starts a `verify`, and takes it to where it has offloaded its job. */
static int start_verify(void)
{
	int fd = rig_connect();

	rig_send(fd, "{\"command\": \"verify\"}\n");
	rig_run(5);

	rig.manager.readback = view_get(rig.manager.view);
	rig_publish(3);
	rig.manager.readback->plan->lft[0]->port[5] = NO_ROUTE;
	plan_add_tree(rig.manager.readback->plan);
	rig.manager.status.full_sweeps += 2;
	call_queue_poll(rig.calls);
	assert_non_null(rig.job);
	return fd;
}

static void test_verify_judges_what_was_read(void **state)
{
	int fd = start_verify();

	rig.job->work(rig.job);
	rig.job->done(rig.job);
	call_queue_poll(rig.calls);

	json_t *answer = rig_receive(fd);

	assert_contains(json_string_value(json_object_get(answer, "fault")), "no route");
	assert_answer(answer, "{'verified': false, 'differing_blocks': 1, 'lost_pairs': 2}");
	close(fd);
}

static void test_verify_may_outlast_its_client(void **state)
{
	close(start_verify());
	control_close(rig.control);
	rig.control = NULL;
	rig.job->work(rig.job);
	rig.job->done(rig.job);
}

static void test_reload(void **state)
{
	assert_answer(rig_ask("reload", NULL), "{'reloaded': true}");
	assert_int_equal(rig.wakes, 1);
	rig.reload_refusal = "weft.yaml:3: unknown key";
	assert_refusal(rig_ask("reload", NULL), "weft.yaml:3: unknown key");
}

static void test_bad_requests(void **state)
{
	static const char *const cases[][2] = {
		{ "status\n", "send one line such as" },
		{ "[]\n", "Expected object" },
		{ "{}\n", "command" },
		{ "{\"command\": 1}\n", "Expected string" },
		{ "{\"command\": \"stats\"}\n", "the commands are: status, why" },
		{ "{\"command\": \"nodes\", \"arg\": [\"leaf0\"]}\n", "left unpacked: arg" },
		{ "{\"command\": \"nodes\", \"command\": \"reload\"}\n", "duplicate" },
		{ "{\"command\": \"nodes\", \"args\": \"leaf0\"}\n", "list of strings" },
		{ "{\"command\": \"nodes\", \"args\": [1]}\n", "list of strings" },
		{ "{\"command\": \"reload\", \"args\": [\"now\"]}\n", "too many arguments" },
		{ "{\"command\": \"reload\\u0000\"}\n", "bad request" },
		{ "{\"command\": \"\xff\"}\n", "bad request" },
	};
	int fd = rig_connect();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		rig_send(fd, cases[i][0]);
		assert_refusal(rig_receive(fd), cases[i][1]);
	}
	assert_int_equal(rig.reloads, 0);
	close(fd);
}

static void test_words_and_named_arguments_mean_the_same(void **state)
{
	static const char *const pairs[][2] = {
		{ "{'command': 'links', 'args': ['leaf1:3']}",
		  "{'command': 'links', 'args': {'node': 'leaf1:3'}}" },
		{ "{'command': 'counters', 'args': ['clear']}",
		  "{'command': 'counters clear', 'args': {}}" },
		{ "{'command': 'reload', 'args': ['--dry-run']}",
		  "{'command': 'reload', 'args': {'dry-run': true}}" },
		{ "{'command': 'reload'}", "{'command': 'reload', 'args': {'dry-run': false}}" },
		{ "{'command': 'drain'}", "{'command': 'drains', 'args': {}}" },
		{ "{'command': 'partition', 'args': []}", "{'command': 'partition list'}" },
		{ "{'command': 'log-level', 'args': ['INFO']}",
		  "{'command': 'log-level', 'args': {'level': 'info'}}" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		json_t *by_words = rig_call(PERMISSIONS_ALL, pairs[i][0]);
		json_t *by_names = rig_call(PERMISSIONS_ALL, pairs[i][1]);

		assert_null(json_object_get(by_words, "error"));
		assert_true(json_equal(by_words, by_names));
		json_decref(by_words);
		json_decref(by_names);
	}
}

static void test_arguments_are_checked_against_the_table(void **state)
{
	static const char *const cases[][4] = {
		{ "nodes", "{'host': 'leaf0'}", "usage", "nodes has no argument \"host\"" },
		{ "nodes", "{'node': 3}", "usage", "node takes text of 1 to 65536 bytes, not 3" },
		{ "nodes", "{'node': ''}", "usage", "node takes text" },
		{ "drain", "{}", "usage", "drain needs the argument \"node\"" },
		{ "drain", "{'node': 'leaf0', 'force': 'yes'}", "usage", "true or false" },
		{ "drain", "['leaf0', '--force=1']", "usage", "--force takes no value" },
		{ "events", "{'since': '5'}", "usage", "--since takes a time" },
		{ "events", "{'after': -1}", "usage", "--after takes 0 to" },
		{ "events", "['--since']", "usage", "--since needs a value" },
		{ "log-level", "['loud']", "usage", "error, warning, info or debug, not \"loud\"" },
		{ "partition", "['destroy']", "usage", "takes one of: list, create" },
		{ "partition", "{'name': 'a'}", "usage", "give its whole name" },
		{ "partition", "['add', 'a']", "usage", "partition add needs MEMBER" },
		{ "partition", "['create', 'a', '1', '--qos']", "usage", "does not take --qos" },
		{ "partition", "['create', 'a', '0x10', '--sl=16']", "usage", "0 to 15, not 16" },
		{ "partition", "['create', 'a', '0x8000']", "usage", "pkey takes a P_Key" },
		{ "partition add", "{'name': 'a', 'members': []}", "usage", "\"members\"" },
		{ "partition add", "{'name': 'a', 'members': {}}", "usage", "takes text" },
		{ "partition add", "{'name': 'a', 'members': [1]}", "usage", "takes text" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *request =
			xasprintf("{'command': '%s', 'args': %s}", cases[i][0], cases[i][1]);

		assert_code(rig_call(PERMISSIONS_ALL, request), cases[i][2]);
		assert_refusal(rig_call(PERMISSIONS_ALL, request), cases[i][3]);
		free(request);
	}
	assert_int_equal(rig.wakes, 0);
}

static void test_a_list_and_a_text_have_limits(void **state)
{
	const struct command_spec *add = command_find("partition add");
	json_t *members = json_array(), *checked;
	json_t *args = json_pack("{s:o, s:o}", "name", json_sprintf("%0*d", ARGUMENT_MAX_BYTES, 0),
				 "members", members);
	struct error err;

	while (json_array_size(members) < command_argument(add, "members")->max_count)
		json_array_append_new(members, json_string("all"));
	assert_int_equal(arguments_check(add, args, &checked, &err), 0);
	json_decref(checked);
	json_array_append_new(members, json_string("all"));
	assert_int_equal(arguments_check(add, args, &checked, &err), ERROR_LIMIT);
	json_array_remove(members, 0);
	json_object_set_new(args, "name", json_sprintf("%0*d", ARGUMENT_MAX_BYTES + 1, 0));
	assert_int_equal(arguments_check(add, args, &checked, &err), ERROR_USAGE);
	json_decref(args);
}

static void test_every_command_has_a_handler_and_asks_for_its_permission(void **state)
{
	const struct command_handler *handler = command_handlers;

	for (const struct command_spec *command = command_table; command->name; command++) {
		char *request = xasprintf("{'command': '%s', 'args': {}}", command->name);

		assert_null(command->arguments[COMMAND_MAX_ARGUMENTS].name);
		assert_code(rig_call(PERMISSIONS_ALL & ~command->permission, request), "denied");
		free(request);

		const struct command_handler *own = command_handlers;

		while (own->command && strcmp(own->command, command->name) != 0)
			own++;
		assert_non_null(own->run);
		handler++;
	}
	assert_null(handler->command);
	assert_int_equal(rig.wakes + rig.reloads, 0);
}

/* The table under PROTOCOL has rows such as ".It drain, undrain Ta node, [force: boolean]". */
static char *manual_row_for(const char *manual, const char *command)
{
	char *table = xstrdup(strstr(manual, ".It Sy command Ta Sy args")), *rest = table,
	     *row = NULL;

	for (char *line; !row && (line = strsep(&rest, "\n")) && strcmp(line, ".El") != 0;) {
		char *arguments = strstr(line, " Ta "), *names = line + strlen(".It");

		*arguments++ = '\0';
		while (!row && names)
			if (!strcmp(strsep(&names, ",") + 1, command))
				row = xstrdup(arguments);
	}
	free(table);
	return row ?: xstrdup("");
}

static void test_the_manual_names_every_argument(void **state)
{
	char *path = xasprintf("%s/man/weftctl.8", getenv("srcdir") ?: ".");
	char *manual = scratch_read(path, NULL);

	for (const struct command_spec *command = command_table; command->name; command++) {
		/* Only weftctl sends this request, so the manual does not promise its form. */
		if (!strcmp(command->name, "trace"))
			continue;

		char *row = manual_row_for(manual, command->name);

		for (const struct argument_spec *argument = command->arguments; argument->name;
		     argument++)
			assert_contains(row, argument->name);
		free(row);
	}
	free(manual);
	free(path);
}

static void test_what_anyone_may_run(void **state)
{
	struct error names = { "" };

	for (const struct command_spec *command = command_table; command->name; command++)
		if (command->permission == PERMISSION_READ)
			error_format(&names, "%s%s,", names.text, command->name);
	assert_string_equal(names.text,
			    "status,why,path,nodes,links,routes,groups,counters,top,"
			    "events,drains,job list,job show,log-level show,capture,report,");
}

static void test_codes_tell_causes_apart(void **state)
{
	struct fabric *fabric = copy_fabric();

	snprintf((char *)fabric->nodes[4].description, NODE_DESCRIPTION_SIZE, "host0 HCA-2");
	memcpy(fabric->nodes[6].description, fabric->nodes[0].description, NODE_DESCRIPTION_SIZE);
	republish(fabric, true);
	assert_code(rig_ask("routes", "nobody"), "not-found");
	assert_code(rig_ask("routes", "leaf0"), "ambiguous");
	assert_code(rig_ask("routes", "host1"), "invalid");
	assert_code(rig_ask("drain", "leaf1"), "unsafe");
	assert_code(rig_ask("handover", NULL), "conflict");
	rig.reload_refusal = "weft.yaml:3: unknown key";
	assert_code(rig_ask("reload", NULL), "reload-refused");
	republish(copy_fabric(), false);
	assert_code(rig_ask("routes", NULL), "not-ready");
	set_state(SM_STANDBY, "host9 is master");
	assert_code(rig_ask("routes", NULL), "not-master");
}

static size_t count_events(unsigned permissions, const char *node)
{
	char *request = xasprintf("{'command': 'events', 'args': {'node': '%s'}}", node);
	json_t *answer = rig_call(permissions, request);
	size_t count = json_array_size(json_object_get(answer, "events"));

	json_decref(answer);
	free(request);
	return count;
}

static int64_t noon(void)
{
	return 1;
}

static void test_the_audit_trail_has_no_rate_limit_and_hides_partitions(void **state)
{
	rig.host.history = history_open("", HISTORY_EVENTS);
	rig.host.event_log = event_log_create(rig.host.history, noon);
	for (int i = 0; i <= EVENT_LOG_BURST; i++)
		event_log_note(rig.host.event_log, "state", "a storm");
	for (int i = 0; i <= EVENT_LOG_SUBJECT_BURST; i++)
		json_decref(rig_call(PERMISSIONS_ALL,
				     "{'command': 'counters', 'args': ['clear', 'leaf1']}"));
	json_decref(
		rig_call(PERMISSION_READ, "{'command': 'counters', 'args': ['clear', 'leaf1']}"));
	assert_int_equal(count_events(PERMISSION_READ, "leaf1"), EVENT_LOG_SUBJECT_BURST + 1);

	json_decref(rig_call(PERMISSIONS_ALL,
			     "{'command': 'partition', 'args': ['add', 'red', '0x10003']}"));
	assert_int_equal(count_events(PERMISSIONS_ALL, "host1"), 1);
	assert_int_equal(count_events(PERMISSION_READ, "host1"), 0);

	/* An event keeps the hostlist of so many nodes, and not their GUIDs. */
	rig_publish(400);
	json_decref(
		rig_call(PERMISSIONS_ALL,
			 "{'command': 'counters', 'args': ['clear', 'leaf7,host[2-9,20-700]']}"));
	assert_int_equal(count_events(PERMISSION_READ, "host700"), 1);
	assert_int_equal(count_events(PERMISSION_READ, "leaf7"), 1);
	assert_int_equal(count_events(PERMISSION_READ, "host15"), 0);
	event_log_destroy(rig.host.event_log);
	history_close(rig.host.history);
}

/* A port that was found without a P_Key is in the policy as a member with no membership. */
static void a_port_that_is_kept_out_of_a_partition_is_not_exported_into_it(void **state)
{
	struct error err;
	struct view *view = view_create(shape_build("tree:3,1,1", &err), NULL);
	char name[] = "red", *text;
	struct partition_member members[] = {
		{ 0, MEMBER_ALL_ADAPTERS, MEMBER_FULL },
		{ 0x0002c90300000021, MEMBER_GUID, MEMBER_NONE },
	};
	struct policy *policy =
		policy_create(&(struct partition){ name, 0x10, ORIGIN_FILE, .members = members,
						   .member_count = 2 },
			      1, &err);
	struct opensm_snapshot snapshot = { .view = view };
	size_t size;
	FILE *out = open_memstream(&text, &size);

	opensm_snapshot_take_policy(&snapshot, policy);
	for (const struct opensm_section *section = opensm_sections; section->file; section++)
		for (size_t i = 0;
		     !strcmp(section->file, "partitions.conf") && i < section->count(&snapshot);
		     i++)
			section->write(out, &snapshot, i);
	fclose(out);
	assert_contains(text,
			"red=0x0010 :\n\t0x0002c90300000011=full\n\t0x0002c90300000031=full ;");
	free(text);
	opensm_snapshot_release(&snapshot);
	policy_put(policy);
	view_put(view);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_port_that_is_kept_out_of_a_partition_is_not_exported_into_it),
		RIG_TEST(test_status),
		RIG_TEST(test_without_a_port),
		RIG_TEST(test_standby_shows_the_masters_lids),
		RIG_TEST(test_an_abandoned_handover_stops_yielding),
		RIG_TEST(test_nodes),
		RIG_TEST(test_a_host_name_covers_all_its_adapters),
		RIG_TEST(test_a_hostile_name_stays_text),
		RIG_TEST(test_absent_nodes),
		RIG_TEST(test_links),
		RIG_TEST(test_a_loopback_cable_is_one_link_in_its_lower_state),
		RIG_TEST(test_routes),
		RIG_TEST(test_groups),
		RIG_TEST(test_a_group_may_go_while_it_is_listed),
		RIG_TEST(test_sweep_waits_for_its_own_sweep),
		RIG_TEST(test_sweep_fails_when_it_finds_a_master),
		RIG_TEST(test_verify_judges_what_was_read),
		RIG_TEST(test_verify_may_outlast_its_client),
		RIG_TEST(test_reload),
		RIG_TEST(test_bad_requests),
		RIG_TEST(test_words_and_named_arguments_mean_the_same),
		RIG_TEST(test_arguments_are_checked_against_the_table),
		RIG_TEST(test_a_list_and_a_text_have_limits),
		RIG_TEST(test_every_command_has_a_handler_and_asks_for_its_permission),
		RIG_TEST(test_the_manual_names_every_argument),
		RIG_TEST(test_what_anyone_may_run),
		RIG_TEST(test_the_audit_trail_has_no_rate_limit_and_hides_partitions),
		RIG_TEST(test_codes_tell_causes_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
