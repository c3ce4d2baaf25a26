#include "sweep/audit_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "fabric/topology/device_caps.h"
#include "mad/capabilities.h"
#include "sweep/discover/discover.h"
#include "sweep/discover/discover_finish.h"
#include "sweep/discover/dr_paths.h"
#include "sweep/discover/identify.h"
#include "sweep/discover/link_speeds.h"
#include "sweep/election/remote_sm.h"
#include "sweep/program/sl2vl.h"
#include "util/alloc.h"
#include "util/bitset.h"

/* A failure here is a request that stayed unanswered through all the window's retries. */
enum { MAX_FAILURES_IN_A_ROW = 3, DROPPING_VL = 15 };

/* A switch is asked for one block at a time, which leaves its agent room for the master. */
struct table_read {
	uint64_t exits[BITSET_WORDS(NO_ROUTE)]; /* The output ports whose SL2VL is being read. */
	uint8_t *lanes; /* Laid out as plan.turn_vl; NULL until SL2VL is read. */
	uint32_t last_lid, last_mlid;
	unsigned failures;
	bool has_failed;
};

static void on_own_node(const struct smp_request *request, const struct smp_result *result)
{
	if (result->data)
		identify_own_port(request->owner, &result->data->node_info);
}

void audit_reader_init(struct audit_reader *reader, struct sm_io *io, const struct codec *codec,
		       const struct config *config, struct problems *problems,
		       const struct m_keys *m_keys)
{
	static const struct smp_handler handler = { .done = on_own_node,
						    .queue = QUEUE_BACKGROUND };
	struct survey *survey = &reader->survey;

	*reader = (struct audit_reader){ .adaptive.survey = survey, .vports.survey = survey };
	survey_init(survey, io, codec, config, problems);
	dr_paths_attach(survey);
	survey->m_keys = *m_keys;
	survey_configure(survey, config);
	window_submit(survey->window, &(struct smp_request){ &handler, survey, .route = ROUTE_LOCAL,
							     .attribute = UMAD_SM_ATTR_NODE_INFO });
}

void audit_reader_release(struct audit_reader *reader)
{
	for (uint32_t sw = 0; reader->tables && sw < reader->tables->switch_count; sw++)
		free(reader->reads[sw].lanes);
	free(reader->reads);
	free(reader->multicast);
	plan_put(reader->tables);
	adaptive_release(&reader->adaptive);
	survey_release(&reader->survey);
}

/* Discovery ends when the reading of tables begins, because the tables are sized for the fabric. */
static bool is_discovering(const struct audit_reader *reader)
{
	return reader->survey.fabric->own_port != NO_INDEX && !reader->tables;
}

bool audit_reader_run(struct audit_reader *reader, uint64_t *deadline)
{
	struct survey *survey = &reader->survey;
	uint64_t completions, window_us;

	do {
		completions = window_counters(survey->window).completions;
		*deadline = is_discovering(reader) ? discover_run(survey) : NO_DEADLINE;
		if (vports_are_unknown(&reader->vports))
			vports_run(&reader->vports);
		window_us = window_run(survey->window);
	} while (window_counters(survey->window).completions != completions);
	*deadline = MIN(*deadline, window_us);
	if (window_pending(survey->window, QUEUE_DISCOVERY) ||
	    window_pending(survey->window, QUEUE_BACKGROUND) ||
	    (is_discovering(reader) && !discover_is_quiet(survey)))
		return false;
	if (is_discovering(reader))
		discover_finish(survey);
	return true;
}

/* Links and LIDs */

static void drop_inactive_link(struct survey *survey, struct fabric *copy, uint32_t port)
{
	static const char *const states[] = { "unread", "Down", "in Init", "Armed", "Active" };
	uint32_t peer = copy->ports[port].peer;

	if (peer == NO_INDEX || copy->ports[port].state == PORT_ACTIVE)
		return;
	problems_raise(survey->problems, "inactive-link", port, "the link from %s to %s is %s",
		       port_label(copy, port).text, port_label(copy, peer).text,
		       states[copy->ports[port].state]);
	fabric_disconnect(copy, port);
	copy->ports[peer].state = copy->ports[port].state;
}

