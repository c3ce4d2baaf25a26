#include "sa/records/fabric_records.h"

#include <sys/param.h>

#include "mad/capabilities.h"
#include "mad/sa_fabric.h"
#include "mad/smp.h"
#include "util/alloc.h"

enum { VLARB_BLOCKS = 4, LINK_SPEED_QDR = 4 };

static bool get_cached(const struct query *query, uint32_t port, uint16_t attribute,
		       uint32_t modifier, uint8_t *data)
{
	return query->attr_cache->get(query->attr_cache, port, attribute, modifier, data);
}

/* All members are 0 if the port is not a switch's, or its SwitchInfo is not known. */
static struct cached_switch switch_info_of(const struct query *query, uint32_t port)
{
	struct cached_switch info = { 0 };

	query->attr_cache->switch_info(query->attr_cache, port, &info);
	return info;
}

static uint32_t number_in(const struct query *query, const uint8_t *record, unsigned field)
{
	return sa_field_get(query->pattern.layout, record, field);
}

static bool is_switch(const struct query *query, uint32_t port)
{
	return fabric_is_switch_port(query->view->fabric, port);
}

/* A switch's LID has a record for each of the switch's ports. Any other end port has one. */
static struct axis port_axis(const struct query *query, uint32_t port, unsigned field)
{
	const struct fabric *fabric = query->view->fabric;

	return (struct axis){
		.field = field,
		.first = fabric->ports[port].number,
		.count = is_switch(query, port) ? fabric_node_of(fabric, port)->port_count + 1 : 1,
	};
}

/* In P_Key, SL2VL and VL arbitration records, the port number is reserved except for switches. */
static struct axis table_port_axis(const struct query *query, uint32_t port, unsigned field)
{
	struct axis axis = port_axis(query, port, field);

	axis.is_reserved = !is_switch(query, port);
	return axis;
}

static bool locate_by_port_guid(const struct query *query, unsigned field, struct port_range *range)
{
	const uint8_t *guid = pattern_bytes(&query->pattern, field);

	if (guid)
		*range = range_of_endpoint(query->view->fabric,
					   query_endpoint_by_guid(query, get64(guid)));
	return guid;
}

/* NodeRecord */

static bool locate_node(const struct query *query, struct port_range *range)
{
	const struct fabric *fabric = query->view->fabric;
	const uint8_t *guid = pattern_bytes(&query->pattern, NODE_RECORD_GUID);

	if (!guid)
		return locate_by_port_guid(query, NODE_RECORD_PORT_GUID, range);

	uint32_t node = fabric_node_by_guid(fabric, get64(guid));

	*range = (struct port_range){ 0 };
	if (node != NO_INDEX) {
		range->first = fabric->nodes[node].first_port;
		range->end = range->first + fabric->nodes[node].port_count + 1;
	}
	return true;
}

static bool fill_node(const struct query *query, uint32_t port, uint8_t *record)
{
	const struct fabric *fabric = query->view->fabric;

	if (!get_cached(query, port, UMAD_SM_ATTR_NODE_INFO, 0, record + RECORD_INFO))
		return false;
	sa_field_put(&node_record_layout, record, NODE_RECORD_PORT, fabric->ports[port].number);
	memcpy(record + sa_field_at(&node_record_layout, NODE_RECORD_TEXT),
	       fabric_node_of(fabric, port)->description, NODE_DESCRIPTION_SIZE);
	return true;
}

/* PortInfoRecord */

static bool locate_port(const struct query *query, struct port_range *range)
{
	uint32_t lid = pattern_get(&query->pattern, PORT_RECORD_BASE_LID, 0);

	*range = range_of_endpoint(query->view->fabric, view_endpoint_by_lid(query->view, lid));
	return lid; /* LID 0 cannot be looked up: a switch's external ports may all report it. */
}

static struct port_records measure_ports(const struct query *query, uint32_t port)
{
	return (struct port_records){ { port_axis(query, port, PORT_RECORD_PORT) } };
}

/* A requester that knows no extended speeds is told QDR, the fastest speed that it knows. */
static void report_as_qdr(uint8_t *info)
{
	field_set(info, IB_PORT_LINK_SPEED_ACTIVE_F, LINK_SPEED_QDR);
	field_set(info, IB_PORT_LINK_SPEED_SUPPORTED_F,
		  field_get(info, IB_PORT_LINK_SPEED_SUPPORTED_F) | LINK_SPEED_QDR);
	field_set(info, IB_PORT_LINK_SPEED_ENABLED_F,
		  field_get(info, IB_PORT_LINK_SPEED_ENABLED_F) | LINK_SPEED_QDR);
}

