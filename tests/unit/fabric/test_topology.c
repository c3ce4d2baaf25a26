#include "fabric/topology/topology.h"

#include <stdlib.h>
#include <unistd.h>

#include "fabric/names.h"
#include "fabric/topology/shape.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"
#include "util/rng.h"

static const char capture[] =
	"#\n"
	"# Initiated from node 00000000000000b0 port 00000000000000b2\n"
	"\n"
	"vendid=0x2c9\n"
	"devid=0xd2f2\n"
	"sysimgguid=0xaf\n"
	"switchguid=0xa0(a1)\n"
	"Switch\t8 \"S-00000000000000a0\"\t\t# \"top \"A\" # lid 9\" enhanced port 0 lid 7 lmc 0\n"
	"[1]\t\"R-00000000000000c0\"[1](c1) \t\t# \"gateway\" lid 65535 2xXDR\n"
	"[3]\t\"H-00000000000000b0\"[2](b2) \t\t# \"n1 mlx5_0\" lid 12 4xFDR10\n"
	"[5]\t\"S-00000000000000a0\"[6]\t\t# \"top \"A\" # lid 9\" lid 7 12xSDR\n"
	"[6]\t\"S-00000000000000a0\"[5]\t\t# \"top \"A\" # lid 9\" lid 7 12xSDR\n"
	"\n"
	"rtguid=0xc0\n"
	"Rt\t1 \"R-00000000000000c0\"\t\t# \"gateway\"\n"
	"[1](c1) \t\"S-00000000000000a0\"[1]\t\t# lid 65535 lmc 0 \"top\" lid 7 2xXDR\n"
	"\n"
	"caguid=0xb0\n"
	"Ca\t2 \"H-00000000000000b0\"\t\t# \"n1 mlx5_0\"\n"
	"[2](b2) \t\"S-00000000000000a0\"[3]\t\t# lid 12 lmc 2 \"top\" lid 7 4xQDR\n";

static struct error err;

static struct fabric *read_bytes(const char *bytes, size_t size)
{
	FILE *file = fmemopen((void *)bytes, size, "r");
	struct fabric *fabric = topology_read_stream(file, "f", &err);

	fclose(file);
	return fabric;
}

static struct fabric *load(const char *text)
{
	struct fabric *fabric = read_bytes(text, strlen(text));

	if (!fabric)
		fail_msg("%s", err.text);
	return fabric;
}

static char *replaced(const char *text, const char *old, const char *new)
{
	char *result;
	size_t size;
	FILE *file = open_memstream(&result, &size);

	assert_contains(text, old);
	for (const char *hit; (hit = strstr(text, old)); text = hit + strlen(old))
		fprintf(file, "%.*s%s", (int)(hit - text), text, new);
	fputs(text, file);
	fclose(file);
	return result;
}

/* Returns the fabric as a topology file, and then destroys the fabric. */
static char *written(struct fabric *fabric)
{
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	assert_int_equal(topology_write(fabric, file), 0);
	fclose(file);
	fabric_destroy(fabric);
	return text;
}

static const struct endpoint *endpoint_of(const struct fabric *fabric, uint32_t node,
					  unsigned number)
{
	return fabric_endpoint_of(fabric, fabric_port_at(fabric, node, number));
}

static const struct port *port_of(const struct fabric *fabric, uint32_t node, unsigned number)
{
	return &fabric->ports[fabric_port_at(fabric, node, number)];
}