/*
 * Gives the port in `copy` the LID that it reported, unless that LID is invalid or another port has
 * it. `owners` maps each LID to its port.
 */
static void take_lid(struct survey *survey, struct fabric *copy, uint32_t index, uint32_t *owners)
{
	struct endpoint *endpoint = fabric_edit_endpoint(copy, index);
	unsigned lmc = fabric_is_base_port0(copy, index) ? 0 : survey_port_info(survey, index).lmc;
	uint32_t lid = endpoint->found_lid, end = lid + (1u << lmc);

	if (!lid || end > MAX_UNICAST_LID + 1) {
		problems_raise(survey->problems, "bad-lid", index, "%s is in service with LID %u",
			       port_label(copy, index).text, lid);
		return;
	}
	for (; lid < end; lid++) {
		if (owners[lid] != NO_INDEX) {
			problems_raise(survey->problems, "bad-lid", index,
				       "both %s and %s have LID %u",
				       port_label(copy, owners[lid]).text,
				       port_label(copy, index).text, lid);
			return;
		}
		owners[lid] = index;
	}
	endpoint->lid = endpoint->found_lid;
	endpoint->lmc = lmc;
}

struct fabric *audit_reader_fabric_in_service(struct audit_reader *reader)
{
	struct survey *survey = &reader->survey;
	struct fabric *copy = fabric_copy(survey->fabric);
	uint32_t *owners = xcalloc(MAX_UNICAST_LID + 1, sizeof(*owners));

	memset(owners, 0xff, (MAX_UNICAST_LID + 1) * sizeof(*owners));
	for (uint32_t port = 0; port < copy->port_count; port++)
		drop_inactive_link(survey, copy, port);
	for (uint32_t port = 0; port < copy->port_count; port++)
		if (fabric_is_in_service(copy, port) && survey->ports[port].known &&
		    (copy->ports[port].number || survey_switch_of(survey, port)->live))
			take_lid(survey, copy, port, owners);
	free(owners);
	return copy;
}

struct fabric *audit_reader_cabling(const struct audit_reader *reader)
{
	struct fabric *fabric = fabric_copy(reader->survey.fabric);

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_is_end_port(fabric, port))
			fabric_edit_endpoint(fabric, port)->lmc =
				survey_port_info(&reader->survey, port).lmc;
	return fabric;
}

/* Managers */

static void on_manager(const struct smp_request *request, const struct smp_result *result)
{
	struct audit_reader *reader = request->owner;

	if (!result->data)
		problems_raise(reader->survey.problems, "mute-manager", request->subject,
			       "%s announces a manager, which does not answer",
			       port_label(reader->survey.fabric, request->subject).text);
	else if (reader->manager_count < MAX_MANAGERS)
		reader->managers[reader->manager_count++] =
			manager_info_of(&result->data->sm_info, request->subject);
}

void audit_reader_ask_managers(struct audit_reader *reader)
{
	static const struct smp_handler handler = { .done = on_manager,
						    .queue = QUEUE_BACKGROUND,
						    .optional = true };
	struct survey *survey = &reader->survey;

	for (uint32_t port = 0; port < survey->fabric->port_count; port++)
		if (survey->fabric->ports[port].capabilities & CAP_IS_SM)
			survey_send(survey, &handler, reader, port, UMAD_SM_ATTR_SM_INFO,
				    ZERO_MODIFIER);
	adaptive_ask_doubted(&reader->adaptive);
	vports_request(&reader->vports);
}

/* Tables */

static void on_block(const struct smp_request *request, const struct smp_result *result);

static void ask(struct audit_reader *reader, uint32_t sw, uint16_t attribute,
		struct smp_modifier modifier)
{
	static const struct smp_handler handler = { .done = on_block, .queue = QUEUE_BACKGROUND };

	survey_send(&reader->survey, &handler, reader, survey_port0(&reader->survey, sw), attribute,
		    modifier);
}

static unsigned port_count_of(const struct audit_reader *reader, uint32_t sw)
{
	return fabric_switch_node(reader->survey.fabric, sw)->port_count;
}

