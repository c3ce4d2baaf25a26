#include "sim/agents/sma_nvidia.h"

#include <sys/param.h>

#include "mad/nvidia.h"
#include "mad/smp.h"

/* The "supported" bits. They are always set, to catch an SM that mistakes them for "enabled". */
enum { AR_MODES_SUPPORTED = 0x0e };

static unsigned features_of(const struct sim_request *request)
{
	return request->sim->switches[fabric_switch_of(request->sim->fabric, request->port)]
		.adaptive;
}

void sim_serve_general_info(struct sim_request *request)
{
	bool is_switch = fabric_is_switch_port(request->sim->fabric, request->port);

	memset(request->data, 0, SMP_DATA_SIZE);
	if (request->modifier == GENERAL_INFO_CAPABILITIES)
		put32(request->data,
		      is_switch ? GENERAL_AR | GENERAL_PRIVATE_LFT : GENERAL_VIRTUALIZATION);
}

void sim_serve_ar_info(struct sim_request *request)
{
	unsigned features = features_of(request);
	uint8_t *info = memset(request->data, 0, SMP_DATA_SIZE);

	info[AR_MODES] = AR_MODES_SUPPORTED | (features & ADAPTIVE_ROUTING ? AR_ON : 0) |
			 (features & ADAPTIVE_SHIELD ? AR_FAULT_RECOVERY_ON : 0);
	info[AR_MORE_MODES] = features & ADAPTIVE_HASHING ? AR_HASHING_ON : 0;
}

void sim_serve_private_lft_info(struct sim_request *request)
{
	memset(request->data, 0, SMP_DATA_SIZE);
	request->data[PRIVATE_LFT_MODE] = !!(features_of(request) & ADAPTIVE_PRIVATE_LFT);
}

/* Real virtual port indices can have gaps, so only the even indices are in use here. */
static unsigned top_index(const struct sim_settings *set)
{
	return 2u * set->live_vports;
}

void sim_serve_virtualization_info(struct sim_request *request)
{
	const struct sim_settings *set = &request->sim->ports[request->port].set;
	uint8_t *info = memset(request->data, 0, SMP_DATA_SIZE);

	put16(info + VIRTUALIZATION_CAPACITY, MAX(top_index(set), 1));
	put16(info + VIRTUALIZATION_TOP, top_index(set));
	info[VIRTUALIZATION_FLAGS] = set->is_virtualized ? VIRTUALIZATION_ENABLED : 0;
}

void sim_serve_vport_states(struct sim_request *request)
{
	const struct sim_settings *set = &request->sim->ports[request->port].set;
	unsigned state = request->sim->fabric->ports[request->port].state;

	if (request->modifier > top_index(set) / VPORT_STATE_BLOCK_SIZE) {
		sim_refuse_value(request, "no such block");
		return;
	}
	memset(request->data, 0, SMP_DATA_SIZE);
	for (unsigned i = 0; i < VPORT_STATE_BLOCK_SIZE; i++) {
		bool is_live = i % 2 == 0 &&
			       request->modifier * VPORT_STATE_BLOCK_SIZE + i <= top_index(set);

		request->data[i / 2] |= (is_live ? state : PORT_DOWN) << vport_state_shift(i);
	}
}
