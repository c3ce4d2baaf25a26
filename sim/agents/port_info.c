#include "sim/agents/port_info.h"

#include <sys/param.h>

#include "mad/capabilities.h"
#include "mad/encoding.h"
#include "mad/smp.h"
#include "sim/agents/m_key.h"
#include "sim/device_model.h"
#include "sim/links.h"
#include "sim/timed_task.h"

enum { RESPONSE_TIME = 16 }; /* RespTimeValue: 4.096 us * 2^16, or 268 ms. */

/* Writes the fields that only end ports have. A switch's external ports report zero in them. */
static void write_end_port(const struct sim *sim, uint32_t index, uint8_t *info)
{
	const struct port *port = &sim->fabric->ports[index];
	const struct sim_settings *set = &sim->ports[index].set;

	put64(info + PI_M_KEY, set->m_key);
	put64(info + PI_GID_PREFIX, set->gid_prefix);
	put16(info + PI_LID, fabric_lid_of(sim->fabric, index));
	put16(info + PI_SM_LID, set->sm_lid);
	put32(info + PI_CAPABILITIES, port->capabilities);
	put16(info + PI_LEASE, set->lease_s);
	info[PI_PROTECTION_LMC] =
		sim_m_key_protection(sim, index) << 6 | fabric_endpoint_of(sim->fabric, index)->lmc;
	info[PI_MTU_SM_SL] |= set->sm_sl;
	info[PI_GUID_CAP] = sim_model_of(sim, index)->guid_capacity;
	info[PI_REREGISTER_TIMEOUT] = set->subnet_timeout;
	info[PI_RESPONSE_TIME] = RESPONSE_TIME;
	put16(info + PI_CAPABILITIES2, port->capabilities2);
}

/*
 * LinkSpeedActive and LinkSpeedExtActive each show the highest speed that they can express, so a
 * reader must use the newest field that is not zero.
 */
static void write_speeds(const struct sim *sim, uint32_t index, uint8_t *info)
{
	const struct port *port = &sim->fabric->ports[index];
	const struct sim_settings *set = &sim->ports[index].set;
	const struct sim_model *model = sim_model_of(sim, index);
	unsigned speed = port->state == PORT_DOWN ? SPEED_SDR : port->speed;
	unsigned extended = speed < SPEED_FDR ? 0 : 1U << (MIN(speed, SPEED_NDR) - SPEED_FDR);

	info[PI_WIDTHS_ENABLED] = set->widths_enabled;
	info[PI_WIDTHS_SUPPORTED] = sim_port_widths(sim, index);
	info[PI_WIDTH_ACTIVE] = width_to_code(port->state == PORT_DOWN ? 4 : port->width);
	info[PI_SPEEDS_SUPPORTED_STATE] |= sim_model_speeds(model) << 4;
	info[PI_SPEED_ACTIVE_ENABLED] =
		0x10 << (MIN(speed, SPEED_QDR) - SPEED_SDR) | set->link_speeds_enabled;
	info[PI_EXTENDED_ACTIVE_SUPPORTED] = extended << 4 | sim_model_extended_speeds(model);
	info[PI_EXTENDED_ENABLED] = set->extended_enabled;
	info[PORT_INFO_SPEEDS2] = (speed == SPEED_XDR) << SPEEDS2_ACTIVE_SHIFT |
				  sim_model_extended_speeds2(model) << SPEEDS2_SUPPORTED_SHIFT |
				  set->extended2_enabled;
}

