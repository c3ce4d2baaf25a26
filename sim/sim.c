#include "sim/sim.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/topology/device_caps.h"
#include "sim/agents/traps.h"
#include "sim/delivery.h"
#include "sim/device_model.h"
#include "sim/links.h"
#include "sim/tables.h"
#include "sim/timed_task.h"

struct sim_options sim_default_options(void)
{
	return (struct sim_options){
		.seed = 1,
		.hop_ns = 200,
		.agent_ns = SIM_US(20),
		.vl15_queue = 8,
		.training_ns = SIM_MS(50),
		.lft_capacity = FIRST_MLID,
		.mft_capacity = FABRIC_MAX_MLIDS,
	};
}

/* ibnetdiscover does not list an adapter's uncabled ports, so their GUIDs are made up. */
static void invent_guid(struct fabric *fabric, uint32_t port)
{
	uint64_t guid = fabric_node_of(fabric, port)->guid + fabric->ports[port].number;

	while (!guid || fabric_port_by_guid(fabric, guid) != NO_INDEX ||
	       (fabric->ports[port].number && fabric_node_by_guid(fabric, guid) != NO_INDEX))
		guid = rng_mix(guid + port + 1);
	fabric_set_port_guid(fabric, port, guid);
}

static void adopt_port(struct sim *sim, uint32_t index)
{
	struct port *port = &sim->fabric->ports[index];

	if (!fabric_guid_of(sim->fabric, index) && fabric_is_end_port(sim->fabric, index))
		invent_guid(sim->fabric, index);
	sim->own_port_guids[index] = fabric_guid_of(sim->fabric, index);
	sim->ports[index].cable_width = port->width ?: 4;
	sim->ports[index].cable_speed = port->speed ?: SPEED_SDR;
	sim->ports[index].down_ns = SIM_NEVER;
	port->state = PORT_DOWN;
}

static void adopt_node(struct sim *sim, uint32_t index)
{
	const struct node *node = &sim->fabric->nodes[index];
	uint8_t lmcs[NODE_MAX_PORTS + 1];

	sim->nodes[index].agent_ns = sim->options.agent_ns;
	sim->nodes[index].own_guid = node->guid;
	sim->nodes[index].own_system_guid = node->system_guid;
	for (unsigned number = 0; number <= node->port_count; number++) {
		adopt_port(sim, node->first_port + number);
		lmcs[number] = fabric_endpoint_of(sim->fabric, node->first_port + number)->lmc;
	}
	sim_model_choose(sim, index);
	sim_model_reset(sim, index);
	for (unsigned number = 0; number <= node->port_count && sim->options.keep_lids; number++) {
		if (!fabric_is_end_port(sim->fabric, node->first_port + number))
			continue;

		struct endpoint *endpoint =
			fabric_edit_endpoint(sim->fabric, node->first_port + number);

		endpoint->lid = endpoint->found_lid;
		if (!fabric_is_switch_port(sim->fabric, node->first_port) ||
		    !fabric_is_base_port0(sim->fabric, node->first_port + number))
			endpoint->lmc = lmcs[number];
	}
	if (node->type == NODE_SWITCH) {
		struct fabric_switch *limits = &sim->fabric->switches[node->switch_index];
		const struct device_caps *real = fabric_device_caps(sim->fabric, index);

		limits->lft_capacity = MIN(sim->options.lft_capacity,
					   device_caps_get(real, DEVICE_CAP_LIDS, FIRST_MLID));
		limits->mft_capacity =
			MIN(sim->options.mft_capacity,
			    device_caps_get(real, DEVICE_CAP_MLIDS, FABRIC_MAX_MLIDS));
	}
}

static void make_room(struct sim *sim)
{
	GROW(sim->nodes, sim->node_capacity, sim->fabric->node_count);
	GROW(sim->ports, sim->port_capacity, sim->fabric->port_count);
	GROW(sim->switches, sim->switch_capacity, sim->fabric->switch_count);
	GROW(sim->own_port_guids, sim->guid_capacity, sim->fabric->port_count);
}

struct sim *sim_create(struct fabric *fabric, const struct sim_options *options)
{
	struct sim *sim = xcalloc(1, sizeof(*sim));

