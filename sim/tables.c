#include "sim/tables.h"

#include <stdlib.h>
#include <sys/param.h>

#include "mad/smp.h"
#include "util/alloc.h"

static unsigned garbage_port(const struct sim *sim, uint32_t sw, unsigned lid)
{
	unsigned ports = fabric_switch_node(sim->fabric, sw)->port_count;
	struct rng rng = { sim->switches[sw].garbage + lid };
	unsigned port = rng_below(&rng, ports + 2);

	return port > ports || sim->options.blank_tables ? SIM_NO_PORT : port;
}

unsigned sim_lft_entry(const struct sim *sim, uint32_t sw, unsigned lid)
{
	const struct sim_switch *tables = &sim->switches[sw];

	return lid < tables->lft_size ? tables->lft[lid] : garbage_port(sim, sw, lid);
}

/* Adding an eighth keeps reallocations few without wasting much memory. */
static uint32_t grown_size(uint32_t needed)
{
	return needed + needed / 8;
}

void sim_lft_write(struct sim *sim, uint32_t sw, unsigned block, const uint8_t *ports)
{
	struct sim_switch *tables = &sim->switches[sw];
	uint32_t first = block * SIM_LFT_BLOCK_SIZE, end = first + SIM_LFT_BLOCK_SIZE;

	if (end > tables->lft_size) {
		uint32_t size = grown_size(end);

		tables->lft = xreallocarray(tables->lft, size, 1);
		for (uint32_t lid = tables->lft_size; lid < size; lid++)
			tables->lft[lid] = garbage_port(sim, sw, lid);
		tables->lft_size = size;
	}
	memcpy(tables->lft + first, ports, SIM_LFT_BLOCK_SIZE);
}

unsigned sim_random_lookup(const struct sim *sim, uint32_t sw, unsigned lid)
{
	const uint32_t *table = sim->switches[sw].random_table;

	for (unsigned i = 0; table && i < SIM_RANDOM_ENTRIES; i++) {
		unsigned base = table[i] >> 16, valid = table[i] >> 15 & 1,
			 lmc = table[i] >> 12 & 7;

		if (valid && base >> lmc == lid >> lmc)
			return table[i] & 0xff;
	}
	return sim->switches[sw].default_ports[0];
}

unsigned sim_mft_positions(const struct sim *sim, uint32_t sw)
{
	return fabric_switch_node(sim->fabric, sw)->port_count / MFT_MASK_PORTS + 1;
}

static uint16_t existing_ports(const struct sim *sim, uint32_t sw, unsigned position)
{
	unsigned left =
		fabric_switch_node(sim->fabric, sw)->port_count + 1 - position * MFT_MASK_PORTS;

	return left < MFT_MASK_PORTS ? (1U << left) - 1 : 0xffff;
}

static uint16_t garbage_mask(const struct sim *sim, uint32_t sw, unsigned index, unsigned position)
{
	uint64_t bits = rng_mix(~sim->switches[sw].garbage + (index << 4 | position));

	return sim->options.blank_tables ? 0
					 : bits & bits >> 16 & existing_ports(sim, sw, position);
}

uint16_t sim_mft_mask(const struct sim *sim, uint32_t sw, unsigned index, unsigned position)
{
	const struct sim_switch *tables = &sim->switches[sw];

	return index < tables->mft_size ? tables->mft[index * sim_mft_positions(sim, sw) + position]
					: garbage_mask(sim, sw, index, position);
}

void sim_mft_write(struct sim *sim, uint32_t sw, unsigned index, unsigned position, uint16_t mask)
{
	struct sim_switch *tables = &sim->switches[sw];
	unsigned positions = sim_mft_positions(sim, sw);

	if (index >= tables->mft_size) {
		uint32_t size = grown_size(roundup(index + 1, MFT_BLOCK_SIZE));

		tables->mft = xreallocarray(tables->mft, size * positions, sizeof(*tables->mft));
		for (uint32_t i = tables->mft_size * positions; i < size * positions; i++)
			tables->mft[i] = garbage_mask(sim, sw, i / positions, i % positions);
		tables->mft_size = size;
	}
	tables->mft[index * positions + position] = mask & existing_ports(sim, sw, position);
	tables->mlids_written = MAX(tables->mlids_written, index + 1);
}

