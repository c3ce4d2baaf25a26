#include "fabric/topology/topology.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "fabric/names.h"
#include "fabric/topology/shape.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"
#include "util/log.h"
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
static char warnings[4096];

static void keep_warning(enum log_level level, const char *line)
{
	snprintf(warnings + strlen(warnings), sizeof(warnings) - strlen(warnings), "%s\n", line);
}

static struct fabric *read_bytes(const char *bytes, size_t size)
{
	FILE *file = fmemopen((void *)bytes, size, "r");

	*warnings = '\0';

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
		{ "\t", "\xc2\xa0" },
		{ "Switch", "\033[01;31m\033[KSwitch\033[m\033[K" },
		{ "[3]", "[3](3)" },
		{ "[5]", "[5](sw3p1)" },
		{ "[2]", "[2](B23D0F0/0/0/1)" },
		{ "[1]", "[1](1)" },
		{ "\nrtguid", "[1]+  Done   ibnetdiscover > \"a b\"\nrtguid" },
		{ "\nrtguid", "#[7] \"S-00000000000000a0\"[8]\nrtguid" },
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
		{ "[2](b2) \t\"", "[2](b2x) \t\"", "f:20: the port's GUID is damaged" },
		{ "[5]\t", "[5]{1/3/1}\t", "f:11: this line is damaged" },
		{ "[5]\t", "[5](1/3/1\t", "f:11: this line is damaged" },
		{ "[5]\t", "> [5]\t", "f:11: this line is damaged" },
		{ "[5]\t", "[1/3/1]\t", "f:11: this line is damaged" },
		{ "\nrtguid", "SW 7 4 0xa0 4x SDR 'top'\nrtguid",
		  "f:13: this line is from ibnetdiscover -p, but those above are from "
		  "ibnetdiscover" },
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

static void ends_that_disagree_give_the_lower_rate_and_one_warning(void **state)
{
	char *slower = replaced(capture, "65535 2xXDR", "65535 2xNDR");
	char *narrower = replaced(slower, "4xQDR", "1xQDR");
	struct fabric *fabric = load(narrower);

	assert_int_equal(port_rate_mbps(port_of(fabric, 1, 1)), 200000);
	assert_int_equal(port_of(fabric, 0, 3)->width, 1);
	assert_string_equal(warnings,
			    "f:9: the link is 2xNDR here, but 2xXDR on line 16; the lower "
			    "rate is taken (links like this: 2)\n");
	fabric_destroy(fabric);
	fabric_destroy(load(capture));
	assert_string_equal(warnings, "");
	free(narrower);
	free(slower);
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

#define LST_SWITCH(vendor, device, port)                                                     \
	"{ SW Ports:24 SystemGUID:af NodeGUID:a0 PortGUID:a1 VenID:" vendor " DevID:" device \
	" Rev:000000A0 {top} LID:1 PN:1 }} LID:001F PN:" port " } "
#define LST_HOST(vendor, device)                                                                \
	"{ CA-SM Ports:02 SystemGUID:b3 NodeGUID:b0 PortGUID:b2 VenID:" vendor " DevID:" device \
	" Rev:00000000 {n1 HCA-1} LID:0010 PN:02 } "

static const char opensm_lst[] = LST_SWITCH("0002C9", "D2F0", "1A")
	LST_HOST("000002C9", "101B0000") "PHY=2x LOG=ACT SPD=50\n" LST_HOST("0002C9", "101B")
		LST_SWITCH("000002C9", "D2F00000", "1A") "PHY=2x LOG=INI SPD=50\n";
static const char ibdiagnet_lst[] =
	"# This database file was automatically generated by IBDIAG\n" LST_SWITCH(
		"000002c9", "d2f0", "1a") LST_HOST("000002c9", "101b") "PHY=2x LOG=ACT SPD=50\n";

static void a_lst_keeps_its_facts(void **state)
{
	struct fabric *fabric = load(opensm_lst);

	assert_string_equal(node_label(fabric, 0).text, "top} LID:1 PN:1 } (0x00000000000000a0)");
	assert_int_equal(fabric->nodes[0].port_count, 36);
	assert_int_equal(fabric->nodes[0].system_guid, 0xaf);
	assert_int_equal(endpoint_of(fabric, 0, 0)->guid, 0xa1);
	assert_int_equal(endpoint_of(fabric, 0, 0)->found_lid, 31);
	assert_string_equal(port_label(fabric, fabric->own_port).text,
			    "n1 HCA-1:2 (0x00000000000000b0)");
	assert_int_equal(fabric->nodes[1].vendor_id, 0x2c9);
	assert_int_equal(fabric->nodes[1].device_id, 0x101b);
	assert_int_equal(endpoint_of(fabric, 1, 2)->guid, 0xb2);
	assert_int_equal(endpoint_of(fabric, 1, 2)->found_lid, 16);
	assert_int_equal(port_of(fabric, 1, 2)->peer, fabric_port_at(fabric, 0, 26));
	assert_int_equal(port_rate_mbps(port_of(fabric, 1, 2)), 100000);

	char *from_opensm = written(fabric), *from_ibdiagnet = written(load(ibdiagnet_lst));

	assert_string_equal(from_ibdiagnet, from_opensm);
	free(from_ibdiagnet);
	free(from_opensm);
}

static const char link_info[] =
	"CA: n1: HCA-1:\n"
	"   0x00000000000000b2  12  2[  ] ==( 4X  10.0 Gbps (FDR10) Active/  LinkUp)==>  7  1[14] "
	"\"top\" ( Could be 14.0625 Gbps)\n"
	"Switch: 0x00000000000000a0 top:\n"
	"   7  1[14] ==( 4X  10.0 Gbps (FDR10) Active/  LinkUp) (HOQ:16 VL_Stall:7)==>  12  2[  ] "
	"\"n1: HCA-1\" ( )\n"
	"   7  2[  ] ==( 4X  106.25 Gbps Initialize/  LinkUp)==>     \"Port not available\"\n"
	"   7  3[  ] ==(                Down/Disabled)==>             [  ] \"\" ( )\n";

static void iblinkinfo_keeps_its_facts(void **state)
{
	struct fabric *fabric = load(link_info);

	assert_string_equal(node_label(fabric, 0).text, "n1: HCA-1 (0x00000000000000b2)");
	assert_int_equal(endpoint_of(fabric, 0, 2)->found_lid, 12);
	assert_int_equal(port_of(fabric, 0, 2)->peer, fabric_port_at(fabric, 1, 1));
	assert_int_equal(port_of(fabric, 0, 2)->speed, SPEED_FDR10);
	assert_int_equal(fabric->nodes[1].port_count, 3);
	assert_int_equal(fabric_guid_of(fabric, fabric->own_port), 0xa0);
	assert_contains(warnings, "f:5: the link is up, but its other end did not answer");
	fabric_destroy(fabric);
}

static void a_rate_that_the_writer_did_not_know_is_a_warning(void **state)
{
	static const char *const edits[][3] = {
		{ opensm_lst, "SPD=50", "SPD=??" },
		{ ibdiagnet_lst, "PHY=2x", "PHY=" },
		{ link_info, "10.0 Gbps (FDR10)", "undefined (8)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(edits); i++) {
		char *text = replaced(edits[i][0], edits[i][1], edits[i][2]);

		fabric_destroy(load(text));
		assert_contains(warnings, "did not know the link's width or speed");
		free(text);
	}
}

static void port_lists_are_refused_with_the_cause(void **state)
{
	static const char *const edits[][4] = {
		{ link_info,
		  "12  2[  ] ==", "12  B94D0F1/1/1[  ] ==", "f:2: this port has a label" },
		{ link_info, "7  1[14] ==", "7  1/1/1[  ] ==", "use its .ibnetdiscover or .lst" },
		{ link_info, "Switch:", "Swtch:", "f:4: this port does not belong to the node on" },
		{ link_info, "CA:", "", "f:2: a port before any node" },
		{ link_info, "   0x0", "#  0x0",
		  "f:4: the other end, port 2 of LID 12, has no line" },
		{ link_info, "   7  3[", "<  7  3[", "f:6: this line is damaged" },
		{ link_info, "106.25", "400", "f:5: the width and speed" },
		{ opensm_lst, "\n{ CA", "\n# { CA",
		  "has no line for port 2; is the file cut off?" },
		{ opensm_lst, "\n{ CA", "\n{ **", "f:2: this line is damaged" },
		{ ibdiagnet_lst, "Ports:24", "Ports:10", "has no port 26" },
		{ ibdiagnet_lst, "SPD=50", "SPD=51", "f:2: the width and speed" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(edits); i++) {
		char *text = replaced(edits[i][0], edits[i][1], edits[i][2]);

		assert_null(read_bytes(text, strlen(text)));
		assert_contains(err.text, edits[i][3]);
		free(text);
	}
}

/* The port lists of seeded fabrics */

enum list_format { OPENSM_LST, IBDIAGNET_LST, LINK_INFO, LINK_INFO_LINES, LIST_FORMATS };

static const char *description_of(const struct fabric *fabric, uint32_t port)
{
	return (const char *)fabric_node_of(fabric, port)->description;
}

static const struct endpoint *address_of(const struct fabric *fabric, uint32_t port)
{
	return fabric_endpoint_of(fabric, fabric_end_port_of(fabric, port));
}

static void write_lst_end(FILE *out, const struct fabric *fabric, uint32_t port, int vendor_digits)
{
	const struct node *node = fabric_node_of(fabric, port);

	fprintf(out,
		"{ %s Ports:%02X SystemGUID:%016" PRIx64 " NodeGUID:%016" PRIx64
		" PortGUID:%016" PRIx64
		" VenID:%0*X DevID:%04X Rev:000000A0 {%s} LID:%04X PN:%02X } ",
		node->type == NODE_SWITCH ? "SW" : "CA", node->port_count, node->system_guid,
		node->guid, address_of(fabric, port)->guid, vendor_digits, node->vendor_id,
		node->device_id, description_of(fabric, port), address_of(fabric, port)->found_lid,
		fabric->ports[port].number);
}

static void write_link_info(FILE *out, const struct fabric *fabric, uint32_t index, bool as_lines)
{
	const struct port *port = &fabric->ports[index];
	uint64_t guid = address_of(fabric, index)->guid;

	if (as_lines)
		fprintf(out, "0x%016" PRIx64 " \"%30s\" ", guid, description_of(fabric, index));
	else if (!fabric_is_switch_port(fabric, index))
		fprintf(out, "CA: %s:\n   0x%016" PRIx64, description_of(fabric, index), guid);
	else if (port->number == 1)
		fprintf(out, "Switch: 0x%016" PRIx64 " %s:\n", guid, description_of(fabric, index));
	fprintf(out, " %6u %4u[  ] ==(", address_of(fabric, index)->found_lid, port->number);
	if (port->peer == NO_INDEX) {
		fputs("        Down/ Polling)==>        [  ] \"\" ( )\n", out);
		return;
	}
	fprintf(out, " %uX  25.78125 Gbps Active/  LinkUp)==>  ", port->width);
	if (as_lines)
		fprintf(out, "0x%016" PRIx64, address_of(fabric, port->peer)->guid);
	fprintf(out, " %6u %4u[  ] \"%s\" ( )\n", address_of(fabric, port->peer)->found_lid,
		fabric->ports[port->peer].number, description_of(fabric, port->peer));
}

static char *list_ports(const struct fabric *fabric, enum list_format format)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (uint32_t index = 0; index < fabric->port_count; index++) {
		const struct port *port = &fabric->ports[index];

		if (port->number && format >= LINK_INFO)
			write_link_info(out, fabric, index, format == LINK_INFO_LINES);
		if (format >= LINK_INFO || port->peer == NO_INDEX ||
		    (format == IBDIAGNET_LST && port->peer < index))
			continue;
		write_lst_end(out, fabric, index, format == OPENSM_LST ? 6 : 8);
		write_lst_end(out, fabric, port->peer, 8);
		fprintf(out, "PHY=%ux LOG=ACT SPD=25\n", port->width);
	}
	fclose(out);
	return text;
}

/* Its descriptions imitate the formats' fields. Every third fabric has seen no SM, and has no LID.
 */
static struct fabric *seeded_fabric(struct rng *rng)
{
	static const char *const pieces[] = {
		"\"",	   " ",		  ":",	       "#",   "} LID:1 PN:1 } { SW ",
		"{",	   ")==>",	  "[1]",       "'",   "CA:",
		" PHY=4x", "SystemGUID:", "1[  ] ==(", "0x1", "\" 1 1[  ] ==(",
	};
	static const char *const shapes[] = { "tree:2,3,2,2", "random:1,5,3", "torus:1,3,2" };
	char *shape = xasprintf("%s --scramble --slow 0.3 --seed %u", shapes[rng_below(rng, 3)],
				(unsigned)rng_below(rng, 1000));
	struct fabric *fabric = shape_build(shape, &err);
	bool has_lids = rng_below(rng, 3);

	for (uint32_t i = 0; i < fabric->node_count; i++)
		snprintf((char *)fabric->nodes[i].description, NODE_DESCRIPTION_SIZE, "%s%s%s%u",
			 i % 2 ? "n" : "\"", pieces[rng_below(rng, ARRAY_SIZE(pieces))],
			 pieces[rng_below(rng, ARRAY_SIZE(pieces))], i);
	for (uint32_t i = 0; has_lids && i < fabric->endpoint_count; i++)
		fabric->endpoints[i].found_lid = 100 + i;
	free(shape);
	return fabric;
}

static uint32_t same_port(const struct fabric *from, uint32_t port, const struct fabric *to)
{
	uint32_t end = fabric_port_by_guid(to, address_of(from, port)->guid);

	assert_int_not_equal(end, NO_INDEX);
	return fabric_port_at(to, to->ports[end].node, from->ports[port].number);
}

static void assert_same_cables(const struct fabric *fabric, const struct fabric *read)
{
	assert_int_equal(read->node_count, fabric->node_count);
	assert_int_equal(read->switch_count, fabric->switch_count);
	assert_int_equal(read->port_count, fabric->port_count);
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (fabric->ports[port].peer == NO_INDEX)
			continue;

		uint32_t same = same_port(fabric, port, read);

		assert_int_equal(read->ports[same].peer,
				 same_port(fabric, fabric->ports[port].peer, read));
		assert_int_equal(port_rate_mbps(&read->ports[same]),
				 port_rate_mbps(&fabric->ports[port]));
		assert_int_equal(address_of(read, same)->found_lid,
				 address_of(fabric, port)->found_lid);
		assert_string_equal(description_of(read, same), description_of(fabric, port));
	}
}

static void every_port_list_gives_the_same_cables(void **state)
{
	for (uint64_t seed = 0; seed < 400; seed++) {
		struct fabric *fabric = seeded_fabric(&(struct rng){ seed });
		char *text = list_ports(fabric, seed % LIST_FORMATS);
		struct fabric *read = load(text);

		assert_same_cables(fabric, read);
		assert_string_equal(warnings, "");
		fabric_destroy(read);
		fabric_destroy(fabric);
		free(text);
	}
}

/* A "#" is left out of the keys, since it makes a comment of a line on purpose. */
static void no_typing_error_drops_a_cable(void **state)
{
	static const char keys[] = "0129afx\"'[]{}()=: \n";

	for (uint64_t seed = 0; seed < 3000; seed++) {
		struct rng rng = { seed };
		struct fabric *fabric = seeded_fabric(&rng);
		enum list_format format = seed % (LIST_FORMATS + 1);
		char *text = format == LIST_FORMATS ? written(fabric_copy(fabric))
						    : list_ports(fabric, format);

		text[rng_below(&rng, strlen(text))] = keys[rng_below(&rng, sizeof(keys) - 1)];

		struct fabric *read = read_bytes(text, strlen(text));

		if (read && fabric_census(read).links != fabric_census(fabric).links)
			fail_msg("seed %" PRIu64 " loses a cable:\n%s", seed, text);
		if (read)
			fabric_destroy(read);
		fabric_destroy(fabric);
		free(text);
	}
}

static void iblinkinfo_without_lids_or_names_is_refused(void **state)
{
	struct fabric *fabric = shape_build("tree:1,2,1", &err);

	for (uint32_t i = 0; i < fabric->node_count; i++)
		snprintf((char *)fabric->nodes[i].description, NODE_DESCRIPTION_SIZE,
			 "Mellanox Technologies");

	char *text = list_ports(fabric, LINK_INFO);

	assert_null(read_bytes(text, strlen(text)));
	assert_contains(err.text, "use iblinkinfo -l");
	fabric_destroy(fabric);
	free(text);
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
	static const char *const others[][2] = {
		{ "# This database file was automatically generated by IBDIAG\nSTART_NODES\n",
		  "f: this is ibdiagnet's .db_csv; use ibdiagnet2.ibnetdiscover or "
		  "ibdiagnet2.lst" },
		{ "\"top\", Mellanox, 0xa0, LID 7\n  #  : IB# : Sta  : PhysSta : MTU\n",
		  "f: this is ibdiagnet's .net_dump; use" },
		{ "Switch\t: 0xa0 ports 36 \"top\" base port 0 lid 7 lmc 0\n",
		  "without their cables" },
		{ "Unicast lids [0-6] of switch Lid 3 guid 0xa0 ('top'):\n0x0001 001\n",
		  "forwarding tables" },
		{ "m1: Switch 8 \"S-a0\" # \"top\"\nm1: [1] \"H-b0\"[1](b1) # \"n1\" lid 2 4xEDR\n",
		  "the lines start with \"m1:\", as from pdsh" },
		{ "m1: CA: n1:\nm1: 0xb1 2 1[  ] ==( 4X 10.0 Gbps Active/ LinkUp)==> 1 1[  ] "
		  "\"top\" ( )\n",
		  "f:2: the lines start with \"m1:\"" },
		{ "Switch: 0xa0 top:\n 4 7[  ] ==( Down/ Polling)==> [  ] \"\" ( )\n",
		  "iblinkinfo -d lists only the ports that are down" },
	};
	char *endless = xcalloc(TOPOLOGY_MAX_LINE + 1, 1);

	assert_null(read_bytes("\xfd\x37zXZ\0\0", 7));
	assert_contains(err.text, "f: the file is compressed; unpack it first, with xz");
	assert_null(read_bytes("\xff\xfe#\0", 4));
	assert_contains(err.text, "UTF-16");
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		assert_null(read_bytes(others[i][0], strlen(others[i][0])));
		assert_contains(err.text, others[i][1]);
	}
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
		cmocka_unit_test(ends_that_disagree_give_the_lower_rate_and_one_warning),
		cmocka_unit_test(a_port_listing_loads),
		cmocka_unit_test(a_lst_keeps_its_facts),
		cmocka_unit_test(iblinkinfo_keeps_its_facts),
		cmocka_unit_test(a_rate_that_the_writer_did_not_know_is_a_warning),
		cmocka_unit_test(port_lists_are_refused_with_the_cause),
		cmocka_unit_test(every_port_list_gives_the_same_cables),
		cmocka_unit_test(no_typing_error_drops_a_cable),
		cmocka_unit_test(iblinkinfo_without_lids_or_names_is_refused),
		cmocka_unit_test(every_cut_is_noticed),
		cmocka_unit_test(ibsim_files_name_their_nodes),
		cmocka_unit_test(other_files_are_told_apart),
		cmocka_unit_test(a_pipe_can_be_read),
		cmocka_unit_test(shapes_survive_a_round_trip),
		cmocka_unit_test(a_description_cannot_add_lines),
		cmocka_unit_test(typing_errors_give_a_message_or_a_sound_fabric),
	};

	log_set_sink(keep_warning);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
