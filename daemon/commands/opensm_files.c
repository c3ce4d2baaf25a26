#include "daemon/commands/opensm_files.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/partitions/port_grants.h"
#include "fabric/names.h"
#include "mad/encoding.h"
#include "mad/wire.h"

#define HEX64 "0x%016" PRIx64

enum { EXACTLY = 2 << 6, SL_COUNT = 16 };

static size_t count_ports(const struct opensm_snapshot *snapshot)
{
	return snapshot->view->fabric->port_count;
}

static uint64_t guid_of(const struct fabric *fabric, uint32_t port)
{
	return fabric_guid_of(fabric, fabric_end_port_of(fabric, port));
}

/*
 * OpenSM's cache files. Each entry needs an empty line after it, or OpenSM reads the next line as
 * part of the same entry.
 */

static size_t count_leases(const struct opensm_snapshot *snapshot)
{
	return snapshot->lease_count;
}

static void write_lease(FILE *out, const struct opensm_snapshot *snapshot, size_t index)
{
	const struct lid_lease *lease = &snapshot->leases[index];

	fprintf(out, HEX64 " 0x%04x 0x%04x\n\n", lease->port_guid, lease->lid,
		lease->lid + (1u << lease->lmc) - 1);
}

/* An absent port may have missed a change of M_Key, so it gets no entry. */
static void write_m_key(FILE *out, const struct opensm_snapshot *snapshot, size_t port)
{
	const struct fabric *fabric = snapshot->view->fabric;

	if (fabric_is_live_end_port(fabric, port))
		fprintf(out, HEX64 " " HEX64 "\n\n", fabric_guid_of(fabric, port), snapshot->m_key);
}

/*
 * From "neighbors", OpenSM learns which port is behind a cable, and so which M_Key to send before
 * it has discovered that port (OpenSM, req_determine_mkey()).
 */
static void write_neighbor(FILE *out, const struct opensm_snapshot *snapshot, size_t index)
{
	const struct fabric *fabric = snapshot->view->fabric;
	const struct port *port = &fabric->ports[index];

	if (port->peer != NO_INDEX)
		fprintf(out, HEX64 ":%u " HEX64 ":%u\n\n", guid_of(fabric, index), port->number,
			guid_of(fabric, port->peer), fabric->ports[port->peer].number);
}

/* OpenSM's SA database */

static size_t count_aliases(const struct opensm_snapshot *snapshot)
{
	return snapshot->alias_count;
}

static void write_aliases(FILE *out, const struct opensm_snapshot *snapshot, size_t index)
{
	const struct alias_block *block = &snapshot->aliases[index];
	const struct endpoint *endpoint = fabric_endpoint_of(snapshot->view->fabric, block->port);

	fprintf(out, "GUIDInfo Record: base_guid=" HEX64 " lid=0x%04x block_num=0x%x",
		endpoint->guid, endpoint->lid, block->number);
	for (unsigned i = 0; i < ALIAS_BLOCK_SIZE; i++)
		fprintf(out, " guid%u=" HEX64, i, block->guids[i]);
	fputs("\n\n", out);
}

static void write_group(FILE *out, const struct snapshot_group *group)
{
	const struct group_params *params = &group->params;
	unsigned mlid = FIRST_MLID + group->mlid_index;

	fprintf(out, "MC Group 0x%04x : mgid=" HEX64 ":" HEX64 " port_gid=0x0:0x0", mlid,
		get64(params->mgid), get64(params->mgid + 8));
	fprintf(out, " qkey=0x%08x mlid=0x%04x mtu=0x%02x tclass=0x%02x pkey=0x%04x", params->qkey,
		mlid, EXACTLY | mtu_to_code(params->mtu), params->traffic_class, params->pkey);
	fprintf(out, " rate=0x%02x pkt_life=0x%02x sl_flow_hop=0x%08x",
		EXACTLY | rate_to_code(params->rate_mbps), EXACTLY | params->packet_life,
		(uint32_t)params->sl << 28 | params->flow_label << 8 | params->hop_limit);
	fprintf(out, " scope_state=0x%02x proxy_join=0x0\n\n", params->scope << 4 | JOIN_FULL);
}

static size_t count_members(const struct opensm_snapshot *snapshot)
{
	return snapshot->member_count;
}

static void write_member(FILE *out, const struct opensm_snapshot *snapshot, size_t index)
{
	const struct snapshot_member *member = &snapshot->members[index];
	const struct snapshot_group *group = &snapshot->groups[member->group];

	if (!index || member[-1].group != member->group)
		write_group(out, group);
	fprintf(out,
		"mcm_port: port_gid=" HEX64 ":" HEX64 " scope_state=0x%02x proxy_join=0x%x\n\n",
		snapshot->subnet_prefix, member->guid,
		group->params.scope << 4 | member->join_state, member->by_proxy);
}