/* At power-on, the SLs are mapped to the device's VLs round-robin. */
static uint64_t fresh_sl2vl(const struct sim *sim, uint32_t port)
{
	static const uint64_t by_vl_cap[] = {
		0, 0, 0x0101010101010101, 0x0123012301230123, 0x0123456701234567, 0x0123456789abcde0
	};

	return by_vl_cap[sim_model_of(sim, port)->vl_cap];
}

uint64_t sim_sl2vl(const struct sim *sim, uint32_t out, unsigned in_number)
{
	const uint64_t *maps = sim->ports[out].set.sl2vl;

	return maps ? maps[in_number] : fresh_sl2vl(sim, out);
}

void sim_sl2vl_write(struct sim *sim, uint32_t out, unsigned in_number, uint64_t map)
{
	struct sim_settings *set = &sim->ports[out].set;

	if (map == sim_sl2vl(sim, out, in_number))
		return;
	if (!set->sl2vl) {
		unsigned inputs = fabric_node_of(sim->fabric, out)->port_count + 1;

		set->sl2vl = xcalloc(inputs, sizeof(*set->sl2vl));
		for (unsigned in = 0; in < inputs; in++)
			set->sl2vl[in] = fresh_sl2vl(sim, out);
	}
	set->sl2vl[in_number] = map;
}

size_t sim_pkeys(const struct sim *sim, uint32_t port, const uint16_t **pkeys)
{
	static const uint16_t fresh[SIM_MAX_PKEYS] = { 0xffff };
	const struct sim_model *model = sim_model_of(sim, port);

	*pkeys = sim->ports[port].set.pkeys ?: fresh;
	return sim_is_external_port(sim, port) ? model->enforcement_capacity : model->pkey_capacity;
}

uint16_t *sim_pkey_table(struct sim *sim, uint32_t port)
{
	struct sim_settings *set = &sim->ports[port].set;

	if (!set->pkeys) {
		const uint16_t *fresh;
		size_t count = sim_pkeys(sim, port, &fresh);

		set->pkeys = xmemdup(fresh, count, sizeof(*fresh));
	}
	return set->pkeys;
}

uint64_t *sim_guid_table(const struct sim *sim, uint32_t port)
{
	struct sim_settings *set = &sim->ports[port].set;

	if (!set->guids)
		set->guids = xcalloc(sim_model_of(sim, port)->guid_capacity, sizeof(*set->guids));
	set->guids[0] = fabric_guid_of(sim->fabric, port);
	return set->guids;
}

size_t sim_guids(const struct sim *sim, uint32_t port, const uint64_t **guids)
{
	*guids = sim_guid_table(sim, port);
	return sim_model_of(sim, port)->guid_capacity;
}

uint8_t *sim_arbitration_table(struct sim *sim, uint32_t port)
{
	struct sim_settings *set = &sim->ports[port].set;

	if (!set->arbitration)
		set->arbitration = xcalloc(SIM_ARBITRATION_SIZE, 1);
	return set->arbitration;
}

void sim_tables_forget(struct sim *sim, uint32_t node)
{
	const struct node *device = &sim->fabric->nodes[node];

	for (unsigned number = 0; number <= device->port_count; number++) {
		struct sim_settings *set = &sim->ports[device->first_port + number].set;

		free(set->pkeys);
		free(set->guids);
		free(set->sl2vl);
		free(set->arbitration);
		set->pkeys = NULL;
		set->guids = set->sl2vl = NULL;
		set->arbitration = NULL;
	}
	if (device->type == NODE_SWITCH) {
		struct sim_switch *tables = &sim->switches[device->switch_index];

		free(tables->lft);
		free(tables->random_table);
		free(tables->mft);
		*tables = (struct sim_switch){ .garbage = rng_next(&sim->rng) };
	}
}
