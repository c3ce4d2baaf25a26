#include "sweep/program/port_settings.h"

#include "config/options.h"
#include "mad/capabilities.h"
#include "sweep/discover/attributes.h"
#include "sweep/discover/link_speeds.h"
#include "util/rng.h"

enum { VL_STALL_COUNT = 7, ERROR_THRESHOLD = 8 };

static void put_address(const struct survey *survey, uint32_t port, struct port_info *info)
{
	const struct fabric *fabric = survey->fabric;

	info->subnet_prefix = survey->config->subnet_prefix;
	info->lid = fabric_lid_of(fabric, port);
	info->sm_lid = fabric_lid_of(fabric, fabric->own_port);
	if (!fabric_is_base_port0(fabric, port))
		info->lmc = fabric_endpoint_of(fabric, port)->lmc;
}

/* Only ports that face a host enforce P_Keys. One that now faces a switch must stop filtering. */
static void put_enforcement(const struct survey *survey, uint32_t port, bool is_trunk,
			    struct port_info *info)
{
	const struct switch_info *switch_info = &survey_switch_of(survey, port)->info;
	bool on = !is_trunk && survey_key_capacity(survey, port);

	if (is_trunk ? !survey->enforcing && survey->fabric->ports[port].state == PORT_ACTIVE
		     : !survey->enforcing || !survey->ports[port].writes.keyed)
		return;
	info->enforce_inbound = on && switch_info->can_enforce_inbound;
	info->enforce_outbound = on && switch_info->can_enforce_outbound;
}

/* The fields that an agent need not echo, so that an acknowledged Set has to count as proof. */
static void put_settings(const struct survey *survey, uint32_t port, struct port_info *info)
{
	const struct fabric *fabric = survey->fabric;
	const struct config *config = survey->config;

	if (fabric_is_end_port(fabric, port)) {
		uint64_t key = survey->m_keys.current;

		info->m_key = key;
		info->m_key_lease_s = key ? config->m_key_lease_s : 0;
		info->m_key_protection = key ? config->m_key_protection : 0;
		info->sm_sl = 0;
		info->subnet_timeout = config->subnet_timeout;
	}
	if (survey_qos_of(survey, port) && !fabric_is_base_port0(fabric, port))
		info->vl_high_limit = survey_qos_of(survey, port)->high_limit;
	if (!fabric->ports[port].number)
		return;
	link_speeds_put(survey, port, info);
	if (fabric_node_of(fabric, port)->type == NODE_ADAPTER)
		return;

	bool is_trunk = fabric_is_trunk(fabric, port);

	if (fabric_is_switch_port(fabric, port))
		put_enforcement(survey, port, is_trunk, info);

	info->head_of_queue_lifetime =
		is_trunk ? config->head_of_queue_lifetime : config->leaf_head_of_queue_lifetime;
}

/* The thresholds go with every Set, but a difference in them alone causes no Set. */
static void put_thresholds(const struct survey *survey, uint32_t port, struct port_info *info)
{
	if (!survey->fabric->ports[port].number)
		return;
	info->phy_error_threshold = ERROR_THRESHOLD;
	info->overrun_threshold = ERROR_THRESHOLD;
	if (fabric_node_of(survey->fabric, port)->type != NODE_ADAPTER)
		info->vl_stall_count = VL_STALL_COUNT;
}

/*
 * Fills in the link's MTU and VLs. On a link in service, that changes them only if its two ends
 * disagree.
 */
static void put_link(const struct survey *survey, uint32_t port, struct port_info *info)
{
	if (fabric_is_base_port0(survey->fabric, port))
		return;

	struct link_settings link = link_settings_of(survey, port);

	info->neighbor_mtu = link.mtu;
	if (survey->fabric->ports[port].number)
		info->operational_vls = link.data_vls;
}

/* Whether `put` would change a PortInfo that was read. The thresholds are not worth comparing. */
static bool differs(const struct survey *survey, uint32_t port, const struct port_info *read,
		    void (*put)(const struct survey *, uint32_t, struct port_info *))
{
	struct port_info info = *read;

	put(survey, port, &info);
	return info.m_key != read->m_key || info.m_key_lease_s != read->m_key_lease_s ||
	       info.m_key_protection != read->m_key_protection ||
	       info.subnet_prefix != read->subnet_prefix || info.lid != read->lid ||
	       info.lmc != read->lmc || info.sm_lid != read->sm_lid || info.sm_sl != read->sm_sl ||
	       info.subnet_timeout != read->subnet_timeout ||
	       info.neighbor_mtu != read->neighbor_mtu ||
	       info.operational_vls != read->operational_vls ||
	       info.vl_high_limit != read->vl_high_limit ||
	       info.head_of_queue_lifetime != read->head_of_queue_lifetime ||
	       info.enforce_inbound != read->enforce_inbound ||
	       info.enforce_outbound != read->enforce_outbound || info.new_widths ||
	       info.toggled_speeds;
}

static bool owes_reregister(const struct survey *survey, uint32_t port,
			    const struct port_info *read)
{
	const struct fabric *fabric = survey->fabric;
	const struct survey_port *entry = &survey->ports[port];

	return fabric->ports[port].capabilities & CAP_CLIENT_REREGISTER &&
	       (entry->writes.needs_reregister ||
		read->sm_lid != fabric_lid_of(fabric, fabric->own_port));
}

bool port_settings_need_set(const struct survey *survey, uint32_t port)
{
	const struct survey_port *entry = &survey->ports[port];

	if (entry->writes.checked)
		return false;

	struct port_info read = survey_port_info(survey, port);

	if (fabric_is_end_port(survey->fabric, port) &&
	    (differs(survey, port, &read, put_address) || owes_reregister(survey, port, &read)))
		return true;
	return !entry->writes.settled && (differs(survey, port, &read, put_settings) ||
					  differs(survey, port, &read, put_link));
}

bool port_settings_change_link(const struct survey *survey, uint32_t port)
{
	struct port_info read = survey_port_info(survey, port);

	return differs(survey, port, &read, put_link);
}

/* A Set writes every writable field, so it starts from what was read. */
void port_settings_fill(const struct smp_request *request, enum port_state state,
			struct port_info *info)
{
	const struct survey *survey = request->owner;
	uint32_t port = request->subject;

	*info = survey_port_info(survey, port);
	port_info_clear_commands(info);
	info->state = state;
	info->link_down_default = PHYSICAL_POLLING;
	info->client_reregister = owes_reregister(survey, port, info);
	if (fabric_is_end_port(survey->fabric, port))
		put_address(survey, port, info);
	put_settings(survey, port, info);
	put_thresholds(survey, port, info);
	put_link(survey, port, info);
}

static uint32_t value_of(const struct config *config, const struct option_spec *option)
{
	return *(const uint32_t *)((const char *)config + option->offset);
}

bool port_settings_equal(const struct config *a, const struct config *b)
{
	OPTIONS_FOREACH (option)
		if (option->reaches_ports && value_of(a, option) != value_of(b, option))
			return false;
	return true;
}

uint64_t port_settings_digest(const struct survey *survey)
{
	const struct config *config = survey->config;
	uint64_t digest = rng_mix(survey->m_keys.current);

	digest = rng_mix(digest + (survey->enforcing << 1 | config->qos.enabled));
	OPTIONS_FOREACH (option)
		if (option->reaches_ports)
			digest = rng_mix(digest + value_of(config, option));
	for (size_t type = 0; config->qos.enabled && type < QOS_PORT_TYPES; type++)
		digest = rng_mix(digest + config->qos.ports[type].high_limit);
	return digest | 1;
}