	sim->fabric = fabric;
	make_room(sim);
	sim->options = *options;
	sim->rng.state = options->seed;
	sim->emit = sim_emit;
	for (uint32_t node = 0; node < fabric->node_count; node++) {
		adopt_node(sim, node);
		if (fabric->nodes[node].type == NODE_SWITCH)
			sim_port0_come_up(sim, fabric->nodes[node].first_port);
	}
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].peer < port)
			sim_link_come_up(sim, port);
	return sim;
}

static void copy_device(struct fabric *fabric, uint32_t index, uint32_t like)
{
	struct node *node = &fabric->nodes[index];
	const struct node *original = &fabric->nodes[like];

	node->vendor_id = original->vendor_id;
	node->device_id = original->device_id;
	node->revision = original->revision;
	if (node->type == NODE_SWITCH)
		fabric->switches[node->switch_index].enhanced_port0 =
			fabric->switches[original->switch_index].enhanced_port0;
}

uint32_t sim_add_node(struct sim *sim, uint64_t guid, enum node_type type, unsigned port_count,
		      const char *description, uint32_t like)
{
	struct fabric *fabric = sim->fabric;
	uint32_t index = fabric_add_node(fabric, guid, type, port_count);

	if (index == NO_INDEX)
		return NO_INDEX;
	make_room(sim);
	if (fabric->device_caps) {
		fabric->device_caps = xreallocarray(fabric->device_caps, fabric->node_count,
						    sizeof(*fabric->device_caps));
		fabric->device_caps[index] =
			like == NO_INDEX ? (struct device_caps){ 0 } : fabric->device_caps[like];
	}
	fabric->nodes[index].system_guid = guid;
	memcpy(fabric->nodes[index].description, description,
	       strnlen(description, NODE_DESCRIPTION_SIZE));
	adopt_node(sim, index);
	if (like != NO_INDEX) {
		copy_device(fabric, index, like);
		sim->nodes[index].model = sim->nodes[index].own_model = sim->nodes[like].own_model;
		sim_model_reset(sim, index);
	}
	sim->nodes[index].powered_off = true;
	return index;
}

void sim_destroy(struct sim *sim)
{
	if (!sim)
		return;
	for (struct sim_task *task = LIST_FIRST(&sim->tasks), *next; task; task = next) {
		next = LIST_NEXT(task, link);
		free(task);
	}
	for (uint32_t node = 0; node < sim->fabric->node_count; node++)
		sim_tables_forget(sim, node);
	guid_map_clear(&sim->smps_by_agent);
	sim_clock_release(&sim->clock);
	fabric_destroy(sim->fabric);
	free(sim->nodes);
	free(sim->ports);
	free(sim->switches);
	free(sim->own_port_guids);
	free(sim);
}

struct sim_clock *sim_clock(struct sim *sim)
{
	return &sim->clock;
}

const struct fabric *sim_fabric(const struct sim *sim)
{
	return sim->fabric;
}

struct sim_stats *sim_stats(struct sim *sim)
{
	return &sim->stats;
}

void sim_attach(struct sim *sim, struct sim_software *software)
{
	sim->software = software;
}

bool sim_attach_port(struct sim *sim, uint32_t port, struct sim_software *software)
{
	if (sim->ports[port].software)
		return false;
	sim->ports[port].software = software;
	return true;
}

void sim_detach_port(struct sim *sim, uint32_t port)
{
	sim->ports[port].software = NULL;
}

void sim_observe(struct sim *sim, struct sim_observer *observer)
{
	sim->observer = observer;
}

void sim_modify_capabilities(struct sim *sim, uint32_t port, uint32_t set, uint32_t clear)
{
	uint32_t *capabilities = &sim->fabric->ports[port].capabilities, old = *capabilities;

	*capabilities = (old | set) & ~clear;
	if (*capabilities != old)
		sim_trap_port(sim, port, SIM_TRAP_LOCAL_CHANGE);
}

void sim_set_description(struct sim *sim, uint32_t node, const char *description)
{
	struct node *device = &sim->fabric->nodes[node];

	memset(device->description, 0, NODE_DESCRIPTION_SIZE);
	memcpy(device->description, description, strnlen(description, NODE_DESCRIPTION_SIZE));
	for (uint32_t port = device->first_port; port <= device->first_port + device->port_count;
	     port++)
		if (fabric_is_end_port(sim->fabric, port))
			sim_trap_description(sim, port);
}
