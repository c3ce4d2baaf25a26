#include "sim/faults.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>

#include "mad/smp.h"
#include "sim/agents/pma.h"
#include "sim/agents/traps.h"
#include "sim/device_model.h"
#include "sim/links.h"
#include "sim/timed_task.h"

struct flapping {
	struct sim_task task;
	uint64_t period_ns;
	unsigned left;
};

struct outage {
	struct sim_task task; /* task.port is the node's first port. */
	uint32_t boots;
};

int sim_unlink(struct sim *sim, uint32_t port)
{
	if (sim->fabric->ports[port].peer == NO_INDEX)
		return -ENOTCONN;
	sim_link_drop(sim, port, false);
	fabric_disconnect(sim->fabric, port);
	return 0;
}

static int plug_in(struct sim *sim, uint32_t a, uint32_t b)
{
	if (sim->fabric->ports[a].peer != NO_INDEX || sim->fabric->ports[b].peer != NO_INDEX)
		return -EBUSY;
	fabric_connect(sim->fabric, a, b);
	sim_link_train(sim, a);
	return 0;
}

int sim_relink(struct sim *sim, uint32_t port)
{
	uint32_t peer = sim->fabric->ports[port].last_peer;

	return peer == NO_INDEX ? -ENOTCONN : plug_in(sim, port, peer);
}

static void give_best_cable(struct sim *sim, uint32_t port)
{
	sim->ports[port].cable_width = 4;
	sim->ports[port].cable_speed = sim_model_of(sim, port)->top_speed;
	sim->ports[port].width_limit = 0;
}

int sim_link(struct sim *sim, uint32_t a, uint32_t b)
{
	if (a == b || !sim->fabric->ports[a].number || !sim->fabric->ports[b].number)
		return -EINVAL;

	int rc = plug_in(sim, a, b);

	if (!rc) {
		give_best_cable(sim, a);
		give_best_cable(sim, b);
	}
	return rc;
}

static void retrain(struct sim *sim, uint32_t port)
{
	sim_link_drop(sim, port, false);
	sim_link_train(sim, port);
}

static void flap(struct sim_timer *timer)
{
	struct flapping *flapping = sim_task_of(timer);

	retrain(flapping->task.sim, flapping->task.port);
	if (--flapping->left)
		sim_task_schedule(&flapping->task, flap, flapping->period_ns);
	else
		sim_task_destroy(&flapping->task);
}

int sim_flap(struct sim *sim, uint32_t port, uint64_t period_ns, unsigned count)
{
	if (sim->fabric->ports[port].peer == NO_INDEX)
		return -ENOTCONN;
	if (!count)
		return 0;

	struct flapping *flapping = sim_task_create(sim, sizeof(*flapping), port);

	flapping->period_ns = period_ns;
	flapping->left = count;
	flap(&flapping->task.timer);
	return 0;
}

int sim_degrade(struct sim *sim, uint32_t port, unsigned width)
{
	uint32_t peer = sim->fabric->ports[port].peer;

	if (peer == NO_INDEX)
		return -ENOTCONN;
	sim->ports[port].width_limit = sim->ports[peer].width_limit = MIN(width, UINT8_MAX);
	retrain(sim, port);
	return 0;
}

static void power_on(struct sim_timer *timer)
{
	struct outage *outage = sim_task_of(timer);
	struct sim *sim = outage->task.sim;
	uint32_t first = outage->task.port;
	const struct node *node = fabric_node_of(sim->fabric, first);
	bool is_latest = outage->boots == sim_node_of(sim, first)->boots;

	sim_task_destroy(&outage->task);
	if (!is_latest)
		return;
	sim_node_of(sim, first)->powered_off = false;
	if (node->type == NODE_SWITCH)
		sim_port0_come_up(sim, first);
	for (unsigned number = 1; number <= node->port_count; number++)
		sim_link_train(sim, first + number);
}