static void a_capture_keeps_its_facts(void **state)
{
	struct fabric *fabric = load(capture);
	const struct port *host = port_of(fabric, 2, 2);

	assert_int_equal(fabric_census(fabric).links, 3);
	assert_string_equal(node_name(fabric, 0).text, "top \"A\" # lid 9");
	assert_int_equal(fabric->nodes[0].guid, 0xa0);
	assert_int_equal(fabric->nodes[0].system_guid, 0xaf);
	assert_int_equal(fabric->nodes[0].vendor_id, 0x2c9);
	assert_int_equal(fabric->nodes[0].device_id, 0xd2f2);
	assert_true(fabric->switches[0].enhanced_port0);
	assert_int_equal(endpoint_of(fabric, 0, 0)->guid, 0xa1);
	assert_int_equal(endpoint_of(fabric, 0, 0)->found_lid, 7);
	assert_int_equal(fabric->nodes[1].type, NODE_ROUTER);
	assert_int_equal(endpoint_of(fabric, 1, 1)->found_lid, 65535);
	assert_int_equal(port_rate_mbps(port_of(fabric, 1, 1)), 400000);
	assert_ptr_equal(&fabric->ports[fabric->own_port], host);
	assert_int_equal(fabric->endpoints[host->endpoint].guid, 0xb2);
	assert_int_equal(fabric->endpoints[host->endpoint].lid, 0);
	assert_int_equal(fabric->endpoints[host->endpoint].found_lid, 12);
	assert_int_equal(fabric->endpoints[host->endpoint].lmc, 2);
	assert_int_equal(host->speed, SPEED_FDR10);
	assert_int_equal(host->state, PORT_INIT);
	assert_int_equal(port_of(fabric, 2, 1)->state, PORT_DOWN);
	fabric_destroy(fabric);
}

static void ways_of_saving_make_no_difference(void **state)
{
	static const char *const edits[][2] = {
		{ "\n", "\r\n" },
		{ "\n", "\r\r\n" },
		{ "\n", "\r" },
		{ "\n", "  \n\n    " },
		{ "\t", "" },
		{ "\t", "        " },
		{ "#\n# I", "\xef\xbb\xbf# I" },
		{ "#\n# I", "Switch 2 is down today\n[root@sm ~]# ibnetdiscover\n[1] 4242\n# I" },
		{ "\nrtguid", "ibwarn: [77] mad_rpc: failed\nNon-Chassis Nodes\nrtguid" },
		{ "4xQDR\n", "4xQDR\n[root@sm ~]# " },
		{ "4xQDR\n", "4xQDR" },
		{ "[3]", "[3][ext 14]" },
		{ "(a1)", "(a1)\t# ISR9288 Spine 1 Chip 1" },
		{ "DR\n", "DR s=4 w=2 v=4\n" },
	};
	char *clean = written(load(capture));

	for (size_t i = 0; i < ARRAY_SIZE(edits); i++) {
		char *text = replaced(capture, edits[i][0], edits[i][1]);
		char *result = written(load(text));

		assert_string_equal(result, clean);
		free(result);
		free(text);
	}
	free(clean);
}