/* Asks for the first LFT block from `block` on that is wanted, if the switch has one. */
static void ask_next_block(struct audit_reader *reader, uint32_t sw, uint32_t block)
{
	uint32_t count = reader->reads[sw].last_lid / LFT_BLOCK_SIZE + 1;

	block = bitset_next(reader->lft_blocks, count, block);
	if (block < count)
		ask(reader, sw, UMAD_SM_ATTR_LINEAR_FT, MODIFIER(.block = block));
}

static void take_unicast(struct audit_reader *reader, uint32_t sw, uint32_t block,
			 const uint8_t *ports)
{
	const struct table_read *read = &reader->reads[sw];
	uint32_t first = block * LFT_BLOCK_SIZE;

	memcpy(reader->tables->lft[sw]->port + first, ports,
	       MIN(LFT_BLOCK_SIZE, read->last_lid + 1 - first));
	ask_next_block(reader, sw, block + 1);
}

static uint32_t multicast_top(const struct audit_reader *reader, uint32_t sw)
{
	const struct survey *survey = &reader->survey;

	return survey->fabric->ports[survey_port0(survey, sw)].capabilities & CAP_MULTICAST_FDB_TOP
		       ? survey->switches[sw].info.mft_top
		       : 0;
}

static void take_multicast(struct audit_reader *reader, uint32_t sw, struct smp_modifier modifier,
			   const uint64_t *masks)
{
	const struct table_read *read = &reader->reads[sw];
	const struct codec *codec = reader->survey.codec;
	uint32_t first_mlid = FIRST_MLID + modifier.block * codec->mlids_per_block;
	unsigned ports = codec->ports_per_mask, first_port = modifier.position * ports;

	for (unsigned i = 0; i < codec->mlids_per_block && first_mlid + i <= read->last_mlid; i++) {
		uint64_t mask = mft_mask_get(masks, ports, i);

		BITSET_FOREACH (bit, &mask,
				MIN(ports, port_count_of(reader, sw) + 1 - first_port)) {
			GROW(reader->multicast, reader->multicast_capacity,
			     reader->multicast_count + 1);
			reader->multicast[reader->multicast_count++] = (struct multicast_entry){
				first_mlid + i, survey_port0(&reader->survey, sw) + first_port + bit
			};
		}
	}
	modifier.position++;
	if (first_port + ports <= port_count_of(reader, sw))
		ask(reader, sw, UMAD_SM_ATTR_MCAST_FT, modifier);
}

/* Whether packets can come in by one port of the switch and leave by the other. */
static bool is_turn(const struct audit_reader *reader, uint32_t sw, unsigned in, unsigned out)
{
	const struct survey *survey = &reader->survey;

	return in != out &&
	       (!in || survey->fabric->ports[survey_port0(survey, sw) + in].state == PORT_ACTIVE);
}

static void ask_next_turn(struct audit_reader *reader, uint32_t sw, uint32_t turn)
{
	for (unsigned side = port_count_of(reader, sw) + 1; turn < side * side; turn++) {
		struct smp_modifier modifier = sl2vl_modifier(reader->survey.fabric, sw, turn);

		if (bitset_has(reader->reads[sw].exits, modifier.port) &&
		    is_turn(reader, sw, modifier.in_port, modifier.port)) {
			ask(reader, sw, UMAD_SM_ATTR_SLVL_TABLE, modifier);
			return;
		}
	}
}

static void take_turn(struct audit_reader *reader, uint32_t sw, struct smp_modifier modifier,
		      uint64_t table)
{
	uint32_t turn = sl2vl_turn(reader->survey.fabric, sw, modifier);
	unsigned vl = table >> 60;

	/* VL 15 discards SL 0, so the turn carries no such packet and any lane will do. */
	reader->reads[sw].lanes[turn] = vl == DROPPING_VL ? 0 : vl;
	ask_next_turn(reader, sw, turn + 1);
}

