#include "sim/device_model.h"

#include <sys/param.h>

#include "fabric/topology/device_caps.h"
#include "mad/capabilities.h"
#include "mad/encoding.h"
#include "mad/nvidia.h"
#include "mad/smp.h"
#include "sim/tables.h"
#include "util/alloc.h"

enum { CONNECTX_3 = 0x1003, SWITCHX = 0xc738 };

#define DEFAULT_GID_PREFIX UINT64_C(0xfe80000000000000)

/* The fastest speed of Mellanox's devices since FDR10, by NodeInfo:DeviceID. */
static const struct {
	uint16_t first_id, last_id;
	enum link_speed speed;
} generations[] = {
	{ CONNECTX_3, 0x1012, SPEED_FDR }, { 0x1013, 0x101a, SPEED_EDR },
	{ 0x101b, 0x101b, SPEED_HDR },	   { 0x1021, 0x1021, SPEED_NDR },
	{ 0xa2d2, 0xa2d2, SPEED_EDR },	   { SWITCHX, 0xc73b, SPEED_FDR },
	{ 0xc839, 0xc839, SPEED_FDR },	   { 0xcb20, 0xcb20, SPEED_EDR },
	{ 0xcf08, 0xcf09, SPEED_EDR },	   { 0xd2f0, 0xd2f0, SPEED_HDR },
	{ 0xd2f2, 0xd2f2, SPEED_NDR },
};

static enum link_speed speed_of_generation(uint16_t device_id)
{
	for (size_t i = 0; i < ARRAY_SIZE(generations); i++)
		if (device_id >= generations[i].first_id && device_id <= generations[i].last_id)
			return generations[i].speed;
	return SPEED_UNKNOWN;
}

/*
 * A topology does not say whether a narrow link is split or has lost lanes. A 2x link is taken for
 * a split port, and a 1x link at XDR for one of an adapter's planes.
 */
static unsigned split_lanes(const struct sim_port *port)
{
	bool is_split = port->cable_width == 2 ||
			(port->cable_width == 1 && port->cable_speed >= SPEED_XDR);

	return is_split ? port->cable_width : 0;
}

/* A device supports at least the widths and speeds at which its links run in the topology. */
static void choose_links(struct sim *sim, struct node *node, struct sim_model *model)
{
	bool has_fdr10 = false;
	unsigned seen = SPEED_UNKNOWN;

	model->widths = width_to_code(1) | width_to_code(4);
	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		if (sim->fabric->ports[port].peer == NO_INDEX)
			continue;
		seen = MAX(seen, sim->ports[port].cable_speed);
		has_fdr10 |= sim->ports[port].cable_speed == SPEED_FDR10;
		model->widths |= width_to_code(sim->ports[port].cable_width);
		sim->ports[port].lanes = split_lanes(&sim->ports[port]);
	}
	/*
	 * Only Mellanox's ExtendedPortInfo shows FDR10, and tools request that attribute only from
	 * device IDs that they know (rdma-core, libibnetdisc/ibnetdisc.c).
	 */
	if (has_fdr10 && !node->device_id) {
		node->vendor_id = VENDOR_MELLANOX;
		node->device_id = node->type == NODE_SWITCH ? SWITCHX : CONNECTX_3;
	}

	unsigned known = speed_of_generation(node->device_id);
	bool mellanox = nvidia_made(node->vendor_id);

	model->top_speed = MAX(seen, known) ?: SPEED_QDR;
	model->mellanox_port_info =
		has_fdr10 || known || (mellanox && model->top_speed >= SPEED_FDR10);
	model->applies_refused_sets = !mellanox && !known;
	if (model->top_speed >= SPEED_HDR)
		model->widths |= width_to_code(2);
}

static void choose_capabilities(const struct node *node, struct sim_model *model)
{
	unsigned speed = model->top_speed;

	model->capabilities = CAP_NOTICE | CAP_TRAP | CAP_SL_MAPPING | CAP_LED_INFO |
			      CAP_SYSTEM_GUID | CAP_DIRECTED_NOTICE | CAP_MASK_NOTICE |
			      CAP_LOCAL_CHANGES_NOTICE;
	if (node->type == NODE_SWITCH)
		model->capabilities |=
			CAP_EXTERNAL_P_KEY_TRAP | (speed >= SPEED_QDR ? CAP_MULTICAST_FDB_TOP : 0);
	else
		model->capabilities |= CAP_COMMUNICATION_MANAGEMENT |
				       (speed >= SPEED_DDR ? CAP_CLIENT_REREGISTER : 0);
	model->capabilities2 = (model->widths & width_to_code(2) ? CAP2_WIDTH_2X : 0) |
			       (speed >= SPEED_HDR ? CAP2_HDR : 0) |
			       (speed >= SPEED_NDR ? CAP2_NDR : 0) |
			       (speed >= SPEED_XDR ? CAP2_EXTENDED_SPEEDS2 | CAP2_XDR : 0);
	model->capabilities |= (speed >= SPEED_FDR ? CAP_EXTENDED_SPEEDS : 0) |
			       (model->capabilities2 ? CAP_MASK2 : 0);
}