static void contradictions_are_refused_with_their_line(void **state)
{
	static const char *const edits[][3] = {
		{ "a0\"[3]", "a0\"[4]", "f:10: line 20 cables" },
		{ "[2](b2) \t\"", "[2](b3) \t\"", "f:20: line 10 gives this port another GUID" },
		{ "(c1)", "(b2)", "f:20: port GUID 0x00000000000000b2 also belongs" },
		{ "Switch\t8", "Switch\t5", "f:12: \"S-00000000000000a0\" (line 8) has no port 6" },
		{ "Switch\t8", "Switch\t255", "f:8: ports are numbered from 1 to 254" },
		{ "Switch\t8", "", "f:9: a port before any node" },
		{ "[6]\t\"", "[5]\t\"", "f:12: port 5 is already on line 11" },
		{ "Ca\t2 \"H-00000000000000b0", "Ca\t2 \"R-00000000000000c0", "on line 15" },
		{ "caguid=0xb0", "caguid=0xb8",
		  "f:19: \"H-00000000000000b0\" has just been given" },
		{ "65535 2xXDR", "65535 2xNDR",
		  "f:9: the link is 2xNDR here, but 2xXDR on line 16" },
		{ "4xQDR", "4xZDR", "f:20: the width and speed" },
		{ "lmc 2", "lmc 8", "f:20: a LID is at most" },
		{ "devid=0xd2f2", "devid=0x1d2f2", "f:5: the value of devid=" },
		{ "rtguid=0xc0", "include \"more\"", "f:14: ibsim's directive include" },
		{ "\"R-00000000000000c0\"[", "\"\033\"[", "f:9: \"\\x1b\" is never described" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(edits); i++) {
		char *text = replaced(capture, edits[i][0], edits[i][1]);

		assert_null(read_bytes(text, strlen(text)));
		assert_contains(err.text, edits[i][2]);
		free(text);
	}
}

static const char listing[] =
	"DR path slid 0; dlid 0; 0,1 -> new Switch {00000000000000a0} portnum 0\n"
	"SW     7  1 0x00000000000000a0 4x HDR - CA    12  2 0x00000000000000b2 ( 'top' - 'n1' )\n"
	"SW     7  4 0x00000000000000a0 ?? ???                                    'top'\n"
	"CA    12  2 0x00000000000000b2 4x HDR - SW     7  1 0x00000000000000a0 ( 'it's' - 'top' "
	")\n";

static void a_port_listing_loads(void **state)
{
	struct fabric *fabric = load(listing);
	const struct port *host = &fabric->ports[fabric->own_port];

	assert_int_equal(fabric->nodes[0].port_count, 4);
	assert_int_equal(endpoint_of(fabric, 0, 0)->found_lid, 7);
	assert_string_equal(port_label(fabric, fabric->own_port).text,
			    "it's:2 (0x00000000000000b2)");
	assert_int_equal(host->peer, fabric_port_at(fabric, 0, 1));
	assert_int_equal(fabric_endpoint_of(fabric, fabric->own_port)->found_lid, 12);
	assert_int_equal(host->speed, SPEED_HDR);
	fabric_destroy(fabric);
}

static void every_cut_is_noticed(void **state)
{
	for (size_t size = 1; size < strlen(capture) - 1; size++)
		assert_null(read_bytes(capture, size));
	for (size_t size = 1; size < strlen(listing) - 1; size++)
		assert_null(read_bytes(listing, size));
}

static void ibsim_files_name_their_nodes(void **state)
{
	struct fabric *fabric = load("Switch 4 \"sw\"\n[1] \"a\"[1] w=1 s=7\n[2] \"b\"[2]\n"
				     "caguid=0x500\nHca 2 \"a\"\n[1] \"sw\"[1]\n"
				     "Hca 2 \"b\" # \"bee\"\n[2] \"sw\"[2]\n");

	assert_string_equal(node_label(fabric, 0).text, "sw (0x0000000000200000)");
	assert_string_equal(node_label(fabric, 2).text, "bee (0x0000000000000503)");
	assert_int_equal(fabric_guid_of(fabric, fabric->own_port), 0x501);
	assert_int_equal(endpoint_of(fabric, 2, 2)->guid, 0x505);
	assert_int_equal(port_of(fabric, 1, 1)->width, 1);
	assert_int_equal(port_of(fabric, 1, 1)->speed, SPEED_QDR);
	assert_int_equal(port_rate_mbps(port_of(fabric, 2, 2)), 8000);
	fabric_destroy(fabric);
}

static void other_files_are_told_apart(void **state)
{
	char *endless = xcalloc(TOPOLOGY_MAX_LINE + 1, 1);

	assert_null(read_bytes("\xfd\x37zXZ\0\0", 7));
	assert_contains(err.text, "f: the file is compressed; unpack it first, with xz");
	assert_null(read_bytes("\xff\xfe#\0", 4));
	assert_contains(err.text, "UTF-16");
	assert_null(read_bytes("hello\n", 6));
	assert_contains(err.text, "f: no nodes");
	assert_null(read_bytes(memset(endless, 'x', TOPOLOGY_MAX_LINE + 1), TOPOLOGY_MAX_LINE + 1));
	assert_contains(err.text, "f:1: the line is longer");
	assert_null(topology_read("/nonexistent", &err));
	assert_contains(err.text, "/nonexistent: No such file");
	free(endless);
}

static void a_pipe_can_be_read(void **state)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], capture, strlen(capture)), strlen(capture));
	close(ends[1]);

	char *path = xasprintf("/dev/fd/%d", ends[0]);
	struct fabric *fabric = topology_read(path, &err);

	assert_non_null(fabric);
	assert_int_equal(fabric_census(fabric).links, 3);
	fabric_destroy(fabric);
	free(path);
	close(ends[0]);
}

