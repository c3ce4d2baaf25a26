#include "sim/links.h"

#include "mad/encoding.h"
#include "mad/smp.h"
#include "sim/agents/traps.h"
#include "sim/port_counters.h"
#include "sim/timed_task.h"

void sim_port_enter(struct sim *sim, uint32_t port, enum port_state state)
{
	bool was_active = sim->fabric->ports[port].state == PORT_ACTIVE;

	sim->fabric->ports[port].state = state;
	if (was_active != (state == PORT_ACTIVE))
		sim_announce(sim, port, was_active ? SIM_EVENT_DOWN : SIM_EVENT_ACTIVE);
}

static void report_change(struct sim *sim, uint32_t port)
{
	uint32_t sw = fabric_switch_of(sim->fabric, port);

	if (sw == NO_INDEX)
		return;
	sim->switches[sw].port_state_change = true;
	sim_trap_port(sim, port, SIM_TRAP_LINK_STATE);
}

static void drop_end(struct sim *sim, uint32_t port, bool by_set)
{
	struct sim_port *end = &sim->ports[port];

	end->training = NULL;
	if (sim->fabric->ports[port].state == PORT_DOWN)
		return;
	sim_port_enter(sim, port, PORT_DOWN);
	end->set.physical_state = end->set.down_default;
	end->down_ns = sim->last_link_down_ns = sim->clock.now_ns;
	end->downs++;
	if (by_set)
		return;
	sim_add_errors(sim, port, SIM_LINK_DOWNED, 1);
	report_change(sim, port);
}

void sim_link_drop(struct sim *sim, uint32_t port, bool by_set)
{
	uint32_t peer = sim->fabric->ports[port].peer;

	if (peer == NO_INDEX)
		return;
	if (sim->ports[port].training)
		sim_task_destroy(sim->ports[port].training);
	drop_end(sim, port, by_set);
	drop_end(sim, peer, false);
}

static bool allows_speed(const struct sim *sim, uint32_t port, enum link_speed speed)
{
	const struct sim_settings *set = &sim->ports[port].set;

	if (speed > sim->ports[port].cable_speed)
		return false;
	if (speed == SPEED_XDR)
		return set->extended2_enabled;
	if (speed >= SPEED_FDR)
		return set->extended_enabled >> (speed - SPEED_FDR) & 1;
	return speed == SPEED_FDR10 ? set->fdr10_enabled
				    : set->link_speeds_enabled >> (speed - SPEED_SDR) & 1;
}

static bool allows_width(const struct sim *sim, uint32_t port, unsigned width)
{
	const struct sim_port *end = &sim->ports[port];

	return width <= end->cable_width && (!end->width_limit || width <= end->width_limit) &&
	       end->set.widths_enabled & width_to_code(width);
}

static unsigned agreed_speed(const struct sim *sim, uint32_t a, uint32_t b)
{
	unsigned speed = SPEED_XDR;

	while (speed && !(allows_speed(sim, a, speed) && allows_speed(sim, b, speed)))
		speed--;
	return speed;
}

static unsigned agreed_width(const struct sim *sim, uint32_t a, uint32_t b)
{
	static const uint8_t widths[] = { 12, 8, 4, 2, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++)
		if (allows_width(sim, a, widths[i]) && allows_width(sim, b, widths[i]))
			return widths[i];
	return 0;
}

static void raise_end(struct sim *sim, uint32_t port, unsigned width, unsigned speed)
{
	sim->ports[port].up_ns = sim->clock.now_ns;
	sim->fabric->ports[port].width = width;
	sim->fabric->ports[port].speed = speed;
	sim->ports[port].set.physical_state = PHYSICAL_LINK_UP;
	sim_port_enter(sim, port, PORT_INIT);
}

/*
 * Lowers a fresh adapter's NeighborMTU and OperationalVLs to what its peer supports. No source says
 * which values an adapter starts with. If OpenSM has to change them, it restarts the link in the
 * middle of its sweep (osm_lid_mgr.c) and logs errors, so only `mixed_devices` leaves them too
 * high.
 */
static void fit_to_peer(struct sim *sim, uint32_t index)
{
	struct port *port = &sim->fabric->ports[index];
	const struct sim_model *peer = sim_model_of(sim, port->peer);

	if (sim->options.mixed_devices || sim_is_external_port(sim, index) ||
	    sim->ports[index].set.sm_lid)
		return;
	port->mtu = MIN(port->mtu, mtu_from_code(peer->mtu_cap));
	port->data_vls = MIN(port->data_vls, vls_from_code(peer->vl_cap));
}

void sim_link_come_up(struct sim *sim, uint32_t port)
{
	uint32_t peer = sim->fabric->ports[port].peer;
	unsigned width = agreed_width(sim, port, peer), speed = agreed_speed(sim, port, peer);

	if (!width || !speed)
		return;
	raise_end(sim, port, width, speed);
	raise_end(sim, peer, width, speed);
	fit_to_peer(sim, port);
	fit_to_peer(sim, peer);
	report_change(sim, port);
	report_change(sim, peer);
}

void sim_port0_come_up(struct sim *sim, uint32_t port)
{
	unsigned speed = sim_model_of(sim, port)->top_speed;

	if (sim_node_of(sim, port)->port0_down)
		return;
	raise_end(sim, port, 4, speed == SPEED_FDR10 ? SPEED_QDR : speed);
	if (fabric_is_base_port0(sim->fabric, port))
		sim_port_enter(sim, port, PORT_ACTIVE);
}

void sim_port0_hold_down(struct sim *sim, uint32_t port, bool down)
{
	struct sim_node *node = sim_node_of(sim, port);

	if (node->port0_down == down)
		return;
	node->port0_down = down;
	if (node->powered_off)
		return;
	if (down)
		sim_port_enter(sim, port, PORT_DOWN);
	else
		sim_port0_come_up(sim, port);
	report_change(sim, port);
}

static void finish_training(struct sim_timer *timer)
{
	struct sim_task *task = sim_task_of(timer);
	struct sim *sim = task->sim;
	uint32_t port = task->port;

	sim->ports[port].training = sim->ports[sim->fabric->ports[port].peer].training = NULL;
	sim_task_destroy(task);
	sim_link_come_up(sim, port);
}

static bool can_train(const struct sim *sim, uint32_t port)
{
	return !sim_node_of(sim, port)->powered_off &&
	       sim->ports[port].set.physical_state != PHYSICAL_DISABLED;
}

void sim_link_train(struct sim *sim, uint32_t port)
{
	uint32_t peer = sim->fabric->ports[port].peer;

	if (peer == NO_INDEX || sim->fabric->ports[port].state != PORT_DOWN ||
	    sim->ports[port].training || !can_train(sim, port) || !can_train(sim, peer))
		return;
	/* A port in Sleep only responds to a peer in Polling, so two sleeping ports stay Down. */
	if (sim->ports[port].set.physical_state == PHYSICAL_SLEEP &&
	    sim->ports[peer].set.physical_state == PHYSICAL_SLEEP)
		return;

	struct sim_task *task = sim_task_create(sim, sizeof(*task), port);

	sim->ports[port].training = sim->ports[peer].training = task;
	sim_task_schedule(task, finish_training, sim->options.training_ns);
}
