#include "sweep/discover/attributes.h"

#include <limits.h>
#include <sys/param.h>

#include "mad/capabilities.h"
#include "sweep/discover/link_speeds.h"

enum { STATE_ACTIVE_DEFER = 5, SMALLEST_MTU = 256 };

struct smp_modifier port_info_modifier(const struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;
	bool is_extended =
		fabric->ports[fabric_end_port_of(fabric, port)].capabilities & CAP_EXTENDED_SPEEDS;

	return MODIFIER(.port = fabric->ports[port].number, .extended_speeds = is_extended);
}

static void forget_writes(struct survey *survey, uint32_t index)
{
	struct port_writes *writes = &survey->ports[index].writes;

	writes->settled = writes->keyed = writes->guids_written = writes->arbitrated = false;
	if (fabric_is_end_port(survey->fabric, index))
		writes->keys_known = false;
}

static void take_end_port(struct survey *survey, uint32_t index, const struct port_info *info)
{
	struct port *port = &survey->fabric->ports[index];
	uint32_t capabilities = info->capabilities;

	if ((capabilities ^ port->capabilities) & CAP_IS_SM)
		survey_request(survey, REASON_MANAGERS);
	port->capabilities = capabilities;
	port->capabilities2 = capabilities & CAP_MASK2 ? info->capabilities2 : 0;

	uint32_t lid = info->lid;

	if (lid != fabric_endpoint_of(survey->fabric, index)->found_lid &&
	    lid != fabric_lid_of(survey->fabric, index)) {
		if (survey->ports[index].writes.admitted)
			survey_request(survey, REASON_ROUTE);
		if (fabric_is_switch_port(survey->fabric, index))
			survey_distrust_tables(survey, fabric_switch_of(survey->fabric, index));
		/* A host with an unexpected LID has rebooted, even if its link still shows Init. */
		else
			forget_writes(survey, index);
	}
	fabric_edit_endpoint(survey->fabric, index)->found_lid = lid;
}

/* The link has been down, and its host may have rebooted, so the port must be programmed again. */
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
	struct survey_port *entry = &survey->ports[index];

	if (state < PORT_ACTIVE && entry->health.was_active &&
	    fabric_is_end_port(survey->fabric, index)) {
		fabric_edit_endpoint(survey->fabric, index)->restarts++;
		entry->writes.needs_reregister = true;
		/*
		 * The SA must learn of the restart, from a new view, before the port is Active
		 * again.
		 */
		survey_request(survey, REASON_ROUTE);
	}
	if (state < port->state)
		take_restart(survey, index);
	if (state == PORT_ACTIVE)
		entry->writes.restarted_link = false;
	if (state == PORT_ACTIVE && !fabric_is_end_port(survey->fabric, index))
		survey_switch_of(survey, index)->live = true;
	entry->health.was_active = state == PORT_ACTIVE;
	port->state = state;
}

/*
 * The MTU and VLs of a link in service change only through a stray Set or another SM. What the two
 * ends have acknowledged then no longer shows that they agree.
 */
static void note_link_settings(struct survey *survey, uint32_t index, const struct port_info *info)
{
	const struct port *port = &survey->fabric->ports[index];

	if (port->state != PORT_ACTIVE || info->state != PORT_ACTIVE || port->peer == NO_INDEX)
		return;

	struct port_info before = survey_port_info(survey, index);
	struct port_writes *far = &survey->ports[port->peer].writes;

	if (info->neighbor_mtu != before.neighbor_mtu ||
	    info->operational_vls != before.operational_vls)
		survey->ports[index].writes.settled = far->settled = far->checked = false;
}

bool port_info_take(struct survey *survey, uint32_t index, const struct port_info *info)
{
	struct fabric *fabric = survey->fabric;
	struct port *port = &fabric->ports[index];
	uint32_t rate = port_info_rate_mbps(port);
	/* A base port 0 has no link, and its PortState means nothing. */
	unsigned state = fabric_is_base_port0(fabric, index) ? PORT_ACTIVE : info->state;

	if (state < PORT_DOWN || state > STATE_ACTIVE_DEFER)
		return false;
	/*
	 * A new MasterSMLID shows that a master has written, perhaps to ports that we have already
	 * read.
	 */
	if (index == fabric->own_port && !survey->is_master && survey->ports[index].known &&
	    info->sm_lid != survey_port_info(survey, index).sm_lid)
		survey_request(survey, REASON_OTHER_MASTER);
	link_speeds_note_enabled(survey, index, info);
	note_link_settings(survey, index, info);
	memcpy(survey_port_info_as_read(survey, index), info->as_read,
	       survey->codec->port_info_size);
	survey->ports[index].known = true;
	survey->ports[index].writes.checked = false;
	if (fabric_is_end_port(fabric, index))
		take_end_port(survey, index, info);
	take_state(survey, index, MIN(state, PORT_ACTIVE));
	port->disabled = port->number && info->physical_state == PHYSICAL_DISABLED;
	if (state == PORT_DOWN) {
		link_speeds_note_port_info(survey, index);
		return true;
	}
	port->width = info->width ?: 1;
	port->speed = link_speeds_active(survey, index, info);
	link_speeds_note_port_info(survey, index);
	if (port_info_rate_mbps(port) != rate && survey->ports[index].writes.admitted) {
		survey_request(survey, REASON_ROUTE);
	}
	survey->ports[index].health.rate_is_stale = true;
	link_agree(survey, index);
	return true;
}