static void on_block(const struct smp_request *request, const struct smp_result *result)
{
	struct audit_reader *reader = request->owner;
	uint32_t sw = fabric_switch_of(reader->survey.fabric, request->subject);
	struct table_read *read = &reader->reads[sw];

	if (!result->data) {
		if (result->outcome == SMP_SILENT && ++read->failures < MAX_FAILURES_IN_A_ROW) {
			ask(reader, sw, request->attribute, request->modifier);
			return;
		}
		read->has_failed = true;
		if (request->attribute == UMAD_SM_ATTR_LINEAR_FT) {
			lft_put(reader->tables->lft[sw]);
			reader->tables->lft[sw] = NULL;
		}
		return;
	}
	read->failures = 0;
	if (request->attribute == UMAD_SM_ATTR_LINEAR_FT)
		take_unicast(reader, sw, request->modifier.block, result->data->lft);
	else if (request->attribute == UMAD_SM_ATTR_MCAST_FT)
		take_multicast(reader, sw, request->modifier, result->data->mft);
	else
		take_turn(reader, sw, request->modifier, result->data->sl2vl);
}

static void begin_table(struct audit_reader *reader, uint32_t sw)
{
	const struct survey *survey = &reader->survey;
	const struct fabric_switch *limits = &survey->fabric->switches[sw];
	const struct survey_switch *entry = &survey->switches[sw];
	struct table_read *read = &reader->reads[sw];

	if (!entry->live || !fabric_switch_node(survey->fabric, sw)->present ||
	    entry->adaptive.features)
		return;
	read->has_failed = !entry->known || !limits->lft_capacity ||
			   survey->ports[survey_port0(survey, sw)].health.mute;
	if (read->has_failed)
		return;
	read->last_lid =
		MIN(entry->info.lft_top, MIN(limits->lft_capacity, reader->tables->lid_count) - 1);
	read->last_mlid =
		MIN(multicast_top(reader, sw) ?: UINT16_MAX, FIRST_MLID + limits->mft_capacity - 1);
	reader->tables->lft[sw] = lft_create(reader->tables->lid_count);
	ask_next_block(reader, sw, 0);
}

void audit_reader_ask_tables(struct audit_reader *reader, uint32_t lid_count,
			     const uint64_t *blocks)
{
	uint32_t count = reader->survey.fabric->switch_count;

	for (size_t i = 0; i < ARRAY_SIZE(reader->lft_blocks); i++)
		reader->lft_blocks[i] = blocks ? blocks[i] : UINT64_MAX;
	reader->tables = plan_create(count, roundup(lid_count, LFT_BLOCK_SIZE));
	reader->reads = xcalloc(count, sizeof(*reader->reads));
	for (uint32_t sw = 0; sw < count; sw++)
		begin_table(reader, sw);
}

static int compare_entries(const void *left, const void *right)
{
	const struct multicast_entry *a = left, *b = right;

	return (int)a->mlid - (int)b->mlid ?: (int)a->port - (int)b->port;
}

/*
 * Ends the last MFT block, and returns whether it has groups. SMs write whole blocks, so a block
 * that holds anything but trees was never written, or is being written. It is left out.
 */
static bool close_block(struct audit_reader *reader, const struct fabric *fabric)
{
	size_t count = reader->multicast_count - reader->block_start;

	if (!count)
		return false;

	struct multicast_entry *entries = reader->multicast + reader->block_start;

	qsort(entries, count, sizeof(*entries), compare_entries);
	if (audit_multicast_is_two_way(
		    &(struct found_tables){ fabric, reader->tables, entries, count }))
		return true;
	reader->multicast_count = reader->block_start;
	reader->stray_blocks++;
	return false;
}

/*
 * If no switch has a MulticastFDBTop, the MFTs are taken to end at the first block without groups.
 */
bool audit_reader_ask_multicast(struct audit_reader *reader, const struct fabric *fabric)
{
	uint32_t block = reader->multicast_blocks++,
		 first_mlid = FIRST_MLID + block * reader->survey.codec->mlids_per_block;
	bool goes_on = !block || close_block(reader, fabric), has_asked = false;

	reader->block_start = reader->multicast_count;
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		goes_on |= reader->tables->lft[sw] && multicast_top(reader, sw) >= first_mlid;
	for (uint32_t sw = 0; goes_on && sw < fabric->switch_count; sw++) {
		const struct table_read *read = &reader->reads[sw];

		if (reader->tables->lft[sw] && !read->has_failed && read->last_mlid >= first_mlid) {
			ask(reader, sw, UMAD_SM_ATTR_MCAST_FT, MODIFIER(.block = block));
			has_asked = true;
		}
	}
	return has_asked;
}