void sim_port_info(const struct sim *sim, uint32_t port, uint8_t info[64])
{
	const struct port *truth = &sim->fabric->ports[port];
	const struct sim_settings *set = &sim->ports[port].set;
	const struct sim_model *model = sim_model_of(sim, port);
	bool is_base =
		fabric_is_switch_port(sim->fabric, port) && fabric_is_base_port0(sim->fabric, port);

	memset(info, 0, SMP_DATA_SIZE);
	info[PI_LOCAL_PORT] = truth->number;
	info[PI_SPEEDS_SUPPORTED_STATE] = is_base ? model->base_port0_state : truth->state;
	info[PI_PHYSICAL_DOWN_DEFAULT] = set->physical_state << 4 | set->down_default;
	info[PI_MTU_SM_SL] = mtu_to_code(truth->mtu) << 4;
	info[PI_VL_CAP] = model->vl_cap << 4;
	info[PI_VL_HIGH_LIMIT] = set->vl_high_limit;
	if (!is_base && model->vl_cap > 1)
		info[PI_ARBITRATION_HIGH_CAP] = info[PI_ARBITRATION_LOW_CAP] =
			model->arbitration_capacity;
	info[PI_MTU_CAP] = model->mtu_cap;
	info[PI_STALL_LIFE] = set->stall_and_life;
	info[PI_VLS_ENFORCEMENT] = vls_to_code(truth->data_vls) << 4 |
				   (set->enforce_inbound ? PI_ENFORCE_INBOUND : 0) |
				   (set->enforce_outbound ? PI_ENFORCE_OUTBOUND : 0);
	for (unsigned kind = 0; kind < SIM_VIOLATION_KINDS; kind++)
		put16(info + PI_VIOLATIONS + 2 * kind, set->violations[kind]);
	info[PI_THRESHOLDS] = set->thresholds;
	write_speeds(sim, port, info);
	if (!sim_is_external_port(sim, port))
		write_end_port(sim, port, info);
}

/*
 * Set(PortInfo) is a list of rules, each for a few fields. A rule returns the reason for refusing
 * its fields, or NULL. It changes the port only if `apply` is set, so the whole Set can be checked
 * before any of it takes effect.
 *
 * The rules follow subn_set_portinfo() in Linux's hw/qib/qib_mad.c, and are stricter in three ways:
 * a LID must be aligned to the LMC, NeighborMTU must be within MTUCap, and a change of PortState
 * from the wrong state gets a status. OpenSM expects that status when it repeats a Set to Active
 * (osm_port_info_rcv.c).
 */

enum { ALL_WIDTHS = 255, ALL_SPEEDS = 15, NO_EXTENDED_SPEEDS = 30, ALL_EXTENDED_SPEEDS = 31 };
enum { NO_EXTENDED_SPEEDS2 = 6, ALL_EXTENDED_SPEEDS2 = 7 };

/* The kinds of port that a rule applies to. Other kinds of port ignore the rule's fields. */
enum { ADAPTER = 1, EXTERNAL = 2, ENHANCED = 4, BASE = 8 };
enum { END = ADAPTER | ENHANCED | BASE, CABLED = ADAPTER | EXTERNAL, ANY = END | EXTERNAL };

struct change {
	struct sim_request *request;
	struct sim *sim;
	const uint8_t *info;
	uint32_t index;
	unsigned kind;
	struct port *port;
	struct sim_settings *set;
	const struct sim_model *model;
	bool apply;
};

static bool is_unicast(unsigned lid)
{
	return lid && lid <= MAX_UNICAST_LID;
}

static const char *set_keys(const struct change *c)
{
	if (!c->apply)
		return NULL;
	c->set->m_key = get64(c->info + PI_M_KEY);
	c->set->lease_s = get16(c->info + PI_LEASE);
	c->set->protection = c->info[PI_PROTECTION_LMC] >> 6;
	if (c->set->gid_prefix != get64(c->info + PI_GID_PREFIX))
		sim_announce(c->sim, c->index, SIM_EVENT_GID_CHANGE);
	c->set->gid_prefix = get64(c->info + PI_GID_PREFIX);
	c->set->subnet_timeout = c->info[PI_REREGISTER_TIMEOUT] & 0x1f;
	return NULL;
}

static const char *set_lid(const struct change *c)
{
	unsigned lid = get16(c->info + PI_LID);
	unsigned lmc = c->kind == BASE ? 0 : c->info[PI_PROTECTION_LMC] & 7;
	struct endpoint *endpoint = fabric_edit_endpoint(c->sim->fabric, c->index);

	if (!is_unicast(lid))
		return "LID is not a unicast LID";
	if (lid & ((1U << lmc) - 1))
		return "LID is not aligned to the LMC";
	if (c->apply && (lid != endpoint->lid || lmc != endpoint->lmc)) {
		endpoint->lid = lid;
		endpoint->lmc = lmc;
		sim_announce(c->sim, c->index, SIM_EVENT_LID_CHANGE);
	}
	return NULL;
}