static void power_off(struct sim *sim, uint32_t node)
{
	const struct node *device = &sim->fabric->nodes[node];
	uint32_t first = device->first_port, last = first + device->port_count;

	sim->nodes[node].powered_off = true;
	sim->nodes[node].boots++;
	for (uint32_t port = first; port <= last; port++)
		sim_link_drop(sim, port, false);
	sim_port_enter(sim, first, PORT_DOWN);
	sim_model_reset(sim, node);
	for (uint32_t port = first; port <= last; port++) {
		sim_traps_drop(sim, port, UINT_MAX);
		sim_announce(sim, port, SIM_EVENT_REBOOT);
	}
}

void sim_reboot(struct sim *sim, uint32_t node, uint64_t down_ns)
{
	struct outage *outage =
		sim_task_create(sim, sizeof(*outage), sim->fabric->nodes[node].first_port);

	power_off(sim, node);
	outage->boots = sim->nodes[node].boots;
	sim_task_schedule(&outage->task, power_on, down_ns);
}

static void move_cable(struct sim *sim, uint32_t from, uint32_t to)
{
	uint32_t peer = sim->fabric->ports[from].last_peer;
	bool is_pulled = sim->fabric->ports[from].peer == NO_INDEX;

	if (peer == NO_INDEX)
		return;
	fabric_connect(sim->fabric, to, peer);
	if (is_pulled)
		fabric_disconnect(sim->fabric, to);
	sim->ports[to].cable_width = sim->ports[from].cable_width;
	sim->ports[to].cable_speed = sim->ports[from].cable_speed;
	sim->ports[to].width_limit = sim->ports[from].width_limit;
}

void sim_replace(struct sim *sim, uint32_t old, uint32_t fresh)
{
	struct fabric *fabric = sim->fabric;
	struct node *node = &fabric->nodes[old];

	power_off(sim, old);
	for (unsigned number = 0; number <= node->port_count; number++) {
		uint32_t port = node->first_port + number;

		move_cable(sim, port, fabric_port_at(fabric, fresh, number));
		if (fabric_is_end_port(fabric, port))
			fabric_edit_endpoint(fabric, port)->found_lid = 0;
	}
	node->present = false;
	memset(node->description, 0, NODE_DESCRIPTION_SIZE);
}

void sim_mute(struct sim *sim, uint32_t node, bool mute)
{
	sim->nodes[node].mute = mute;
	sim->nodes[node].was_mute |= mute;
}

/* The fabric's GUID index is not updated, so a look-up still finds the GUID's original owner. */
void sim_duplicate_guid(struct sim *sim, uint32_t node, uint32_t original)
{
	struct node *device = &sim->fabric->nodes[node];
	const struct node *from = &sim->fabric->nodes[original];

	device->guid = sim->nodes[original].own_guid;
	device->system_guid = sim->nodes[original].own_system_guid;
	for (unsigned number = 0; number <= device->port_count; number++) {
		uint32_t port = device->first_port + number, source = port;

		if (!fabric_is_end_port(sim->fabric, port))
			continue;
		if (from->type == NODE_SWITCH && number <= 1)
			source = from->first_port;
		else if (from->type != NODE_SWITCH && MAX(number, 1) <= from->port_count)
			source = from->first_port + MAX(number, 1);
		fabric_edit_endpoint(sim->fabric, port)->guid = sim->own_port_guids[source];
	}
	sim_reboot(sim, node, 0);
}

void sim_set_capacity(struct sim *sim, uint32_t node, uint32_t lft_capacity, uint32_t mft_capacity)
{
	uint32_t sw = sim->fabric->nodes[node].switch_index;

	if (sw == NO_INDEX)
		return;
	sim->fabric->switches[sw].lft_capacity = MIN(lft_capacity, FIRST_MLID);
	sim->fabric->switches[sw].mft_capacity = MIN(mft_capacity, FABRIC_MAX_MLIDS);
	sim_reboot(sim, node, 0);
}

