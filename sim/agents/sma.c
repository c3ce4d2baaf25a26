#include "sim/agents/sma.h"

#include <sys/param.h>

#include "mad/capabilities.h"
#include "mad/nvidia.h"
#include "mad/smp.h"
#include "sim/agents/m_key.h"
#include "sim/agents/port_info.h"
#include "sim/agents/sma_nvidia.h"
#include "sim/agents/sma_tables.h"
#include "sim/agents/traps.h"
#include "sim/tables.h"
#include "util/alloc.h"

enum { HIDDEN_M_KEY = 1, LED_ON = 0x80, REVISION = 0xa0 };

/* Byte offsets and bits in SwitchInfo (IBA 14.2.5.4). */
enum {
	SI_LFT_CAP = 0,
	SI_RANDOM_CAP = 2,
	SI_MFT_CAP = 4,
	SI_LFT_TOP = 6,
	SI_DEFAULT_PORTS = 8,
	SI_LIFE = 11
};
enum { SI_ENFORCEMENT_CAP = 14, SI_FLAGS = 16, SI_MFT_TOP = 18 };
enum { SI_STATE_CHANGE = 0x4, SI_OPTIMIZED_SL2VL = 0x1, SI_ENFORCES = 0xc0, SI_ENHANCED = 0x8 };

static const struct node *node_of(const struct sim_request *request)
{
	return fabric_node_of(request->sim->fabric, request->port);
}

static void serve_notice(struct sim_request *request)
{
	if (request->is_set)
		sim_traps_drop(request->sim, request->port, get16(request->data + 8) & 0x7fff);
	sim_traps_show(request->sim, request->port, request->data);
}

static void serve_description(struct sim_request *request)
{
	memcpy(request->data, node_of(request)->description, NODE_DESCRIPTION_SIZE);
}

static void serve_node_info(struct sim_request *request)
{
	const struct port *ports = request->sim->fabric->ports;
	const struct node *node = node_of(request);
	uint8_t *info = memset(request->data, 0, SMP_DATA_SIZE);

	info[0] = info[1] = 1; /* Base and class version. */
	info[2] = node->type;
	info[3] = node->port_count;
	put64(info + 4, node->system_guid);
	put64(info + 12, node->guid);
	put64(info + 20, fabric_guid_of(request->sim->fabric, request->port));
	put16(info + 28, sim_model_of(request->sim, request->port)->pkey_capacity);
	put16(info + 30, node->device_id);
	put32(info + 32, REVISION);
	put32(info + 36, node->vendor_id);
	info[36] = ports[request->arrival].number;
}

static void set_switch_info(struct sim_request *request, uint32_t sw)
{
	const struct fabric_switch *limits = &request->sim->fabric->switches[sw];
	struct sim_switch *state = &request->sim->switches[sw];
	const uint8_t *info = request->data;
	bool has_top =
		sim_model_of(request->sim, request->port)->capabilities & CAP_MULTICAST_FDB_TOP;
	unsigned lft_top = get16(info + SI_LFT_TOP);
	unsigned mft_top = has_top ? get16(info + SI_MFT_TOP) : 0;

	if (lft_top && lft_top >= limits->lft_capacity) {
		sim_refuse_value(request, "LinearFDBTop is beyond LinearFDBCap");
	} else if (mft_top &&
		   (mft_top < FIRST_MLID - 1 ||
		    mft_top >= FIRST_MLID + roundup(limits->mft_capacity, MFT_BLOCK_SIZE))) {
		sim_refuse_value(request, "MulticastFDBTop is outside the multicast table");
	} else {
		state->lft_top = lft_top;
		state->mft_top = mft_top;
		memcpy(state->default_ports, info + SI_DEFAULT_PORTS, sizeof(state->default_ports));
		state->life_time = info[SI_LIFE] >> 3;
		if (info[SI_LIFE] & SI_STATE_CHANGE)
			state->port_state_change = false;
	}
}