/*
 * partitions.conf. The partitions and their groups come first, in the order in which they get their
 * MLIDs. The members follow in the reverse order, since OpenSM gives a port's index 0 to its last
 * partition with indx0, and weft to its first. OpenSM misreads a ";" that is alone on its line.
 */

static size_t count_one(const struct opensm_snapshot *snapshot)
{
	return 1;
}

static void write_partitions_head(FILE *out, const struct opensm_snapshot *snapshot, size_t index)
{
	if (snapshot->policy)
		fputs("# The partitions that weft enforces. OpenSM obeys sl= only with qos TRUE, "
		      "and\n"
		      "# \"both\" only with allow_both_pkeys TRUE.\n\n",
		      out);
	else
		fputs("# This standby does not know the master's partitions. Use the master's "
		      "file:\n"
		      "# this one keeps all hosts apart.\n",
		      out);
}

static size_t count_partitions(const struct opensm_snapshot *snapshot)
{
	return snapshot->policy ? snapshot->policy->count : 0;
}

static void write_group_flags(FILE *out, const struct partition_group *group)
{
	fprintf(out, ", mtu=%u, rate=%u, Q_Key=0x%x, FlowLabel=%u", mtu_to_code(group->mtu),
		rate_to_code(group->rate_mbps), group->qkey, group->flow_label);
	/* OpenSM warns of a TClass of 0, which is its default. */
	if (group->traffic_class)
		fprintf(out, ", TClass=%u", group->traffic_class);
}

/* Each definition sets the partition's SL anew, and the first also gives it to the broadcast group.
 */
static void write_partition_name(FILE *out, const struct partition *partition, unsigned sl)
{
	fprintf(out, "%s=0x%04x", partition->name, partition->pkey);
	if (sl || (partition->ipoib && partition->groups[0].sl))
		fprintf(out, ", sl=%u", sl);
}

static void write_partition(FILE *out, const struct opensm_snapshot *snapshot, size_t index)
{
	const struct partition *partition = &snapshot->policy->partitions[index];

	write_partition_name(out, partition,
			     partition->ipoib ? partition->groups[0].sl : partition->sl);
	if (partition->ipoib) {
		fputs(", ipoib", out);
		write_group_flags(out, &partition->groups[0]);
	}
	fputs(" :\n", out);
	for (size_t i = partition->ipoib; i < partition->group_count; i++) {
		const struct partition_group *group = &partition->groups[i];
		char mgid[INET6_ADDRSTRLEN];

		fprintf(out, "\tmgid=%s, scope=%u, sl=%u",
			inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)), group->scope,
			group->sl);
		write_group_flags(out, group);
		fputc('\n', out);
	}
	fputs("\tNONE ;\n", out);
}

static size_t count_member_runs(const struct opensm_snapshot *snapshot)
{
	return snapshot->run_count;
}

static const char *level_word(const struct partition *partition, enum membership membership)
{
	/* For "both", OpenSM would put the limited key at index 0. The full key allows more. */
	if (membership == MEMBER_BOTH)
		return partition->index0 ? "full" : "both";
	return membership == MEMBER_FULL ? "full" : "limited";
}

/* Writes the port's GUID, unless a later member takes the port out of the partition. */
static void write_member_port(FILE *out, const struct opensm_snapshot *snapshot,
			      const struct member_run *run, uint32_t port, const char *level)
{
	const struct fabric *fabric = snapshot->view->fabric;

	if (fabric_guid_of(fabric, port) &&
	    (!run->has_exceptions ||
	     is_granted(snapshot->policy, fabric, port, run->partition->pkey)))
		fprintf(out, "\n\t" HEX64 "=%s", fabric_guid_of(fabric, port), level);
}

/* OpenSM knows only port GUIDs, so a node's GUID is replaced by those of its ports. */
static void write_member_guid(FILE *out, const struct opensm_snapshot *snapshot,
			      const struct member_run *run, uint64_t guid, const char *level)
{
	const struct fabric *fabric = snapshot->view->fabric;
	uint32_t node = fabric_node_by_guid(fabric, guid), port = fabric_port_by_guid(fabric, guid);

	if (node == NO_INDEX && port == NO_INDEX)
		fprintf(out, "\n\t" HEX64 "=%s", guid, level);
	if (port != NO_INDEX && fabric->ports[port].node != node)
		write_member_port(out, snapshot, run, port, level);
	for (unsigned n = 0; node != NO_INDEX && n <= fabric->nodes[node].port_count; n++)
		write_member_port(out, snapshot, run, fabric_port_at(fabric, node, n), level);
}

