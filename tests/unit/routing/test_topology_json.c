#include <stdlib.h>

#include "routing/quality/topology_json.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

/* Hosts come first among the nodes, so each lists its own cable. */
static void assert_host_link(const struct topology_json *topology_json, const char *key,
			     const char *wanted)
{
	json_t *host = topology_json_node(topology_json, 0);
	const json_t *link = json_array_get(json_object_get(host, "links"), 0);
	char *text = json_dumps(json_object_get(link, key), JSON_ENCODE_ANY | JSON_COMPACT);

	assert_string_equal(text, wanted);
	free(text);
	json_decref(host);
}

static void cable_has_its_worst_state(void **state)
{
	struct fabric *fabric = routes_shape("tree:2,2,2", 0);
	struct topology_json topology_json = { .fabric = fabric };
	uint32_t port = fabric_port_at(fabric, 0, 1);

	fabric->ports[port].state = PORT_INIT;
	assert_host_link(&topology_json, "state", "\"up\"");
	topology_json.is_live = true;
	assert_host_link(&topology_json, "state", "\"inactive\"");
	fabric->ports[port].sidelined = true;
	assert_host_link(&topology_json, "state", "\"sidelined\"");
	fabric_disconnect(fabric, port);
	fabric->nodes[0].present = false;
	assert_host_link(&topology_json, "state", "\"down\"");
	fabric_destroy(fabric);
}

static void only_physical_errors_count_as_rising(void **state)
{
	struct fabric *fabric = routes_shape("tree:2,2,2", 0);
	uint32_t port = fabric_port_at(fabric, 0, 1);
	/* The far end lies beyond what was read. */
	struct port_counters *read = xcalloc(port + 1, sizeof(*read));
	struct topology_json topology_json = { .fabric = fabric, .counters = { read, port + 1 } };

	assert_host_link(&topology_json, "counters", "[null,null]");
	read[port].read_us = 1;
	read[port].rates[COUNTER_TRANSMIT_BYTES] = 4096;
	read[port].rates[COUNTER_TRANSMIT_DISCARDS] = 1;
	assert_host_link(&topology_json, "counters",
			 "[{\"bytes_per_s\":4096,\"errors\":{},\"rising\":false},null]");
	read[port].totals[COUNTER_SYMBOL_ERRORS] = 7;
	read[port].rates[COUNTER_SYMBOL_ERRORS] = 1;
	assert_host_link(
		&topology_json, "counters",
		"[{\"bytes_per_s\":4096,\"errors\":{\"symbol_errors\":7},\"rising\":true},null]");
	free(read);
	fabric_destroy(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cable_has_its_worst_state),
		cmocka_unit_test(only_physical_errors_count_as_rising),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
