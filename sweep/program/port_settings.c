#include "sweep/program/port_settings.h"

#include "mad/capabilities.h"
#include "sweep/discover/attributes.h"
#include "sweep/discover/link_speeds.h"
#include "util/alloc.h"
#include "util/rng.h"

enum { VL_STALL_COUNT = 7, ERROR_THRESHOLD = 8 };

static void put_address(const struct survey *survey, uint32_t port, uint8_t *info)
{
	const struct fabric *fabric = survey->fabric;

	field_set64(info, IB_PORT_GID_PREFIX_F, survey->config->subnet_prefix);
	field_set(info, IB_PORT_LID_F, fabric_lid_of(fabric, port));
	field_set(info, IB_PORT_SMLID_F, fabric_lid_of(fabric, fabric->own_port));
	if (!fabric_is_base_port0(fabric, port))
		field_set(info, IB_PORT_LMC_F, fabric_endpoint_of(fabric, port)->lmc);
}

/* A port that faced a host before must not go on filtering for it between switches. */
static void put_enforcement(const struct survey *survey, uint32_t port, bool is_trunk,
			    uint8_t *info)
{
	const uint8_t *abilities = survey_switch_of(survey, port)->info;
	bool on = !is_trunk && survey_key_capacity(survey, port);

	if (is_trunk ? !survey->enforcing && survey->fabric->ports[port].state == PORT_ACTIVE
		     : !survey->enforcing || !survey->ports[port].writes.keyed)
		return;
	field_set(info, IB_PORT_PART_EN_INB_F,
		  on && field_get(abilities, IB_SW_PARTITION_ENF_INB_F));
	field_set(info, IB_PORT_PART_EN_OUTB_F,
		  on && field_get(abilities, IB_SW_PARTITION_ENF_OUTB_F));
}

/* The fields that an agent need not echo. */
static void put_settings(const struct survey *survey, uint32_t port, uint8_t *info)
{
	const struct fabric *fabric = survey->fabric;
	const struct config *config = survey->config;

	if (fabric_is_end_port(fabric, port)) {
		uint64_t key = survey->m_keys.current;

		field_set64(info, IB_PORT_MKEY_F, key);
		field_set(info, IB_PORT_MKEY_LEASE_F, key ? config->m_key_lease_s : 0);
		field_set(info, IB_PORT_MKEY_PROT_BITS_F, key ? config->m_key_protection : 0);
		field_set(info, IB_PORT_SMSL_F, 0);
		field_set(info, IB_PORT_SUBN_TIMEOUT_F, config->subnet_timeout);
	}
	if (survey_qos_of(survey, port) && !fabric_is_base_port0(fabric, port))
		field_set(info, IB_PORT_VL_HIGH_LIMIT_F, survey_qos_of(survey, port)->high_limit);
	if (!fabric->ports[port].number)
		return;
	link_speeds_put(survey, port, info);
	if (fabric_node_of(fabric, port)->type == NODE_ADAPTER)
		return;

	bool is_trunk = fabric_is_trunk(fabric, port);

	if (fabric_is_switch_port(fabric, port))
		put_enforcement(survey, port, is_trunk, info);

	field_set(info, IB_PORT_HOQ_LIFE_F,
		  is_trunk ? config->head_of_queue_lifetime : config->leaf_head_of_queue_lifetime);
}

/* These go with every Set, but are not worth one of their own. */
static void put_thresholds(const struct survey *survey, uint32_t port, uint8_t *info)
{
	if (!survey->fabric->ports[port].number)
		return;
	field_set(info, IB_PORT_LOCAL_PHYS_ERR_F, ERROR_THRESHOLD);
	field_set(info, IB_PORT_OVERRUN_ERR_F, ERROR_THRESHOLD);
	if (fabric_node_of(survey->fabric, port)->type != NODE_ADAPTER)
		field_set(info, IB_PORT_VL_STALL_COUNT_F, VL_STALL_COUNT);
}