static void serve_switch_info(struct sim_request *request)
{
	uint32_t sw = node_of(request)->switch_index;
	const struct fabric_switch *limits = &request->sim->fabric->switches[sw];
	const struct sim_switch *state = &request->sim->switches[sw];
	const struct sim_model *model = sim_model_of(request->sim, request->port);

	if (request->is_set)
		set_switch_info(request, sw);

	uint8_t *info = memset(request->data, 0, SMP_DATA_SIZE);

	put16(info + SI_LFT_CAP, limits->lft_capacity);
	put16(info + SI_RANDOM_CAP, limits->lft_capacity ? 0 : SIM_RANDOM_ENTRIES);
	put16(info + SI_MFT_CAP, limits->mft_capacity);
	put16(info + SI_LFT_TOP, state->lft_top);
	memcpy(info + SI_DEFAULT_PORTS, state->default_ports, sizeof(state->default_ports));
	info[SI_LIFE] = state->life_time << 3 | (state->port_state_change ? SI_STATE_CHANGE : 0) |
			(model->optimized_sl2vl ? SI_OPTIMIZED_SL2VL : 0);
	put16(info + SI_ENFORCEMENT_CAP, model->enforcement_capacity);
	info[SI_FLAGS] = (model->enforcement_capacity ? SI_ENFORCES : 0) |
			 (limits->enhanced_port0 ? SI_ENHANCED : 0);
	put16(info + SI_MFT_TOP, state->mft_top);
}

/* The port that a modifier names, or NO_INDEX. On an adapter, 0 means the port of arrival. */
static uint32_t numbered_port(const struct sim_request *request, uint32_t number)
{
	const struct node *node = node_of(request);

	if (number > node->port_count)
		return NO_INDEX;
	return number ? node->first_port + number : request->port;
}

static uint32_t port_info_subject(const struct sim_request *request)
{
	bool knows_bit =
		sim_model_of(request->sim, request->port)->capabilities & CAP_EXTENDED_SPEEDS;

	return numbered_port(request, request->modifier & ~(knows_bit ? PORT_INFO_EXTENDED : 0));
}

/*
 * An adapter's port can be set only by an SMP that arrives on that port. A Set for another port
 * acts as a Get (Linux, subn_set_portinfo() in hw/qib/qib_mad.c).
 */
static bool sets_port(const struct sim_request *request, uint32_t port)
{
	return request->is_set && fabric_end_port_of(request->sim->fabric, port) == request->port;
}

static void serve_port_info(struct sim_request *request)
{
	struct sim *sim = request->sim;
	uint32_t port = port_info_subject(request);
	uint8_t *info = request->data;

	if (port == NO_INDEX) {
		sim_refuse_value(request, request->modifier & PORT_INFO_EXTENDED
						  ? "no such port, or no extended speeds for bit 31"
						  : "no such port");
		return;
	}

	bool reregisters = sets_port(request, port) && sim_port_info_set(request, port);

	sim_port_info(sim, port, info);
	info[PI_LOCAL_PORT] = sim->fabric->ports[request->arrival].number;
	/* The response echoes ClientReregister (IBA o14-12.2.1). */
	if (reregisters)
		info[PI_REREGISTER_TIMEOUT] |= PI_REREGISTER;
	if (request->restart != NO_INDEX) {
		unsigned down_default = sim->ports[port].set.down_default;

		info[PI_SPEEDS_SUPPORTED_STATE] =
			(info[PI_SPEEDS_SUPPORTED_STATE] & 0xf0) | PORT_DOWN;
		info[PI_PHYSICAL_DOWN_DEFAULT] =
			(request->restart_as ?: down_default) << 4 | down_default;
	}
	/* At protection level 1, a Get with the wrong M_Key succeeds but reads the key as 0. */
	if (!request->is_set && sim_m_key_protection(sim, port) == HIDDEN_M_KEY &&
	    get64(info + PI_M_KEY) != get64(request->packet->mad + SMP_M_KEY))
		put64(info + PI_M_KEY, 0);
}

static void serve_mellanox_port_info(struct sim_request *request)
{
	uint32_t index = numbered_port(request, request->modifier);
	uint8_t *info = request->data;

	if (index == NO_INDEX) {
		sim_refuse_value(request, "no such port");
		return;
	}

	const struct port *port = &request->sim->fabric->ports[index];
	struct sim_settings *set = &request->sim->ports[index].set;

	if (sets_port(request, index) && info[MLNX_CHANGE] & 1)
		set->fdr10_enabled = info[MLNX_ENABLED] & MLNX_FDR10;
	memset(info, 0, SMP_DATA_SIZE);
	info[MLNX_SUPPORTED] = MLNX_FDR10;
	info[MLNX_ENABLED] = set->fdr10_enabled;
	info[MLNX_ACTIVE] = port->state != PORT_DOWN && port->speed == SPEED_FDR10;
}