static bool fill_port(const struct query *query, uint32_t port, uint8_t *record)
{
	uint8_t *info = record + RECORD_INFO;

	if (!get_cached(query, port, UMAD_SM_ATTR_PORT_INFO,
			number_in(query, record, PORT_RECORD_PORT), info))
		return false;
	if (!(number_in(query, record, PORT_RECORD_OPTIONS) & PORT_OPTION_EXTENDED_SPEEDS) &&
	    query->view->fabric->ports[port].capabilities & CAP_EXTENDED_SPEEDS &&
	    field_get(info, IB_PORT_LINK_SPEED_EXT_ACTIVE_F))
		report_as_qdr(info);
	return true;
}

/* SwitchInfoRecord and SMInfoRecord */

static bool fill_switch(const struct query *query, uint32_t port, uint8_t *record)
{
	return get_cached(query, port, UMAD_SM_ATTR_SWITCH_INFO, 0, record + RECORD_INFO);
}

static bool locate_manager(const struct query *query, struct port_range *range)
{
	return locate_by_port_guid(query, SM_RECORD_GUID, range);
}

static bool fill_manager(const struct query *query, uint32_t port, uint8_t *record)
{
	return get_cached(query, port, UMAD_SM_ATTR_SM_INFO, 0, record + RECORD_INFO);
}

/* LinkRecord */

/* If the request gives only ToLID, the search starts at that port and follows links backwards. */
static bool looks_back(const struct query *query)
{
	return pattern_has(&query->pattern, LINK_RECORD_TO_LID) &&
	       !pattern_has(&query->pattern, RECORD_LID);
}

static bool locate_link(const struct query *query, struct port_range *range)
{
	uint32_t lid = pattern_get(&query->pattern, LINK_RECORD_TO_LID, 0);

	*range = range_of_endpoint(query->view->fabric, view_endpoint_by_lid(query->view, lid));
	return looks_back(query);
}

static unsigned near_port_field(const struct query *query)
{
	return looks_back(query) ? LINK_RECORD_TO_PORT : LINK_RECORD_FROM_PORT;
}

static struct port_records measure_links(const struct query *query, uint32_t port)
{
	return (struct port_records){ { port_axis(query, port, near_port_field(query)) } };
}

static void put_link_end(const struct fabric *fabric, uint8_t *record, unsigned lid_field,
			 unsigned port_field, uint32_t port)
{
	sa_field_put(&link_record_layout, record, lid_field,
		     fabric_lid_of(fabric, fabric_end_port_of(fabric, port)));
	sa_field_put(&link_record_layout, record, port_field, fabric->ports[port].number);
}

static bool fill_link(const struct query *query, uint32_t port, uint8_t *record)
{
	const struct fabric *fabric = query->view->fabric;
	uint32_t near = fabric_port_at(fabric, fabric->ports[port].node,
				       number_in(query, record, near_port_field(query)));
	uint32_t far = fabric->ports[near].peer;

	if (far == NO_INDEX)
		return false;

	uint32_t far_end = fabric->ports[fabric_end_port_of(fabric, far)].endpoint;

	put_link_end(fabric, record, RECORD_LID, LINK_RECORD_FROM_PORT,
		     looks_back(query) ? far : near);
	put_link_end(fabric, record, LINK_RECORD_TO_LID, LINK_RECORD_TO_PORT,
		     looks_back(query) ? near : far);
	return view_has_endpoint(query->view, far_end) && query_sees(query, far_end);
}

/* GUIDInfoRecord */

static bool locate_guids(const struct query *query, struct port_range *range)
{
	for (unsigned i = 0; i < GUID_BLOCK_SIZE; i++) {
		const uint8_t *guid = pattern_bytes(&query->pattern, GUID_RECORD_FIRST_GUID + i);

		if (guid && get64(guid))
			return locate_by_port_guid(query, GUID_RECORD_FIRST_GUID + i, range);
	}
	return false;
}

static struct port_records measure_guids(const struct query *query, uint32_t port)
{
	struct cached_port info;
	uint32_t capacity = query->attr_cache->port_info(query->attr_cache, port, &info)
				    ? info.guid_capacity
				    : 0;

	return (struct port_records){ { { GUID_RECORD_BLOCK,
					  .count = howmany(capacity, GUID_BLOCK_SIZE) } } };
}

static bool fill_guids(const struct query *query, uint32_t port, uint8_t *record)
{
	return get_cached(query, port, UMAD_SM_ATTR_GUID_INFO,
			  number_in(query, record, GUID_RECORD_BLOCK), record + RECORD_TABLE);
}

/* P_KeyTableRecord */

static struct port_records measure_pkeys(const struct query *query, uint32_t port)
{
	uint32_t own = fabric_node_of(query->view->fabric, port)->partition_capacity;
	uint32_t outer = switch_info_of(query, port).enforcement_capacity;

	return (struct port_records){ {
		table_port_axis(query, port, PKEY_RECORD_PORT),
		{ PKEY_RECORD_BLOCK, .count = howmany(MAX(own, outer), PKEY_BLOCK_SIZE) },
	} };
}

