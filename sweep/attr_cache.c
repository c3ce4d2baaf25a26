#include "sweep/attr_cache.h"

#include "sweep/discover/dr_paths.h"
#include "sweep/program/guid_info.h"
#include "sweep/program/vlarb.h"
#include "util/alloc.h"

static const struct sweep *sweep_of(const struct attr_cache *cache)
{
	return CONTAINER_OF(cache, struct sweep, attr_cache);
}

static bool is_known(const struct survey *survey, uint32_t port)
{
	return port != NO_INDEX && survey->ports[port].known &&
	       survey->ports[fabric_end_port_of(survey->fabric, port)].known;
}

static uint64_t sl2vl_table(const struct program *program, uint32_t end_port,
			    struct smp_modifier modifier)
{
	uint32_t sw = fabric_switch_of(program->survey->fabric, end_port);
	union smp_data data = { .sl2vl = 0 };

	if (sw != NO_INDEX)
		return sl2vl_cached(&program->sl2vl, sw, modifier);
	vlarb_cached_block(program->survey, end_port, 0, &data);
	return data.sl2vl;
}

/* Whole attributes, for the SA's records */

static struct node_info node_info_of(const struct survey *survey, uint32_t end_port)
{
	const struct fabric *fabric = survey->fabric;
	const struct node *node = fabric_node_of(fabric, end_port);
	uint32_t via = dr_paths_last_hop(survey, end_port);
	uint32_t arrival = via == NO_INDEX || fabric->ports[via].peer == NO_INDEX
				   ? end_port
				   : fabric->ports[via].peer;

	return (struct node_info){
		.system_guid = node->system_guid,
		.guid = node->guid,
		.port_guid = fabric_guid_of(fabric, end_port),
		.vendor_id = node->vendor_id,
		.revision = node->revision,
		.partition_capacity = node->partition_capacity,
		.device_id = node->device_id,
		.base_version = survey->codec->base_version,
		.class_version = survey->codec->class_version,
		.type = node->type,
		.port_count = node->port_count,
		.local_port = fabric->ports[arrival].number,
	};
}

/* A switch answers for all its ports, and any other agent only for its own. */
static uint32_t port_numbered(const struct fabric *fabric, uint32_t end_port, uint32_t number)
{
	if (fabric_is_switch_port(fabric, end_port))
		return number <= fabric_node_of(fabric, end_port)->port_count ? end_port + number
									      : NO_INDEX;
	return !number || number == fabric->ports[end_port].number ? end_port : NO_INDEX;
}

/* Any attribute but PortInfo. `data` starts zeroed. */
static bool look_up(const struct sweep *sweep, uint32_t end_port, uint16_t attribute,
		    struct smp_modifier modifier, union smp_data *data)
{
	const struct survey *survey = &sweep->survey;
	const struct program *program = &sweep->program;
	uint32_t sw = fabric_switch_of(survey->fabric, end_port);
	uint32_t port = port_numbered(survey->fabric, end_port, modifier.port);

	if (attribute == UMAD_SM_ATTR_SM_INFO)
		return election_cached_sm_info(&sweep->election, end_port, &data->sm_info);
	if (!is_known(survey, end_port) || port == NO_INDEX)
		return false;
	switch (attribute) {
	case UMAD_SM_ATTR_NODE_INFO:
		data->node_info = node_info_of(survey, end_port);
		return true;
	case UMAD_SM_ATTR_SWITCH_INFO:
		if (sw != NO_INDEX)
			data->switch_info = survey->switches[sw].info;
		return sw != NO_INDEX;
	case UMAD_SM_ATTR_GUID_INFO:
		return guid_info_block(survey, end_port, modifier.block, data->guids);
	case UMAD_SM_ATTR_PKEY_TABLE:
		return pkeys_cached_block(&program->pkeys, port, modifier.block, data->pkeys);
	case UMAD_SM_ATTR_MCAST_FT:
		return sw != NO_INDEX && mft_cached_block(&program->mft, sw, modifier, data->mft);
	case UMAD_SM_ATTR_SLVL_TABLE:
		if (port_numbered(survey->fabric, end_port, modifier.in_port) == NO_INDEX)
			return false;
		data->sl2vl = sl2vl_table(program, end_port, modifier);
		return true;
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		if (modifier.block)
			vlarb_cached_block(survey, port, modifier.block, data);
		return true;
	default:
		return false;
	}
}