/* Reads the SL2VL tables of the turns into `exits`; with NULL, into every link between switches. */
static void ask_lanes(struct audit_reader *reader, const uint32_t *exits, size_t count)
{
	const struct fabric *fabric = reader->survey.fabric;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		struct table_read *read = &reader->reads[sw];
		size_t side = port_count_of(reader, sw) + 1;

		read->lanes = read->lanes ?: xcalloc(side, side);
		memset(read->exits, 0, sizeof(read->exits));
	}
	for (size_t i = 0; i < (exits ? count : fabric->port_count); i++) {
		uint32_t port = exits ? exits[i] : i;

		if (fabric_is_trunk(fabric, port) && fabric->ports[port].state == PORT_ACTIVE &&
		    fabric->ports[port].data_vls > 1)
			bitset_add(reader->reads[fabric_switch_of(fabric, port)].exits,
				   fabric->ports[port].number);
	}
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (reader->tables->lft[sw])
			ask_next_turn(reader, sw, 0);
}

/* Whether every turn into that port puts SL 0 on the same VL. */
static bool has_one_lane(const struct audit_reader *reader, uint32_t exit)
{
	uint32_t sw = fabric_switch_of(reader->survey.fabric, exit);
	unsigned side = port_count_of(reader, sw) + 1,
		 out = reader->survey.fabric->ports[exit].number;
	const uint8_t *lanes = reader->reads[sw].lanes;

	for (unsigned in = 1; in < side; in++)
		if (is_turn(reader, sw, in, out) && lanes[in * side + out] != lanes[out])
			return false;
	return true;
}

void audit_reader_ask_lanes_of(struct audit_reader *reader, const struct credit_loop *loop)
{
	if (loop->length)
		ask_lanes(reader, loop->ports, loop->length);
}

bool audit_reader_ask_lanes_if_needed(struct audit_reader *reader, const struct credit_loop *loop)
{
	for (size_t i = 0; i < loop->length; i++) {
		if (!has_one_lane(reader, loop->ports[i])) {
			ask_lanes(reader, NULL, 0);
			return true;
		}
	}
	return false;
}

/* Results */

void audit_reader_check_tables(struct audit_reader *reader, const struct route_census census[2],
			       const struct credit_loop *loop)
{
	static const char *const causes[] = {
		[TRAFFIC_OF_HOSTS] = "the routes between hosts",
		[TRAFFIC_WITH_MULTICAST] = "multicast and the routes between hosts",
		[TRAFFIC_WITH_SWITCHES] = "the routes to and from switches",
	};
	struct survey *survey = &reader->survey;
	const struct route_census *holed = census[0].holes ? &census[0] : &census[1];

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		if (reader->reads[sw].has_failed)
			problems_raise(survey->problems, "table-unread", sw,
				       "the tables of %s could not be read",
				       port_label(survey->fabric, survey_port0(survey, sw)).text);
	if (holed->holes)
		problems_raise(survey->problems, census[0].holes ? "holes" : "switch-holes", 0,
			       "%" PRIu64 " of %s do not arrive. The first: %s", holed->holes,
			       causes[census[0].holes ? TRAFFIC_OF_HOSTS : TRAFFIC_WITH_SWITCHES],
			       holed->first_hole.text);
	if (reader->stray_blocks)
		problems_raise(
			survey->problems, "stray-multicast", 0,
			"blocks of 32 MLIDs that hold no two-way trees, and were not judged: %u",
			reader->stray_blocks);
	if (loop->length)
		problems_raise(survey->problems,
			       loop->traffic == TRAFFIC_WITH_SWITCHES ? "switch-credit-loop"
								      : "credit-loop",
			       0, "on SL 0, %s form a %s", causes[loop->traffic], loop->words.text);
}