static bool fill_pkeys(const struct query *query, uint32_t port, uint8_t *record)
{
	uint32_t block = number_in(query, record, PKEY_RECORD_BLOCK);

	/* OpenSM answers with the block number's bytes swapped, and saquery depends on that. */
	sa_field_put(&pkey_record_layout, record, PKEY_RECORD_BLOCK, __builtin_bswap16(block));
	return get_cached(query, port, UMAD_SM_ATTR_PKEY_TABLE,
			  number_in(query, record, PKEY_RECORD_PORT) << 16 | block,
			  record + RECORD_TABLE);
}

/* SLtoVLMappingTableRecord and VLArbitrationTableRecord */

static struct port_records measure_sl2vl(const struct query *query, uint32_t port)
{
	struct port_records records = { { table_port_axis(query, port, SL2VL_RECORD_OUT),
					  table_port_axis(query, port, SL2VL_RECORD_IN) } };

	records.axes[0].first = records.axes[1].first = 0;
	return records;
}

static bool fill_sl2vl(const struct query *query, uint32_t port, uint8_t *record)
{
	return get_cached(query, port, UMAD_SM_ATTR_SLVL_TABLE,
			  number_in(query, record, SL2VL_RECORD_IN) << 8 |
				  number_in(query, record, SL2VL_RECORD_OUT),
			  record + RECORD_TABLE);
}

static struct port_records measure_vlarb(const struct query *query, uint32_t port)
{
	return (struct port_records){ { table_port_axis(query, port, VLARB_RECORD_PORT),
					{ VLARB_RECORD_BLOCK, .first = 1, VLARB_BLOCKS } } };
}

static bool fill_vlarb(const struct query *query, uint32_t port, uint8_t *record)
{
	return get_cached(query, port, UMAD_SM_ATTR_VL_ARB_TABLE,
			  number_in(query, record, VLARB_RECORD_BLOCK) << 16 |
				  number_in(query, record, VLARB_RECORD_PORT),
			  record + RECORD_TABLE);
}

/* LinearForwardingTableRecord and MulticastForwardingTableRecord, up to the last block in use */

static struct port_records measure_lft(const struct query *query, uint32_t port)
{
	uint32_t top = switch_info_of(query, port).lft_top;

	return (struct port_records){ { { LFT_RECORD_BLOCK, .count = top / LFT_BLOCK_SIZE + 1 } } };
}

static bool fill_lft(const struct query *query, uint32_t port, uint8_t *record)
{
	uint32_t sw = fabric_switch_of(query->view->fabric, port);
	uint32_t first = number_in(query, record, LFT_RECORD_BLOCK) * LFT_BLOCK_SIZE;

	for (uint32_t i = 0; i < LFT_BLOCK_SIZE; i++)
		record[RECORD_TABLE + i] = view_exit_port(query->view, sw, first + i);
	return true;
}

static struct port_records measure_mft(const struct query *query, uint32_t port)
{
	unsigned ports = fabric_node_of(query->view->fabric, port)->port_count + 1;

	return (struct port_records){ {
		{ MFT_RECORD_BLOCK,
		  .count = howmany(query->groups->mlid_index_end, MFT_BLOCK_SIZE) },
		{ MFT_RECORD_POSITION, .count = howmany(ports, MFT_MASK_PORTS) },
	} };
}

static bool fill_mft(const struct query *query, uint32_t port, uint8_t *record)
{
	return get_cached(query, port, UMAD_SM_ATTR_MCAST_FT,
			  number_in(query, record, MFT_RECORD_POSITION) << MFT_POSITION_SHIFT |
				  number_in(query, record, MFT_RECORD_BLOCK),
			  record + RECORD_TABLE);
}

static const struct record_kind kinds[] = {
	{ &node_record_layout, .locate = locate_node, .fill = fill_node },
	{ &port_record_layout, .locate = locate_port, measure_ports, fill_port },
	{ &switch_record_layout, .is_of_switches = true, .fill = fill_switch },
	{ &sm_record_layout, .locate = locate_manager, .fill = fill_manager },
	{ &link_record_layout, .other_lid_field = LINK_RECORD_TO_LID, locate_link, measure_links,
	  fill_link },
	{ &guid_record_layout, .locate = locate_guids, measure_guids, fill_guids },
	{ &pkey_record_layout, .needs_trust = true, .measure = measure_pkeys, fill_pkeys },
	{ &sl2vl_record_layout, .measure = measure_sl2vl, fill_sl2vl },
	{ &vlarb_record_layout, .measure = measure_vlarb, fill_vlarb },
	{ &lft_record_layout, .is_of_switches = true, .measure = measure_lft, fill_lft },
	{ &mft_record_layout, .is_of_switches = true, .measure = measure_mft, fill_mft },
};

const struct record_kind *record_kind_of(uint16_t attribute)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].layout->attribute == attribute)
			return &kinds[i];
	return NULL;
}