static const char *set_manager(const struct change *c)
{
	unsigned lid = get16(c->info + PI_SM_LID), sl = c->info[PI_MTU_SM_SL] & 15;

	if (!is_unicast(lid))
		return "MasterSMLID is not a unicast LID";
	if (c->apply && (lid != c->set->sm_lid || sl != c->set->sm_sl)) {
		c->set->sm_lid = lid;
		c->set->sm_sl = sl;
		sim_announce(c->sim, c->index, SIM_EVENT_SM_CHANGE);
	}
	return NULL;
}

/*
 * Sets LinkWidthEnabled or an enabled speed. In these fields 0 means no change, and `all` means
 * everything that is supported. Returns false if `wanted` has a bit that is not supported.
 */
static bool enable(const struct change *c, uint8_t *enabled, unsigned wanted, unsigned all,
		   unsigned supported)
{
	if (wanted != all && wanted & ~supported)
		return false;
	if (c->apply && wanted)
		*enabled = wanted == all ? supported : wanted;
	return true;
}

static const char *set_widths(const struct change *c)
{
	return enable(c, &c->set->widths_enabled, c->info[PI_WIDTHS_ENABLED], ALL_WIDTHS,
		      sim_port_widths(c->sim, c->index))
		       ? NULL
		       : "LinkWidthEnabled has a width that is not supported";
}

static const char *set_speeds(const struct change *c)
{
	return enable(c, &c->set->link_speeds_enabled, c->info[PI_SPEED_ACTIVE_ENABLED] & 15,
		      ALL_SPEEDS, sim_model_speeds(c->model))
		       ? NULL
		       : "LinkSpeedEnabled has a speed that is not supported";
}

/* The extended speeds are reserved fields unless the SM sets bit 31 of the modifier. */
static const char *set_extended_speeds(const struct change *c)
{
	unsigned wanted = c->info[PI_EXTENDED_ENABLED] & 0x1f;
	unsigned wanted2 = c->info[PORT_INFO_SPEEDS2] & 7;
	unsigned supported = sim_model_extended_speeds(c->model);
	unsigned supported2 = sim_model_extended_speeds2(c->model);

	if (!(c->request->modifier & PORT_INFO_EXTENDED))
		return NULL;
	if (wanted == NO_EXTENDED_SPEEDS)
		enable(c, &c->set->extended_enabled, wanted, wanted, 0);
	else if (!enable(c, &c->set->extended_enabled, wanted, ALL_EXTENDED_SPEEDS, supported))
		return "LinkSpeedExtEnabled has a speed that is not supported";
	if (wanted2 == NO_EXTENDED_SPEEDS2 || !supported2)
		enable(c, &c->set->extended2_enabled, wanted2, wanted2, 0);
	else if (!enable(c, &c->set->extended2_enabled, wanted2, ALL_EXTENDED_SPEEDS2, supported2))
		return "LinkSpeedExtEnabled2 has a speed that is not supported";
	return NULL;
}

static const char *set_down_default(const struct change *c)
{
	unsigned state = c->info[PI_PHYSICAL_DOWN_DEFAULT] & 15;

	if (state > PHYSICAL_POLLING)
		return "LinkDownDefaultState is neither Sleep nor Polling";
	if (c->apply && state)
		c->set->down_default = state;
	return NULL;
}

static const char *set_mtu(const struct change *c)
{
	unsigned code = c->info[PI_MTU_SM_SL] >> 4;

	if (!code || code > c->model->mtu_cap)
		return "NeighborMTU is 0 or above MTUCap";
	if (c->apply)
		c->port->mtu = mtu_from_code(code);
	return NULL;
}

static const char *set_vls(const struct change *c)
{
	unsigned code = c->info[PI_VLS_ENFORCEMENT] >> 4;

	if (code > c->model->vl_cap)
		return "OperationalVLs is above VLCap";
	if (c->apply && code)
		c->port->data_vls = vls_from_code(code);
	return NULL;
}

static const char *set_limits(const struct change *c)
{
	if (!c->apply)
		return NULL;
	c->set->vl_high_limit = c->info[PI_VL_HIGH_LIMIT];
	c->set->thresholds = c->info[PI_THRESHOLDS];
	for (unsigned kind = 0; kind < SIM_VIOLATION_KINDS; kind++)
		if (!get16(c->info + PI_VIOLATIONS + 2 * kind))
			c->set->violations[kind] = 0;
	return NULL;
}