static void choose_sizes(const struct node *node, struct sim_model *model, struct rng *rng)
{
	bool is_switch = node->type == NODE_SWITCH, old = model->top_speed < SPEED_QDR;

	model->pkey_capacity = is_switch ? 8 : old ? 64 : SIM_MAX_PKEYS;
	model->enforcement_capacity = is_switch ? PKEY_BLOCK_SIZE : 0;
	model->guid_capacity = is_switch ? 1 : SIM_MAX_GUIDS;
	model->arbitration_capacity = 8;
	model->optimized_sl2vl = is_switch && model->top_speed >= SPEED_FDR10;
	model->base_port0_state = PORT_ACTIVE;
	/* An adapter's MTUCap and VLCap are firmware settings, so a link's ends often differ. */
	model->mtu_cap = mtu_to_code(old || (!is_switch && rng_chance(rng, 0.125)) ? 2048 : 4096);
	model->vl_cap = vls_to_code(!is_switch && rng_chance(rng, 0.25) ? 4 : 8);
}

static void add_quirks(struct sim *sim, const struct node *node, struct sim_model *model,
		       struct rng *rng)
{
	model->applies_refused_sets = rng_chance(rng, 0.5);
	model->activates_on_traffic = rng_chance(rng, 0.25);
	if (rng_chance(rng, 0.125))
		model->mtu_cap = mtu_to_code(2048);
	if (rng_chance(rng, 0.125))
		model->vl_cap = vls_to_code(4);
	if (node->type != NODE_SWITCH) {
		if (rng_chance(rng, 0.125)) {
			model->vl_cap = vls_to_code(1);
			model->capabilities &= ~CAP_SL_MAPPING;
		}
		return;
	}
	sim->fabric->switches[node->switch_index].enhanced_port0 = rng_chance(rng, 0.5);
	model->base_port0_state = rng_chance(rng, 0.5) ? PORT_INIT : PORT_ACTIVE;
	model->optimized_sl2vl = rng_chance(rng, 0.5);
	if (rng_chance(rng, 0.25))
		model->capabilities &= ~CAP_MULTICAST_FDB_TOP;
	if (rng_chance(rng, 0.125))
		model->enforcement_capacity = 0;
}

/* Capabilities recorded in a capture replace our guesses, up to the size of our tables. */
static void take_device_caps(const struct device_caps *real, struct sim_model *model)
{
	model->capabilities = device_caps_get(real, DEVICE_CAP_MASK, model->capabilities) &
			      ~(CAP_IS_SM | CAP_SM_DISABLED);
	model->capabilities2 = device_caps_get(real, DEVICE_CAP_MASK2, model->capabilities2);
	model->pkey_capacity =
		MIN(device_caps_get(real, DEVICE_CAP_PKEYS, model->pkey_capacity), SIM_MAX_PKEYS);
	model->enforcement_capacity =
		MIN(device_caps_get(real, DEVICE_CAP_ENFORCED_PKEYS, model->enforcement_capacity),
		    SIM_MAX_PKEYS);
	model->guid_capacity =
		MIN(device_caps_get(real, DEVICE_CAP_GUIDS, model->guid_capacity), SIM_MAX_GUIDS);
	model->mtu_cap =
		mtu_to_code(device_caps_get(real, DEVICE_CAP_MTU, mtu_from_code(model->mtu_cap)));
	model->vl_cap =
		vls_to_code(device_caps_get(real, DEVICE_CAP_VLS, vls_from_code(model->vl_cap)));
	model->arbitration_capacity =
		device_caps_get(real, DEVICE_CAP_ARBITRATION, model->arbitration_capacity);
	model->widths = device_caps_get(real, DEVICE_CAP_WIDTHS, model->widths);
	model->top_speed = device_caps_get(real, DEVICE_CAP_SPEED, model->top_speed);
	model->optimized_sl2vl =
		device_caps_get(real, DEVICE_CAP_OPTIMIZED_SL2VL, model->optimized_sl2vl);
}