static void add_lanes(struct audit_reader *reader, uint32_t sw)
{
	size_t side = port_count_of(reader, sw) + 1;
	uint8_t *lanes = plan_add_lanes(reader->tables, sw, side - 1);

	for (size_t turn = 0; turn < side * side; turn++) {
		lanes[turn] = reader->reads[sw].lanes[turn];
		reader->tables->lane_count = MAX(reader->tables->lane_count, lanes[turn] + 1);
	}
}

struct found_tables audit_reader_tables(struct audit_reader *reader, const struct fabric *fabric,
					bool with_lanes)
{
	reader->tables->lane_count = 1;
	for (uint32_t sw = 0; with_lanes && sw < fabric->switch_count; sw++)
		add_lanes(reader, sw);
	return (struct found_tables){ fabric, reader->tables, reader->multicast,
				      reader->multicast_count };
}

/* A capture has a bit for each of these widths, from the lowest. */
static uint32_t widths_for_capture(unsigned widths)
{
	static const uint8_t order[] = { 1, 4, 8, 12, 2 };
	uint32_t bits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		bits |= (widths >> order[i] & 1) << i;
	return bits;
}

static void take_link_device_caps(const struct survey *survey, uint32_t port,
				  struct device_caps *caps)
{
	const struct port *model = &survey->fabric->ports[port];
	struct port_info info = survey_port_info(survey, port);
	struct link_modes modes = link_speeds_of(survey, port).supported;
	const uint32_t values[DEVICE_CAP_COUNT] = {
		[DEVICE_CAP_MTU] = info.mtu_capacity,
		[DEVICE_CAP_VLS] = info.vl_capacity,
		[DEVICE_CAP_ARBITRATION] = info.vlarb_low_capacity,
		[DEVICE_CAP_SPEED] = MAX(highest_of(modes.speeds), model->speed),
	};

	/* A capture has one value for all ports of a node, so the best is taken. */
	for (enum device_cap cap = 0; cap < DEVICE_CAP_COUNT; cap++)
		if (values[cap] > device_caps_get(caps, cap, 0))
			device_caps_set(caps, cap, values[cap]);
	device_caps_set(caps, DEVICE_CAP_WIDTHS,
			device_caps_get(caps, DEVICE_CAP_WIDTHS, 0) |
				widths_for_capture(modes.widths | 1u << (model->width ?: 1)));
}

struct device_caps audit_reader_device_caps(const struct audit_reader *reader, uint32_t index)
{
	const struct survey *survey = &reader->survey;
	const struct fabric *fabric = survey->fabric;
	const struct node *node = &fabric->nodes[index];
	struct device_caps caps = { 0 };

	device_caps_set(&caps, DEVICE_CAP_PKEYS, node->partition_capacity);
	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		if (!survey->ports[port].known)
			continue;
		if (fabric->ports[port].number)
			take_link_device_caps(survey, port, &caps);
		if (!fabric_is_end_port(fabric, port))
			continue;
		device_caps_set(&caps, DEVICE_CAP_MASK,
				fabric->ports[port].capabilities & ~CAP_IS_SM);
		device_caps_set(&caps, DEVICE_CAP_MASK2, fabric->ports[port].capabilities2);
		device_caps_set(&caps, DEVICE_CAP_GUIDS,
				survey_port_info(survey, port).guid_capacity);
	}
	if (node->type == NODE_SWITCH && survey->switches[node->switch_index].known) {
		const struct switch_info *info = &survey->switches[node->switch_index].info;

		device_caps_set(&caps, DEVICE_CAP_LIDS,
				fabric->switches[node->switch_index].lft_capacity);
		device_caps_set(&caps, DEVICE_CAP_MLIDS,
				fabric->switches[node->switch_index].mft_capacity);
		device_caps_set(&caps, DEVICE_CAP_ENFORCED_PKEYS, info->enforcement_capacity);
		device_caps_set(&caps, DEVICE_CAP_OPTIMIZED_SL2VL, info->optimized_sl2vl);
	}
	return caps;
}
