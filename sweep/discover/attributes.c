#include "sweep/discover/attributes.h"

#include <sys/param.h>

#include "mad/capabilities.h"
#include "mad/encoding.h"
#include "sweep/discover/link_health.h"
#include "sweep/discover/link_speeds.h"

enum { STATE_ACTIVE_DEFER = 5, HIGHEST_CODE = 5 };

uint32_t port_info_modifier(const struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t capabilities = fabric->ports[fabric_end_port_of(fabric, port)].capabilities;

	return fabric->ports[port].number |
	       (capabilities & CAP_EXTENDED_SPEEDS ? PORT_INFO_EXTENDED : 0);
}

static void forget_writes(struct survey *survey, uint32_t index)
{
	struct port_writes *writes = &survey->ports[index].writes;

	writes->settled = writes->keyed = writes->guids_written = writes->arbitrated = false;
	if (fabric_is_end_port(survey->fabric, index))
		writes->keys_known = false;
}

static void take_end_port(struct survey *survey, uint32_t index, const uint8_t *info)
{
	struct port *port = &survey->fabric->ports[index];
	uint32_t capabilities = field_get(info, IB_PORT_CAPMASK_F);

	if ((capabilities ^ port->capabilities) & CAP_IS_SM)
		survey_request(survey, REASON_MANAGERS);
	port->capabilities = capabilities;
	port->capabilities2 = capabilities & CAP_MASK2 ? field_get(info, IB_PORT_CAPMASK2_F) : 0;

	uint32_t lid = field_get(info, IB_PORT_LID_F);

	if (lid != fabric_endpoint_of(survey->fabric, index)->found_lid &&
	    lid != fabric_lid_of(survey->fabric, index)) {
		if (survey->ports[index].writes.admitted)
			survey_request(survey, REASON_ROUTE);
		if (fabric_is_switch_port(survey->fabric, index))
			survey_distrust_tables(survey, fabric_switch_of(survey->fabric, index));
		else
			forget_writes(survey, index); /* It has rebooted, though its link was in
							 Init all along. */
	}
	fabric_edit_endpoint(survey->fabric, index)->found_lid = lid;
}

/* The link has been down, and its host may have rebooted, so all that was written for it is due
 * again. */
static void take_restart(struct survey *survey, uint32_t index)
{
	const struct fabric *fabric = survey->fabric;
	const struct port *port = &fabric->ports[index];
	struct port_writes *writes = &survey->ports[index].writes;

	forget_writes(survey, index);
	link_speeds_note_training(survey, index);
	if (!port->number)
		return;
	writes->failed = writes->failed_before = writes->failures = 0;
	survey_unready(survey, index);
	if (port->state != PORT_ACTIVE || !fabric_is_switch_port(fabric, index))
		return;
	survey_switch_of(survey, index)->may_have_restarted = true;
	if (!fabric_is_trunk(fabric, index))
		return;
	survey_switch_of(survey, port->peer)->may_have_restarted = true;
	if (writes->admitted && !port->sidelined)
		survey_note_break(survey, index);
}

static void take_state(struct survey *survey, uint32_t index, enum port_state state)
{
	struct port *port = &survey->fabric->ports[index];
	struct survey_port *record = &survey->ports[index];

	if (state < PORT_ACTIVE && record->health.was_active &&
	    fabric_is_end_port(survey->fabric, index)) {
		fabric_edit_endpoint(survey->fabric, index)->restarts++;
		record->writes.needs_reregister = true;
		/* The SA must hear of it before the port is Active again. */
		survey_request(survey, REASON_ROUTE);
	}
	if (state < port->state)
		take_restart(survey, index);
	if (state == PORT_ACTIVE)
		record->writes.restarted_link = false;
	if (state == PORT_ACTIVE && !fabric_is_end_port(survey->fabric, index))
		survey_switch_of(survey, index)->live = true;
	record->health.was_active = state == PORT_ACTIVE;
	port->state = state;
}

bool port_info_take(struct survey *survey, uint32_t index, const uint8_t *info)
{
	struct fabric *fabric = survey->fabric;
	struct port *port = &fabric->ports[index];
	uint32_t rate = port_rate_mbps(port);
	/* A base port 0 has no link, and its state means nothing. */
	unsigned state = fabric_is_base_port0(fabric, index) ? PORT_ACTIVE
							     : field_get(info, IB_PORT_STATE_F);

	if (state < PORT_DOWN || state > STATE_ACTIVE_DEFER)
		return false;
	/* A master has been at work, perhaps on ports that were read before ours. */
	if (index == fabric->own_port && !survey->is_master && survey->ports[index].known &&
	    field_get(info, IB_PORT_SMLID_F) !=
		    field_get(survey->ports[index].info, IB_PORT_SMLID_F))
		survey_request(survey, REASON_OVERTAKEN);
	link_speeds_note_enabled(survey, index, info);
	memcpy(survey->ports[index].info, info, SMP_DATA_SIZE);
	survey->ports[index].known = true;
	survey->ports[index].writes.checked = false;
	if (fabric_is_end_port(fabric, index))
		take_end_port(survey, index, info);
	take_state(survey, index, MIN(state, PORT_ACTIVE));
	port->disabled = port->number && field_get(info, IB_PORT_PHYS_STATE_F) == PHYSICAL_DISABLED;
	if (state == PORT_DOWN) {
		link_speeds_note_port_info(survey, index);
		return true;
	}
	port->width = width_from_code(field_get(info, IB_PORT_LINK_WIDTH_ACTIVE_F)) ?: 1;
	port->speed = link_speeds_active(survey, index);
	link_speeds_note_port_info(survey, index);
	if (port_rate_mbps(port) != rate && survey->ports[index].writes.admitted) {
		survey_request(survey, REASON_ROUTE);
	}
	survey->ports[index].health.off_best = link_health_is_off_best(survey, index);
	link_agree(survey, index);
	return true;
}