/* Reports that there is no diagnostic data: NextIndex is 0. */
static void serve_vendor_diag(struct sim_request *request)
{
	memset(request->data, 0, SMP_DATA_SIZE);
}

static void serve_led(struct sim_request *request)
{
	struct sim_node *node = sim_node_of(request->sim, request->port);

	if (request->is_set)
		node->led = request->data[0] & LED_ON;
	memset(request->data, 0, SMP_DATA_SIZE);
	request->data[0] = node->led ? LED_ON : 0;
}

enum { READ_ONLY = 1, NO_MODIFIER = 2, SWITCH_ONLY = 4, MELLANOX_ONLY = 8, ADAPTER_ONLY = 16 };
enum { NVIDIA_READ_ONLY = MELLANOX_ONLY | READ_ONLY };

static const struct attribute {
	uint16_t id;
	unsigned flags;
	void (*serve)(struct sim_request *request);
} attributes[] = {
	{ UMAD_SM_ATTR_LINEAR_FT, SWITCH_ONLY, sim_serve_lft },
	{ UMAD_SM_ATTR_RANDOM_FT, SWITCH_ONLY, sim_serve_random_table },
	{ UMAD_SM_ATTR_PORT_INFO, 0, serve_port_info },
	{ UMAD_SM_ATTR_NODE_INFO, READ_ONLY | NO_MODIFIER, serve_node_info },
	{ UMAD_SM_ATTR_NODE_DESC, READ_ONLY | NO_MODIFIER, serve_description },
	{ UMAD_SM_ATTR_SWITCH_INFO, SWITCH_ONLY | NO_MODIFIER, serve_switch_info },
	{ UMAD_SM_ATTR_MCAST_FT, SWITCH_ONLY, sim_serve_mft },
	{ UMAD_SM_ATTR_PKEY_TABLE, 0, sim_serve_pkeys },
	{ UMAD_SM_ATTR_SLVL_TABLE, 0, sim_serve_sl2vl },
	{ UMAD_SM_ATTR_VL_ARB_TABLE, 0, sim_serve_arbitration },
	{ UMAD_SM_ATTR_GUID_INFO, 0, sim_serve_guids },
	{ UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, MELLANOX_ONLY, serve_mellanox_port_info },
	{ NVIDIA_GENERAL_INFO, NVIDIA_READ_ONLY, sim_serve_general_info },
	{ NVIDIA_AR_INFO, NVIDIA_READ_ONLY | SWITCH_ONLY | NO_MODIFIER, sim_serve_ar_info },
	{ NVIDIA_PRIVATE_LFT_INFO, NVIDIA_READ_ONLY | SWITCH_ONLY | NO_MODIFIER,
	  sim_serve_private_lft_info },
	{ NVIDIA_VIRTUALIZATION_INFO, NVIDIA_READ_ONLY | ADAPTER_ONLY | NO_MODIFIER,
	  sim_serve_virtualization_info },
	{ NVIDIA_VPORT_STATE, NVIDIA_READ_ONLY | ADAPTER_ONLY, sim_serve_vport_states },
	{ UMAD_SM_ATTR_VENDOR_DIAG, READ_ONLY | NO_MODIFIER, serve_vendor_diag },
	{ UMAD_SM_ATTR_LED_INFO, NO_MODIFIER, serve_led },
	{ UMAD_ATTR_NOTICE, NO_MODIFIER, serve_notice },
};

static const struct attribute *find_attribute(uint16_t id)
{
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		if (attributes[i].id == id)
			return &attributes[i];
	return NULL;
}

static bool has_attribute(const struct sim_request *request, const struct attribute *attribute)
{
	return attribute &&
	       (!(attribute->flags & SWITCH_ONLY) || node_of(request)->type == NODE_SWITCH) &&
	       (!(attribute->flags & ADAPTER_ONLY) || node_of(request)->type == NODE_ADAPTER) &&
	       (!(attribute->flags & MELLANOX_ONLY) ||
		sim_model_of(request->sim, request->port)->mellanox_port_info);
}

/* SMInfo is the only attribute that Linux's qib, mlx4 and mlx5 drivers pass up to an SM. */
static bool is_for_manager(const struct sim_request *request)
{
	return request->attribute == UMAD_SM_ATTR_SM_INFO &&
	       request->sim->fabric->ports[request->port].capabilities & CAP_IS_SM;
}