static void shapes_survive_a_round_trip(void **state)
{
	static const char *const shapes[] = {
		"pair",
		"torus:2,3,2",
		"tree3:3,3,2,3,2 --scramble --fail 0.1 --slow 0.2 --absent 0.1 --spine-hosts 2",
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct fabric *fabric = shape_build(shapes[i], &err);
		char *text = written(fabric_copy(fabric));
		struct fabric *again = load(text);

		assert_int_equal(again->port_count, fabric->port_count);
		assert_int_equal(again->own_port, fabric->own_port);
		assert_memory_equal(again->nodes, fabric->nodes,
				    fabric->node_count * sizeof(*fabric->nodes));
		for (uint32_t port = 0; port < fabric->port_count; port++) {
			assert_int_equal(again->ports[port].peer, fabric->ports[port].peer);
			assert_int_equal(fabric_guid_of(again, port), fabric_guid_of(fabric, port));
			assert_int_equal(port_rate_mbps(&again->ports[port]),
					 port_rate_mbps(&fabric->ports[port]));
		}
		fabric_destroy(fabric);
		fabric_destroy(again);
		free(text);
	}
}

static void a_description_cannot_add_lines(void **state)
{
	struct fabric *fabric = shape_build("pair", &err);

	snprintf((char *)fabric->nodes[1].description, NODE_DESCRIPTION_SIZE,
		 "x\"\nCa 1 \"y\" w=0");

	char *text = written(fabric);

	assert_contains(text, "w 0\" lid 0");
	fabric = load(text);
	assert_int_equal(fabric->node_count, 2);
	assert_string_equal(node_name(fabric, 1).text, "x\" Ca 1 \"y\" w=0");
	fabric_destroy(fabric);
	free(text);
}

static void typing_errors_give_a_message_or_a_sound_fabric(void **state)
{
	static const char keys[] = "0129af\"'[]()#= \n";
	struct rng rng = { 1 };

	for (unsigned round = 0; round < 2000; round++) {
		char *text = xstrdup(round % 4 ? capture : listing);
		size_t size = strlen(text);

		text[rng_below(&rng, size)] = keys[rng_below(&rng, sizeof(keys) - 1)];

		struct fabric *fabric = read_bytes(text, size);

		if (fabric) {
			char *saved = written(fabric);

			fabric_destroy(load(saved));
			free(saved);
		} else {
			assert_memory_equal(err.text, "f:", 2);
		}
		free(text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_capture_keeps_its_facts),
		cmocka_unit_test(ways_of_saving_make_no_difference),
		cmocka_unit_test(contradictions_are_refused_with_their_line),
		cmocka_unit_test(a_port_listing_loads),
		cmocka_unit_test(every_cut_is_noticed),
		cmocka_unit_test(ibsim_files_name_their_nodes),
		cmocka_unit_test(other_files_are_told_apart),
		cmocka_unit_test(a_pipe_can_be_read),
		cmocka_unit_test(shapes_survive_a_round_trip),
		cmocka_unit_test(a_description_cannot_add_lines),
		cmocka_unit_test(typing_errors_give_a_message_or_a_sound_fabric),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