static bool is_storage(const struct node *node)
{
	char text[NODE_DESCRIPTION_SIZE + 1] = "";

	memcpy(text, node->description, NODE_DESCRIPTION_SIZE);
	return node->type == NODE_ADAPTER &&
	       (strcasestr(text, "storage") || strcasestr(text, "srp"));
}

void sim_model_choose(struct sim *sim, uint32_t node)
{
	struct node *device = &sim->fabric->nodes[node];
	struct sim_model *model = &sim->nodes[node].model;
	struct rng rng = { rng_mix(sim->options.seed) ^ device->guid };

	choose_links(sim, device, model);
	choose_capabilities(device, model);
	choose_sizes(device, model, &rng);
	if (sim->options.mixed_devices)
		add_quirks(sim, device, model, &rng);
	if (is_storage(device))
		model->capabilities |= CAP_DEVICE_MANAGEMENT;
	take_device_caps(fabric_device_caps(sim->fabric, node), model);
	sim->nodes[node].own_model = *model;
}

void sim_model_remove(struct sim *sim, uint32_t node, unsigned features)
{
	struct sim_model *model = &sim->nodes[node].model;

	*model = sim->nodes[node].own_model;
	if (features & SIM_SL2VL)
		model->capabilities &= ~CAP_SL_MAPPING;
	if (features & (SIM_SL2VL | SIM_OPTIMIZED_SL2VL))
		model->optimized_sl2vl = false;
	if (features & SIM_VL_ARBITRATION)
		model->vl_cap = vls_to_code(1);
	if (features & SIM_MULTICAST_FDB_TOP)
		model->capabilities &= ~CAP_MULTICAST_FDB_TOP;
	if (features & SIM_CLIENT_REREGISTER)
		model->capabilities &= ~CAP_CLIENT_REREGISTER;
	if (features & SIM_PARTITION_ENFORCEMENT)
		model->enforcement_capacity = 0;
	if (features & SIM_TRAPS)
		model->capabilities &= ~CAP_TRAP;
}

unsigned sim_port_widths(const struct sim *sim, uint32_t port)
{
	unsigned lanes = sim->ports[port].lanes;

	return lanes ? width_to_code(1) | width_to_code(lanes) : sim_model_of(sim, port)->widths;
}

unsigned sim_model_speeds(const struct sim_model *model)
{
	return (1U << (MIN(model->top_speed, SPEED_QDR) - SPEED_SDR + 1)) - 1;
}

unsigned sim_model_extended_speeds(const struct sim_model *model)
{
	if (model->top_speed < SPEED_FDR)
		return 0;
	return (1U << (MIN(model->top_speed, SPEED_NDR) - SPEED_FDR + 1)) - 1;
}

unsigned sim_model_extended_speeds2(const struct sim_model *model)
{
	return model->top_speed >= SPEED_XDR;
}

static void reset_port(struct sim *sim, uint32_t index)
{
	const struct sim_model *model = sim_model_of(sim, index);
	struct port *port = &sim->fabric->ports[index];
	bool is_end = !sim_is_external_port(sim, index);

	sim->ports[index].set = (struct sim_settings){
		.gid_prefix = is_end ? DEFAULT_GID_PREFIX : 0,
		.physical_state = PHYSICAL_POLLING,
		.down_default = PHYSICAL_POLLING,
		.widths_enabled = sim_port_widths(sim, index),
		.link_speeds_enabled = sim_model_speeds(model),
		.extended_enabled = sim_model_extended_speeds(model),
		.extended2_enabled = sim_model_extended_speeds2(model),
		.fdr10_enabled = model->mellanox_port_info,
	};
	if (port->endpoint != NO_INDEX)
		sim->fabric->endpoints[port->endpoint].lid =
			sim->fabric->endpoints[port->endpoint].lmc = 0;
	port->mtu = mtu_from_code(model->mtu_cap);
	port->data_vls = vls_from_code(model->vl_cap);
	port->capabilities = is_end ? model->capabilities : 0;
	port->capabilities2 = is_end ? model->capabilities2 : 0;
}

void sim_model_reset(struct sim *sim, uint32_t node)
{
	sim_tables_forget(sim, node);
	sim->nodes[node].led = false;
	for (unsigned number = 0; number <= sim->fabric->nodes[node].port_count; number++)
		reset_port(sim, fabric_port_at(sim->fabric, node, number));
}