/* OpenSM cannot make an exception to a keyword such as ALL, so that then becomes a list. */
static void write_member_keyword(FILE *out, const struct opensm_snapshot *snapshot,
				 const struct member_run *run, enum member_kind kind,
				 const char *level)
{
	static const struct {
		const char *word;
		enum node_type type;
	} keywords[] = {
		[MEMBER_ALL] = { "ALL" },
		[MEMBER_ALL_ADAPTERS] = { "ALL_CAS", NODE_ADAPTER },
		[MEMBER_ALL_SWITCHES] = { "ALL_SWITCHES", NODE_SWITCH },
		[MEMBER_ALL_ROUTERS] = { "ALL_ROUTERS", NODE_ROUTER },
		[MEMBER_SELF] = { "SELF" },
	};
	const struct fabric *fabric = snapshot->view->fabric;

	if (!run->has_exceptions || kind == MEMBER_SELF) {
		fprintf(out, "\n\t%s=%s", keywords[kind].word, level);
		return;
	}
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (kind == MEMBER_ALL || keywords[kind].type == fabric_node_of(fabric, port)->type)
			write_member_port(out, snapshot, run, port, level);
}

static void write_member_run(FILE *out, const struct opensm_snapshot *snapshot, size_t index)
{
	const struct member_run *run = &snapshot->runs[index];
	const struct partition *partition = run->partition;
	size_t end = MIN(run->first + MEMBER_RUN_LENGTH, partition->member_count);

	fputc('\n', out);
	write_partition_name(out, partition, partition->sl);
	fputs(partition->index0 ? ", indx0 :" : " :", out);
	for (size_t i = run->first; i < end; i++) {
		const struct partition_member *member = &partition->members[i];
		const char *level = level_word(partition, member->membership);

		if (run->has_exceptions && member->membership == MEMBER_NONE)
			continue;
		if (member->kind == MEMBER_GUID)
			write_member_guid(out, snapshot, run, member->guid, level);
		else
			write_member_keyword(out, snapshot, run, member->kind, level);
	}
	fputs(" ;\n", out);
}

/* weft keeps its own port a full member of the default partition, whatever the members say. */
static void write_own_membership(FILE *out, const struct opensm_snapshot *snapshot, size_t index)
{
	if (!snapshot->policy) {
		fputs("Default=0x7fff : ALL=limited, SELF=full ;\n", out);
		return;
	}

	const struct partition *partition = snapshot->policy->partitions;

	fputc('\n', out);
	write_partition_name(out, partition, partition->sl);
	fprintf(out, "%s : SELF=full ;\n", partition->index0 ? ", indx0" : "");
}

/* The dumps that ibdmchk reads */

/*
 * The name is written between braces, so it must not contain any. It must also be a single word,
 * since ibdmchk merges all adapters named "WORD HCA-1" with the same WORD into one node.
 */
static struct label one_word_name(const struct fabric *fabric, uint32_t node)
{
	struct label name = node_name(fabric, node);

	for (char *at = name.text; (at = strpbrk(at, "{} "));)
		*at = '_';
	return name;
}

/* A router is written as a CA, since ibdmchk skips a router's lines and then misses its LID. */
static void write_link_end(FILE *out, const struct fabric *fabric, uint32_t port)
{
	const struct node *node = fabric_node_of(fabric, port);
	uint32_t end = fabric_end_port_of(fabric, port);

	fprintf(out, "{ %s%s Ports:%02X", node->type == NODE_SWITCH ? "SW" : "CA",
		end == fabric->own_port ? "-SM" : "", node->port_count);
	fprintf(out, " SystemGUID:%016" PRIx64 " NodeGUID:%016" PRIx64 " PortGUID:%016" PRIx64,
		node->system_guid, node->guid, fabric_guid_of(fabric, end));
	fprintf(out, " VenID:%06X DevID:%04X Rev:%08X {%s} LID:%04X PN:%02X } ", node->vendor_id,
		node->device_id, node->revision,
		one_word_name(fabric, fabric->ports[port].node).text, fabric_lid_of(fabric, end),
		fabric->ports[port].number);
}