static const char *set_switching(const struct change *c)
{
	unsigned bits = c->model->enforcement_capacity ? c->info[PI_VLS_ENFORCEMENT] : 0;

	if (!c->apply)
		return NULL;
	c->set->stall_and_life = c->info[PI_STALL_LIFE];
	c->set->enforce_inbound = bits & PI_ENFORCE_INBOUND;
	c->set->enforce_outbound = bits & PI_ENFORCE_OUTBOUND;
	return NULL;
}

static unsigned wanted_state(const struct change *c)
{
	return c->info[PI_SPEEDS_SUPPORTED_STATE] & 15;
}

/* Returns the reason why the port cannot enter the requested PortState now, or NULL (IBA 7.2.6). */
static const char *state_conflict(const struct change *c)
{
	unsigned state = wanted_state(c);

	if (state == PORT_ARMED && c->port->state != PORT_INIT)
		return "Armed needs a port in Init";
	if (state == PORT_ACTIVE && c->port->state != PORT_ARMED)
		return "Active needs an Armed port";
	if (state == PORT_ACTIVE && c->kind & CABLED &&
	    c->sim->fabric->ports[c->port->peer].state < PORT_ARMED)
		return "Active needs a peer that is at least Armed";
	return NULL;
}

static const char *set_state(const struct change *c)
{
	unsigned state = wanted_state(c), physical = c->info[PI_PHYSICAL_DOWN_DEFAULT] >> 4;

	if (state == PORT_INIT || state > PORT_ACTIVE)
		return "PortState is none of no change, Down, Armed and Active";
	if (physical > PHYSICAL_DISABLED)
		return "PortPhysicalState is none of no change, Sleep, Polling and Disabled";
	if (physical && state > PORT_DOWN)
		return "PortPhysicalState cannot change on the way to Armed or Active";
	if (state && c->kind == BASE)
		return "a base port 0 has no PortState";
	if (!c->apply || state_conflict(c))
		return NULL;
	if (state > PORT_DOWN) {
		sim_port_enter(c->sim, c->index, state);
	} else if (state && c->kind == ENHANCED) {
		sim_port_enter(c->sim, c->index, MIN(c->port->state, PORT_INIT));
	} else if ((state || physical) && c->kind & CABLED) {
		c->request->restart = c->index;
		c->request->restart_as = physical;
	}
	return NULL;
}

static const struct {
	const char *(*run)(const struct change *change);
	unsigned kinds;
} rules[] = {
	{ set_keys, END },	     { set_lid, END },
	{ set_manager, END },	     { set_widths, ANY & ~BASE },
	{ set_speeds, ANY & ~BASE }, { set_extended_speeds, ANY & ~BASE },
	{ set_down_default, ANY },   { set_mtu, ANY & ~BASE },
	{ set_vls, ANY & ~BASE },    { set_limits, ANY },
	{ set_switching, EXTERNAL }, { set_state, ANY },
};

/* Runs every rule, and returns the first refusal. */
static const char *run_rules(const struct change *change)
{
	const char *first = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		const char *refusal = rules[i].kinds & change->kind ? rules[i].run(change) : NULL;

		first = first ?: refusal;
	}
	return first;
}

static unsigned kind_of(const struct fabric *fabric, uint32_t port)
{
	if (!fabric_is_switch_port(fabric, port))
		return ADAPTER;
	if (fabric->ports[port].number)
		return EXTERNAL;
	return fabric_is_base_port0(fabric, port) ? BASE : ENHANCED;
}

bool sim_port_info_set(struct sim_request *request, uint32_t port)
{
	struct sim *sim = request->sim;
	struct change change = {
		.request = request,
		.sim = sim,
		.info = request->data,
		.index = port,
		.kind = kind_of(sim->fabric, port),
		.port = &sim->fabric->ports[port],
		.set = &sim->ports[port].set,
		.model = sim_model_of(sim, port),
	};
	const char *wrong = run_rules(&change), *conflict = state_conflict(&change);

	if (wrong || conflict) {
		sim_refuse_at(request, port, wrong ? SIM_REJECTED_VALUE : SIM_REJECTED_STATE,
			      wrong ?: conflict);
		if (!change.model->applies_refused_sets)
			return false;
	}
	change.apply = request->applied = true;
	run_rules(&change);
	if (!(change.info[PI_REREGISTER_TIMEOUT] & PI_REREGISTER) ||
	    !(change.port->capabilities & CAP_CLIENT_REREGISTER))
		return false;
	sim_announce(sim, port, SIM_EVENT_REREGISTER);
	return true;
}