/* MTU and VL codes both run from 1 to 5. An agent's nonsense counts as the least. */
static unsigned code_of(const struct survey *survey, uint32_t port, enum MAD_FIELDS field)
{
	unsigned code = field_get(survey->ports[port].info, field);

	return code >= 1 && code <= HIGHEST_CODE ? code : 1;
}

static unsigned most_vls_code(const struct survey *survey, uint32_t port)
{
	const struct qos_port *qos = port == NO_INDEX ? NULL : survey_qos_of(survey, port);

	return qos && qos->max_vls ? vls_to_code(qos->max_vls) : HIGHEST_CODE;
}

static unsigned least_of_link(const struct survey *survey, uint32_t port, enum MAD_FIELDS field)
{
	uint32_t peer = survey->fabric->ports[port].peer;
	unsigned code = code_of(survey, port, field);

	if (peer != NO_INDEX && survey->ports[peer].known)
		return MIN(code, code_of(survey, peer, field));
	return code;
}

/* A link in service keeps what it has: changing either value means taking it down. */
static unsigned link_code(const struct survey *survey, uint32_t port, enum MAD_FIELDS capability,
			  enum MAD_FIELDS setting)
{
	const struct port *near = &survey->fabric->ports[port];
	unsigned most = least_of_link(survey, port, capability);

	if (near->peer == NO_INDEX ||
	    (near->state < PORT_ARMED && survey->fabric->ports[near->peer].state < PORT_ARMED))
		return most;
	if (near->state < PORT_ARMED)
		return MIN(most, code_of(survey, near->peer, setting));
	if (survey->fabric->ports[near->peer].state < PORT_ARMED)
		return MIN(most, code_of(survey, port, setting));
	return MIN(most, least_of_link(survey, port, setting));
}

unsigned link_mtu_code(const struct survey *survey, uint32_t port)
{
	return link_code(survey, port, IB_PORT_MTU_CAP_F, IB_PORT_NEIGHBOR_MTU_F);
}

unsigned link_vls_code(const struct survey *survey, uint32_t port)
{
	const struct port *near = &survey->fabric->ports[port];
	unsigned code = link_code(survey, port, IB_PORT_VL_CAP_F, IB_PORT_OPER_VLS_F);

	if (near->peer == NO_INDEX || near->state > PORT_INIT ||
	    survey->fabric->ports[near->peer].state > PORT_INIT)
		return code;
	return MIN(code, MIN(most_vls_code(survey, port), most_vls_code(survey, near->peer)));
}

void link_agree(struct survey *survey, uint32_t index)
{
	struct port *port = &survey->fabric->ports[index];

	if (!survey->ports[index].known)
		return;
	port->mtu = mtu_from_code(link_mtu_code(survey, index));
	port->data_vls = vls_from_code(link_vls_code(survey, index));
	if (port->peer != NO_INDEX) {
		survey->fabric->ports[port->peer].mtu = port->mtu;
		survey->fabric->ports[port->peer].data_vls = port->data_vls;
	}
}

void switch_info_take(struct survey *survey, uint32_t port, const uint8_t *info)
{
	struct fabric_switch *sw =
		&survey->fabric->switches[fabric_switch_of(survey->fabric, port)];
	struct survey_switch *record = survey_switch_of(survey, port);
	uint32_t lft_capacity = MIN(field_get(info, IB_SW_LINEAR_FDB_CAP_F), MAX_UNICAST_LID + 1);

	if (lft_capacity != sw->lft_capacity && record->stage == SWITCH_ADMITTED)
		survey_request(survey, REASON_ROUTE);
	sw->lft_capacity = lft_capacity;
	sw->mft_capacity = MIN(field_get(info, IB_SW_MCAST_FDB_CAP_F), FABRIC_MAX_MLIDS);
	sw->enhanced_port0 = field_get(info, IB_SW_ENHANCED_PORT0_F);
	memcpy(record->info, info, SMP_DATA_SIZE);
	record->known = true;
}

void switch_info_copy(const struct survey *survey, uint32_t port, uint8_t *data)
{
	uint32_t sw = fabric_switch_of(survey->fabric, port);

	memcpy(data, survey->switches[sw].info, SMP_DATA_SIZE);
	/* Writing the 1 that was read would clear the bit, and lose a change. */
	field_set(data, IB_SW_STATE_CHANGE_F, 0);
	/* Agents have reported a top beyond their table, which they would refuse to take back. */
	if (field_get(data, IB_SW_LINEAR_FDB_TOP_F) >= survey->fabric->switches[sw].lft_capacity)
		field_set(data, IB_SW_LINEAR_FDB_TOP_F, 0);
}
