#include "sim/agents/port_info.h"

#include <sys/param.h>

#include "mad/encoding.h"
#include "mad/smp.h"
#include "sim/agents/m_key.h"
#include "sim/model.h"

enum { RESPONSE_TIME = 16 }; /* 268 ms */

/* A switch's external ports show zeros for all of these. */
static void write_end_port(const struct sim *sim, uint32_t index, uint8_t *info)
{
	const struct port *port = &sim->fabric->ports[index];
	const struct sim_settings *set = &sim->ports[index].set;

	put64(info + PI_M_KEY, set->m_key);
	put64(info + PI_GID_PREFIX, set->gid_prefix);
	put16(info + PI_LID, port->lid);
	put16(info + PI_SM_LID, set->sm_lid);
	put32(info + PI_CAPABILITIES, port->capabilities);
	put16(info + PI_LEASE, set->lease_s);
	info[PI_PROTECTION_LMC] = sim_m_key_protection(sim, index) << 6 | port->lmc;
	info[PI_MTU_SM_SL] |= set->sm_sl;
	info[PI_GUID_CAP] = sim_model_of(sim, index)->guid_capacity;
	info[PI_REREGISTER_TIMEOUT] = set->subnet_timeout;
	info[PI_RESPONSE_TIME] = RESPONSE_TIME;
	put16(info + PI_CAPABILITIES2, port->capabilities2);
}

/* Each older field shows the best that it can, so the newest one that is not zero is right. */
static void write_speeds(const struct sim *sim, uint32_t index, uint8_t *info)
{
	const struct port *port = &sim->fabric->ports[index];
	const struct sim_settings *set = &sim->ports[index].set;
	const struct sim_model *model = sim_model_of(sim, index);
	unsigned speed = port->state == PORT_DOWN ? SPEED_SDR : port->speed;
	unsigned extended = speed < SPEED_FDR ? 0 : 1U << (MIN(speed, SPEED_NDR) - SPEED_FDR);

	info[PI_WIDTHS_ENABLED] = set->widths_enabled;
	info[PI_WIDTHS_SUPPORTED] = model->widths;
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
