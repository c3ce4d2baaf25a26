#include "sweep/attr_cache.h"

#include "sweep/discover/dr_paths.h"
#include "sweep/program/guid_info.h"
#include "sweep/program/vlarb.h"

static bool recall_node_info(const struct survey *survey, uint32_t end_port, uint8_t *data)
{
	const struct fabric *fabric = survey->fabric;
	const struct node *node = fabric_node_of(fabric, end_port);
	uint32_t via = dr_paths_last_hop(survey, end_port);
	uint32_t arrival = via == NO_INDEX || fabric->ports[via].peer == NO_INDEX
				   ? end_port
				   : fabric->ports[via].peer;

	field_set(data, IB_NODE_BASE_VERS_F, 1);
	field_set(data, IB_NODE_CLASS_VERS_F, 1);
	field_set(data, IB_NODE_TYPE_F, node->type);
	field_set(data, IB_NODE_NPORTS_F, node->port_count);
	field_set64(data, IB_NODE_SYSTEM_GUID_F, node->system_guid);
	field_set64(data, IB_NODE_GUID_F, node->guid);
	field_set64(data, IB_NODE_PORT_GUID_F, fabric_guid_of(fabric, end_port));
	field_set(data, IB_NODE_PARTITION_CAP_F, node->partition_capacity);
	field_set(data, IB_NODE_DEVID_F, node->device_id);
	field_set(data, IB_NODE_REVISION_F, node->revision);
	field_set(data, IB_NODE_LOCAL_PORT_F, fabric->ports[arrival].number);
	field_set(data, IB_NODE_VENDORID_F, node->vendor_id);
	return true;
}

/* A switch answers for all its ports, and any other agent only for its own. */
static uint32_t port_numbered(const struct fabric *fabric, uint32_t end_port, uint32_t number)
{
	if (fabric_is_switch_port(fabric, end_port))
		return number <= fabric_node_of(fabric, end_port)->port_count ? end_port + number
									      : NO_INDEX;
	return !number || number == fabric->ports[end_port].number ? end_port : NO_INDEX;
}

static bool recall_port_info(const struct survey *survey, uint32_t port, uint8_t *data)
{
	if (port == NO_INDEX || !survey->ports[port].known)
		return false;
	memcpy(data, survey->ports[port].info, SMP_DATA_SIZE);
	field_set64(data, IB_PORT_MKEY_F, 0);
	field_set(data, IB_PORT_CLIENT_REREG_F, 0);
	return true;
}

static bool recall_sl2vl(const struct program *program, uint32_t end_port, uint32_t in,
			 uint32_t out, uint8_t *data)
{
	const struct fabric *fabric = program->survey->fabric;

	if (port_numbered(fabric, end_port, in) == NO_INDEX ||
	    port_numbered(fabric, end_port, out) == NO_INDEX)
		return false;
	if (fabric_is_switch_port(fabric, end_port))
		put64(data,
		      sl2vl_cached(&program->lanes, fabric_switch_of(fabric, end_port), in, out));
	else
		vlarb_cached_block(program->survey, end_port, 0, data);
	return true;
}

bool attr_cache_get(const struct program *program, uint32_t end_port, uint16_t attribute,
		    uint32_t modifier, uint8_t data[SMP_DATA_SIZE])
{
	const struct survey *survey = program->survey;
	const struct fabric *fabric = survey->fabric;
	uint32_t sw = fabric_switch_of(fabric, end_port), port;

	memset(data, 0, SMP_DATA_SIZE);
	if (!survey->ports[end_port].known)
		return false;
	switch (attribute) {
	case UMAD_SM_ATTR_NODE_INFO:
		return recall_node_info(survey, end_port, data);
	case UMAD_SM_ATTR_SWITCH_INFO:
		return sw != NO_INDEX && memcpy(data, survey->switches[sw].info, SMP_DATA_SIZE);
	case UMAD_SM_ATTR_PORT_INFO:
		port = port_numbered(fabric, end_port, modifier & ~PORT_INFO_EXTENDED);
		return recall_port_info(survey, port, data);
	case UMAD_SM_ATTR_GUID_INFO:
		return guid_info_block(survey, end_port, modifier, data);
	case UMAD_SM_ATTR_PKEY_TABLE:
		port = port_numbered(fabric, end_port, modifier >> 16);
		return port != NO_INDEX &&
		       pkeys_cached_block(&program->pkeys, port, modifier & 0xffff, data);
	case UMAD_SM_ATTR_MCAST_FT:
		return sw != NO_INDEX && mft_cached_block(&program->mft, sw, modifier, data);
	case UMAD_SM_ATTR_SLVL_TABLE:
		return recall_sl2vl(program, end_port, modifier >> 8, modifier & 0xff, data);
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		port = port_numbered(fabric, end_port, modifier & 0xffff);
		if (port != NO_INDEX && modifier >> 16)
			vlarb_cached_block(survey, port, modifier >> 16, data);
		return port != NO_INDEX;
	default:
		return false;
	}
}