/*
 * Each port of an adapter has its own M_Key, so a request for another port's PortInfo must match
 * the keys of both ports (Linux, subn_get_portinfo() in hw/qib/qib_mad.c).
 *
 * SMInfo reaches a running SM without any check, because Linux's hw/mlx4/mad.c and hw/mlx5/mad.c
 * never show that attribute to the firmware. The SM must check the M_Key itself.
 */
bool sim_sma_passes_m_key(struct sim_request *request)
{
	uint32_t subject = request->attribute == UMAD_SM_ATTR_PORT_INFO ? port_info_subject(request)
									: NO_INDEX;

	if (is_for_manager(request))
		return true;
	if (!sim_m_key_admits(request->sim, request->port, request->packet))
		return false;
	return subject == NO_INDEX ||
	       fabric_end_port_of(request->sim->fabric, subject) == request->port ||
	       sim_m_key_admits(request->sim, subject, request->packet);
}

static bool names_modifier(const struct sim_request *request, uint32_t modifier)
{
	uint32_t ignored = 0;

	if (request->attribute == UMAD_SM_ATTR_PORT_INFO)
		ignored = PORT_INFO_EXTENDED;
	else if (request->attribute == UMAD_SM_ATTR_SLVL_TABLE)
		ignored = (request->modifier & SL2VL_ALL_OUTPUTS ? SL2VL_ALL_OUTPUTS | 0xff : 0) |
			  (request->modifier & SL2VL_ALL_INPUTS ? SL2VL_ALL_INPUTS | 0xff00 : 0);
	return !((request->modifier ^ modifier) & ~ignored);
}

static bool is_refused(const struct sim_request *request, const struct sim_refusal *refusal)
{
	return refusal->status && refusal->attribute == request->attribute &&
	       (request->is_set || !refusal->sets_only) &&
	       (!refusal->one_modifier || names_modifier(request, refusal->modifier));
}

static enum sim_verdict serve_attribute(struct sim_request *request)
{
	const struct attribute *attribute = find_attribute(request->attribute);
	const struct sim_refusal *refusal = &sim_node_of(request->sim, request->port)->refusal;

	if (is_refused(request, refusal)) {
		request->status = refusal->status;
		request->sim->stats.refusals++;
		return SIM_ANSWER;
	}
	if (is_for_manager(request))
		return SIM_TO_SOFTWARE;
	if (!has_attribute(request, attribute)) {
		/* Not the sender's fault: the SM may have stopped since it was seen. */
		if (request->attribute == UMAD_SM_ATTR_SM_INFO && request->is_set)
			sim_refuse_at(request, request->port, SIM_REJECTED_STATE,
				      "no manager is here");
		else
			sim_refuse(request, 0, "the node has no such attribute");
		request->status = UMAD_STATUS_ATTR_NOT_SUPPORTED;
	} else if (request->is_set && attribute->flags & READ_ONLY) {
		sim_refuse(request, UMAD_STATUS_ATTR_NOT_SUPPORTED, "the attribute is read-only");
	} else if (request->modifier && attribute->flags & NO_MODIFIER) {
		sim_refuse_value(request, "the modifier must be 0");
	} else {
		attribute->serve(request);
		request->applied |= request->is_set && !request->status;
	}
	return SIM_ANSWER;
}

enum sim_verdict sim_sma_serve(struct sim_request *request)
{
	struct sim *sim = request->sim;
	const uint8_t *mad = request->packet->mad;
	unsigned method = mad[MAD_METHOD];
	bool get_or_set = method == UMAD_METHOD_GET || request->is_set;
	uint64_t *counts = request->is_set ? sim->stats.sets : sim->stats.gets;

	/* A TrapRepress needs the M_Key, and is never answered (IBA o14-3.a4). */
	if (method == UMAD_METHOD_TRAP_REPRESS) {
		if (sim_m_key_admits(sim, request->port, request->packet) &&
		    sim_trap_repress(sim, request->port, get64(mad + MAD_TID)))
			sim->stats.represses++;
		return SIM_SILENCE;
	}
	if (get_or_set)
		counts[MIN(request->attribute, SIM_COUNTED_ATTRIBUTES - 1)]++;
	if (mad[MAD_CLASS_VERSION] != 1)
		sim_refuse(request, UMAD_STATUS_BAD_VERSION, "the class version is not 1");
	else if (!get_or_set)
		sim_refuse(request, UMAD_STATUS_METHOD_NOT_SUPPORTED, "no such method");
	else
		return sim_sma_passes_m_key(request) ? serve_attribute(request) : SIM_SILENCE;
	return SIM_ANSWER;
}