/* A faulty agent's unknown code, which decodes as 0, counts as the smallest value. */
static struct link_settings least_of(struct link_settings link, unsigned mtu, unsigned data_vls)
{
	return (struct link_settings){ MIN(link.mtu, MAX(mtu, SMALLEST_MTU)),
				       MIN(link.data_vls, MAX(data_vls, 1)) };
}

static unsigned most_vls(const struct survey *survey, uint32_t port)
{
	const struct qos_port *qos = survey_qos_of(survey, port);

	return qos && qos->max_vls ? survey->codec->fit_vls(qos->max_vls) : UINT_MAX;
}

struct link_settings link_settings_of(const struct survey *survey, uint32_t port)
{
	const struct port *ports = survey->fabric->ports;
	uint32_t peer = ports[port].peer;
	struct port_info near = survey_port_info(survey, port);
	struct link_settings link = least_of((struct link_settings){ UINT_MAX, UINT_MAX },
					     near.mtu_capacity, near.vl_capacity);

	if (peer == NO_INDEX)
		return link;

	struct port_info far = survey_port_info(survey, peer);
	bool is_near_up = ports[port].state >= PORT_ARMED,
	     is_far_up = ports[peer].state >= PORT_ARMED;

	if (survey->ports[peer].known)
		link = least_of(link, far.mtu_capacity, far.vl_capacity);
	if (is_near_up)
		link = least_of(link, near.neighbor_mtu, near.operational_vls);
	if (is_far_up && (!is_near_up || survey->ports[peer].known))
		link = least_of(link, far.neighbor_mtu, far.operational_vls);
	if (!is_near_up && !is_far_up)
		link.data_vls =
			MIN(link.data_vls, MIN(most_vls(survey, port), most_vls(survey, peer)));
	return link;
}

void link_agree(struct survey *survey, uint32_t index)
{
	struct port *port = &survey->fabric->ports[index];

	if (!survey->ports[index].known)
		return;

	struct link_settings link = link_settings_of(survey, index);

	port->mtu = link.mtu;
	port->data_vls = link.data_vls;
	if (port->peer != NO_INDEX) {
		survey->fabric->ports[port->peer].mtu = port->mtu;
		survey->fabric->ports[port->peer].data_vls = port->data_vls;
	}
}

void switch_info_take(struct survey *survey, uint32_t port, const struct switch_info *info)
{
	struct fabric_switch *sw =
		&survey->fabric->switches[fabric_switch_of(survey->fabric, port)];
	struct survey_switch *entry = survey_switch_of(survey, port);
	uint32_t lft_capacity = MIN(info->lft_capacity, MAX_UNICAST_LID + 1);

	if (lft_capacity != sw->lft_capacity && entry->stage == SWITCH_ADMITTED)
		survey_request(survey, REASON_ROUTE);
	sw->lft_capacity = lft_capacity;
	sw->mft_capacity = MIN(info->mft_capacity, FABRIC_MAX_MLIDS);
	sw->enhanced_port0 = info->enhanced_port0;
	entry->info = *info;
	entry->known = true;
}

void switch_info_copy(const struct survey *survey, uint32_t port, struct switch_info *info)
{
	uint32_t sw = fabric_switch_of(survey->fabric, port);

	*info = survey->switches[sw].info;
	/* PortStateChange is cleared by writing 1, so copying the bit would lose a change. */
	info->port_state_change = false;
	/*
	 * Agents have reported a LinearFDBTop beyond their LFT (OpenSM, osm_sw_info_rcv.c), and
	 * would refuse that value in a Set.
	 */
	if (info->lft_top >= survey->fabric->switches[sw].lft_capacity)
		info->lft_top = 0;
}
