#include "sim/agents/m_key.h"

#include "mad/smp.h"
#include "sim/agents/traps.h"
#include "sim/port_counters.h"

enum { GETS_PROTECTED = 2 };

static bool lease_has_ended(const struct sim *sim, const struct sim_settings *set)
{
	return set->lease_end_ns && sim->clock.now_ns >= set->lease_end_ns;
}

unsigned sim_m_key_protection(const struct sim *sim, uint32_t port)
{
	const struct sim_settings *set = &sim->ports[port].set;

	return lease_has_ended(sim, set) ? 0 : set->protection;
}

bool sim_m_key_admits(struct sim *sim, uint32_t port, const struct sim_packet *packet)
{
	struct sim_settings *set = &sim->ports[port].set;

	if (lease_has_ended(sim, set))
		set->lease_end_ns = set->protection = 0;
	if (!set->m_key || set->m_key == get64(packet->mad + SMP_M_KEY)) {
		set->lease_end_ns = 0;
		return true;
	}
	if (packet->mad[MAD_METHOD] == UMAD_METHOD_GET && set->protection < GETS_PROTECTED)
		return true;
	if (!set->lease_end_ns && set->lease_s)
		set->lease_end_ns = sim->clock.now_ns + SIM_S(set->lease_s);
	sim->stats.drops[SIM_DROP_M_KEY]++;
	sim_add_violation(sim, port, SIM_BAD_M_KEY);
	sim_trap_violation(sim, port, SIM_TRAP_M_KEY, packet);
	return false;
}