static void write_link(FILE *out, const struct opensm_snapshot *snapshot, size_t index)
{
	static const char *const states[] = { "DWN", "DWN", "INI", "ARM", "ACT" };
	static const char *const speeds[SPEED_COUNT] = { "??", "2.5", "5",  "10",  "FDR10",
							 "14", "25",  "50", "100", "200" };
	const struct fabric *fabric = snapshot->view->fabric;
	const struct port *port = &fabric->ports[index];

	if (port->peer == NO_INDEX)
		return;
	write_link_end(out, fabric, index);
	write_link_end(out, fabric, port->peer);
	fprintf(out, "PHY=%ux LOG=%s SPD=%s\n", port->width,
		states[port->state <= PORT_ACTIVE ? port->state : PORT_DOWN], speeds[port->speed]);
}

static size_t count_switches(const struct opensm_snapshot *snapshot)
{
	return snapshot->view->plan->switch_count;
}

static bool is_routed(const struct view *view, uint32_t sw)
{
	return sw < view->plan->switch_count && view->plan->lft[sw] &&
	       fabric_switch_node(view->fabric, sw)->present;
}

static void write_lft_heading(FILE *out, const struct opensm_snapshot *snapshot, size_t sw)
{
	if (is_routed(snapshot->view, sw))
		fprintf(out, "dump_ucast_routes: Switch " HEX64 "\nLID    : Port\n",
			fabric_switch_node(snapshot->view->fabric, sw)->guid);
}

static size_t count_branches(const struct opensm_snapshot *snapshot)
{
	return snapshot->branch_count;
}

static bool is_same_entry(const struct branch *a, const struct branch *b)
{
	return a->sw == b->sw && a->mlid_index == b->mlid_index;
}

static void write_branch(FILE *out, const struct opensm_snapshot *snapshot, size_t index)
{
	const struct branch *branch = &snapshot->branches[index];

	if (!index || branch[-1].sw != branch->sw)
		fprintf(out, "\nSwitch " HEX64 "\nLID    : Out Port(s)\n",
			fabric_switch_node(snapshot->view->fabric, branch->sw)->guid);
	if (!index || !is_same_entry(branch - 1, branch))
		fprintf(out, "0x%04X :", FIRST_MLID + branch->mlid_index);
	fprintf(out, " 0x%03X ", branch->number);
	if (index + 1 == snapshot->branch_count || !is_same_entry(branch, branch + 1))
		fputc('\n', out);
}

static size_t count_ports_with_lanes(const struct opensm_snapshot *snapshot)
{
	return snapshot->view->plan->turn_vl ? count_ports(snapshot) : 0;
}

/*
 * Writes the SL2VL table from each input port to this output port. Only the lane is written: QoS
 * classes are left out, since each class repeats the same lanes on VLs of its own.
 */
static void write_turns(FILE *out, const struct opensm_snapshot *snapshot, size_t port)
{
	const struct fabric *fabric = snapshot->view->fabric;
	const struct node *node = fabric_node_of(fabric, port);
	unsigned number = fabric->ports[port].number;
	uint32_t sw = node->switch_index;

	if (!is_routed(snapshot->view, sw) || fabric->ports[port].peer == NO_INDEX)
		return;
	for (unsigned in = 0; in <= node->port_count; in++) {
		if (in && fabric->ports[node->first_port + in].peer == NO_INDEX)
			continue;

		unsigned lane = plan_lane(snapshot->view->plan, sw, node->port_count, in, number);

		fprintf(out, HEX64 " %u %u", node->guid, in, number);
		for (unsigned sl = 0; sl < SL_COUNT; sl += 2)
			fprintf(out, " 0x%x%x", lane, lane);
		fputc('\n', out);
	}
}

const struct opensm_section opensm_sections[] = {
	{ "guid2lid", count_leases, write_lease, .batch = 512 },
	{ "guid2mkey", count_ports, write_m_key, .batch = 512 },
	{ "neighbors", count_ports, write_neighbor, .batch = 512 },
	/* A multicast member may be an alias GUID, so the aliases must come first. */
	{ "opensm-sa.dump", count_aliases, write_aliases, .batch = 64 },
	{ "opensm-sa.dump", count_members, write_member, .batch = 128 },
	{ "partitions.conf", count_one, write_partitions_head, .batch = 1 },
	{ "partitions.conf", count_partitions, write_partition, .batch = 4 },
	{ "partitions.conf", count_member_runs, write_member_run, .batch = 2 },
	{ "partitions.conf", count_one, write_own_membership, .batch = 1 },
	{ "opensm-subnet.lst", count_ports, write_link, .batch = 64 },
	{ "opensm.fdbs", count_switches, write_lft_heading, .batch = 1, .heads_lft = true },
	{ "opensm.mcfdbs", count_branches, write_branch, .batch = 1024 },
	{ "opensm-sl2vl.dump", count_ports_with_lanes, write_turns, .batch = 4 },
	{ 0 },
};