/* On a link in service these differ from what it has only if its ends disagree. */
static void put_link(const struct survey *survey, uint32_t port, uint8_t *info)
{
	bool is_port0 = !survey->fabric->ports[port].number;

	if (fabric_is_base_port0(survey->fabric, port))
		return;
	field_set(info, IB_PORT_NEIGHBOR_MTU_F, link_mtu_code(survey, port));
	if (!is_port0)
		field_set(info, IB_PORT_OPER_VLS_F, link_vls_code(survey, port));
}

static bool differs(const struct survey *survey, uint32_t port,
		    void (*put)(const struct survey *, uint32_t, uint8_t *))
{
	uint8_t info[SMP_DATA_SIZE];

	memcpy(info, survey->ports[port].info, sizeof(info));
	put(survey, port, info);
	return memcmp(info, survey->ports[port].info, sizeof(info)) != 0;
}

static bool owes_reregister(const struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;
	const struct survey_port *record = &survey->ports[port];

	return fabric->ports[port].capabilities & CAP_CLIENT_REREGISTER &&
	       (record->writes.needs_reregister || field_get(record->info, IB_PORT_SMLID_F) !=
							   fabric_lid_of(fabric, fabric->own_port));
}

bool port_settings_need_set(const struct survey *survey, uint32_t port)
{
	const struct survey_port *record = &survey->ports[port];

	if (record->writes.checked)
		return false;
	if (fabric_is_end_port(survey->fabric, port) &&
	    (differs(survey, port, put_address) || owes_reregister(survey, port)))
		return true;
	return !record->writes.settled &&
	       (differs(survey, port, put_settings) || differs(survey, port, put_link));
}

bool port_settings_change_link(const struct survey *survey, uint32_t port)
{
	return differs(survey, port, put_link);
}

/* A Set writes every field, so it starts from a copy, less what an agent would act on or refuse. */
void port_settings_fill(const struct smp_request *request, enum port_state state, uint8_t *info)
{
	const struct survey *survey = request->owner;
	uint32_t port = request->subject;

	memcpy(info, survey->ports[port].info, SMP_DATA_SIZE);
	field_set(info, IB_PORT_STATE_F, state);
	field_set(info, IB_PORT_PHYS_STATE_F, 0);
	field_set(info, IB_PORT_LINK_DOWN_DEF_F, PHYSICAL_POLLING);
	field_set(info, IB_PORT_LINK_WIDTH_ENABLED_F, 0);
	field_set(info, IB_PORT_LINK_SPEED_ENABLED_F, 0);
	field_set(info, IB_PORT_LINK_SPEED_EXT_ENABLED_F, 0);
	field_set(info, IB_PORT_CLIENT_REREG_F, owes_reregister(survey, port));
	if (fabric_is_end_port(survey->fabric, port))
		put_address(survey, port, info);
	put_settings(survey, port, info);
	put_thresholds(survey, port, info);
	put_link(survey, port, info);
}

uint64_t port_settings_digest(const struct survey *survey)
{
	const struct config *config = survey->config;
	const uint64_t settings[] = { survey->m_keys.current,
				      config->m_key_protection,
				      config->m_key_lease_s,
				      config->subnet_timeout,
				      config->head_of_queue_lifetime,
				      config->leaf_head_of_queue_lifetime,
				      survey->enforcing,
				      config->qos.enabled };
	uint64_t digest = 0;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		digest = rng_mix(digest + settings[i] + 1);
	for (size_t type = 0; config->qos.enabled && type < QOS_PORT_TYPES; type++)
		digest = rng_mix(digest + config->qos.ports[type].high_limit);
	if (config->link_speeds != LINK_MODES_KEEP || config->link_widths != LINK_MODES_KEEP)
		digest = rng_mix(digest + (config->link_speeds << 8 | config->link_widths));
	return digest | 1;
}