void sim_set_lacking(struct sim *sim, uint32_t node, unsigned features)
{
	sim_model_remove(sim, node, features);
	sim_reboot(sim, node, 0);
}

int sim_set_adaptive(struct sim *sim, uint32_t node, unsigned features, bool stays)
{
	uint32_t sw = sim->fabric->nodes[node].switch_index;

	if (sw == NO_INDEX || !sim->nodes[node].model.mellanox_port_info)
		return -EINVAL;
	sim->switches[sw].adaptive = features;
	sim->switches[sw].stays_adaptive = stays;
	return 0;
}

int sim_set_vports(struct sim *sim, uint32_t node, bool enabled, unsigned count)
{
	const struct node *device = &sim->fabric->nodes[node];

	if (device->type != NODE_ADAPTER || !sim->nodes[node].model.mellanox_port_info)
		return -EINVAL;
	for (unsigned number = 1; number <= device->port_count; number++) {
		struct sim_settings *set = &sim->ports[device->first_port + number].set;

		set->is_virtualized = enabled;
		set->live_vports = enabled ? MIN(count, SIM_MAX_VPORTS) : 0;
	}
	return 0;
}

void sim_refuse_attribute(struct sim *sim, uint32_t node, const struct sim_refusal *refusal)
{
	sim->nodes[node].refusal = *refusal;
}

void sim_set_agent_time(struct sim *sim, uint32_t node, uint64_t agent_ns)
{
	sim->nodes[node].agent_ns = agent_ns;
}

int sim_slow_port0(struct sim *sim, uint32_t node, uint64_t takes_ns, bool sets_only)
{
	if (sim->fabric->nodes[node].type != NODE_SWITCH)
		return -EINVAL;
	sim->nodes[node].port0_set_ns = takes_ns;
	sim->nodes[node].port0_get_ns = sets_only ? 0 : takes_ns;
	return 0;
}

int sim_port0_down(struct sim *sim, uint32_t node, bool down)
{
	const struct node *device = &sim->fabric->nodes[node];

	if (device->type != NODE_SWITCH || fabric_is_base_port0(sim->fabric, device->first_port))
		return -EINVAL;
	sim_port0_hold_down(sim, device->first_port, down);
	return 0;
}

void sim_impair(struct sim *sim, uint32_t node, const struct sim_impairment *impairment)
{
	uint32_t end = node == NO_INDEX ? sim->fabric->node_count : node + 1;

	for (node = node == NO_INDEX ? 0 : node; node < end; node++)
		sim->nodes[node].impairment = *impairment;
}

int sim_count_errors(struct sim *sim, uint32_t port, const char *counter, uint64_t amount)
{
	return sim_pma_add(sim, port, counter, amount);
}

int sim_raise_trap(struct sim *sim, uint32_t port, unsigned number)
{
	uint32_t end = fabric_end_port_of(sim->fabric, port);
	uint16_t lid = fabric_lid_of(sim->fabric, end);
	struct sim_packet culprit = {
		.slid = lid,
		.dlid = lid,
		.mad = { 1, UMAD_CLASS_SUBN_LID_ROUTED, 1, UMAD_METHOD_SET },
	};

	if ((number == SIM_TRAP_LINK_STATE || number == SIM_TRAP_SWITCH_P_KEY) &&
	    !fabric_is_switch_port(sim->fabric, port))
		return -EINVAL;
	if ((number >= SIM_TRAP_LINK_STATE && number <= SIM_TRAP_WATCHDOG) ||
	    number == SIM_TRAP_LOCAL_CHANGE || number == SIM_TRAP_SYSTEM_GUID)
		sim_trap_port(sim, port, number);
	else if (number >= SIM_TRAP_M_KEY && number <= SIM_TRAP_SWITCH_P_KEY)
		sim_trap_violation(sim, port, number, &culprit);
	else
		return -EINVAL;
	return 0;
}