static bool get(const struct attr_cache *cache, uint32_t end_port, uint16_t attribute,
		uint32_t wire_modifier, uint8_t bytes[64])
{
	const struct survey *survey = &sweep_of(cache)->survey;
	struct smp_modifier modifier = survey->codec->decode_modifier(attribute, wire_modifier);
	union smp_data data;

	if (attribute == UMAD_SM_ATTR_PORT_INFO) {
		uint32_t port = port_numbered(survey->fabric, end_port, modifier.port);

		if (!is_known(survey, port))
			return false;
		survey->codec->show_port_info(survey_port_info_as_read(survey, port), bytes);
		return true;
	}
	memset(&data, 0, sizeof(data));
	if (!look_up(sweep_of(cache), end_port, attribute, modifier, &data))
		return false;
	survey->codec->encode(attribute, &data, bytes);
	return true;
}

/* Decoded values */

static bool get_port_info(const struct attr_cache *cache, uint32_t port, struct cached_port *cached)
{
	const struct survey *survey = &sweep_of(cache)->survey;

	if (!is_known(survey, port))
		return false;

	struct port_info info = survey_port_info(survey, port);

	*cached = (struct cached_port){ info.sm_lid, info.guid_capacity,
					info.physical_state == PHYSICAL_DISABLED };
	return true;
}

static bool get_switch_info(const struct attr_cache *cache, uint32_t port0,
			    struct cached_switch *cached)
{
	const struct survey *survey = &sweep_of(cache)->survey;

	if (!is_known(survey, port0) || !fabric_is_switch_port(survey->fabric, port0))
		return false;

	const struct switch_info *info = &survey_switch_of(survey, port0)->info;

	*cached = (struct cached_switch){ info->lft_top, info->enforcement_capacity };
	return true;
}

static bool get_pkeys(const struct attr_cache *cache, uint32_t end_port, struct cached_pkeys *table)
{
	const struct sweep *sweep = sweep_of(cache);

	return is_known(&sweep->survey, end_port) &&
	       pkeys_cached(&sweep->program.pkeys, end_port, table);
}

static bool get_vl(const struct attr_cache *cache, uint32_t in, uint32_t out, unsigned sl,
		   unsigned *vl)
{
	const struct sweep *sweep = sweep_of(cache);
	const struct fabric *fabric = sweep->survey.fabric;
	uint32_t end_port = fabric_end_port_of(fabric, out);
	struct smp_modifier modifier = ZERO_MODIFIER;

	if (!is_known(&sweep->survey, end_port))
		return false;
	if (fabric_is_switch_port(fabric, out))
		modifier = MODIFIER(.port = fabric->ports[out].number,
				    .in_port = fabric->ports[in].number);
	*vl = sl2vl_table(&sweep->program, end_port, modifier) >> (60 - 4 * sl) & 0xf;
	return true;
}

static bool get_mft_ports(const struct attr_cache *cache, uint32_t sw, uint32_t mlid_index,
			  uint64_t ports[CACHED_PORT_WORDS])
{
	const struct sweep *sweep = sweep_of(cache);

	mft_cached_ports(&sweep->program.mft, sw, mlid_index, ports);
	return is_known(&sweep->survey, survey_port0(&sweep->survey, sw));
}

static bool has_sm(const struct attr_cache *cache, uint32_t end_port)
{
	struct sm_info info;

	return election_cached_sm_info(&sweep_of(cache)->election, end_port, &info);
}

void attr_cache_attach(struct sweep *sweep)
{
	sweep->attr_cache = (struct attr_cache){ get,	 get_port_info, get_switch_info, get_pkeys,
						 get_vl, get_mft_ports, has_sm };
}
