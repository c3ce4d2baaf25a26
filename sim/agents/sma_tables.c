#include "sim/agents/sma_tables.h"

#include <stdlib.h>

#include "mad/capabilities.h"
#include "mad/smp.h"
#include "sim/tables.h"
#include "sim/timed_task.h"
#include "util/alloc.h"

enum { ARBITRATION_BLOCK_SIZE = 32, MFT_BLOCK_MASK = 0x1ff };

/*
 * Returns a switch's port of that number. If there is none, refuses the request and returns
 * NO_INDEX. Other nodes ignore the number, and use the port of arrival.
 */
static uint32_t addressed_port(struct sim_request *request, unsigned number)
{
	const struct node *node = fabric_node_of(request->sim->fabric, request->port);

	if (node->type != NODE_SWITCH)
		return request->port;
	if (number <= node->port_count)
		return node->first_port + number;
	sim_refuse_value(request, "no such port");
	return NO_INDEX;
}

/* Returns how many entries of the block are within the table. Refuses the request if none is. */
static unsigned entries_in(struct sim_request *request, uint64_t block, unsigned block_size,
			   uint64_t capacity)
{
	uint64_t first = block * block_size;

	if (first < capacity)
		return capacity - first < block_size ? capacity - first : block_size;
	sim_refuse_value(request, "the block is beyond the table's capacity");
	return 0;
}

static void zero_from(struct sim_request *request, size_t offset)
{
	memset(request->data + offset, 0, SMP_DATA_SIZE - offset);
}

void sim_serve_guids(struct sim_request *request)
{
	unsigned count = entries_in(request, request->modifier, GUID_BLOCK_SIZE,
				    sim_model_of(request->sim, request->port)->guid_capacity);
	uint64_t *guids = sim_guid_table(request->sim, request->port);
	bool has_changed = false;

	for (unsigned i = 0; i < count; i++) {
		unsigned index = request->modifier * GUID_BLOCK_SIZE + i;

		/* GUID 0 is read-only (Linux, subn_set_guidinfo() in hw/qib/qib_mad.c). */
		if (request->is_set && index && guids[index] != get64(request->data + 8 * i)) {
			guids[index] = get64(request->data + 8 * i);
			has_changed = true;
		}
		put64(request->data + 8 * i, guids[index]);
	}
	zero_from(request, 8 * count);
	if (has_changed)
		sim_announce(request->sim, request->port, SIM_EVENT_GID_CHANGE);
}

void sim_serve_pkeys(struct sim_request *request)
{
	uint32_t port = addressed_port(request, request->modifier >> 16);
	const uint16_t *pkeys;

	if (port == NO_INDEX)
		return;

	unsigned block = request->modifier & 0xffff, first = block * PKEY_BLOCK_SIZE;
	unsigned count =
		entries_in(request, block, PKEY_BLOCK_SIZE, sim_pkeys(request->sim, port, &pkeys));
	bool changed = false;

	for (unsigned i = 0; i < count; i++) {
		uint16_t pkey = get16(request->data + 2 * i);

		if (!request->is_set) {
			put16(request->data + 2 * i, pkeys[first + i]);
		} else if (pkey != pkeys[first + i]) {
			sim_pkey_table(request->sim, port)[first + i] = pkey;
			changed = true;
		}
	}
	zero_from(request, 2 * count);
	if (changed)
		sim_announce(request->sim, port, SIM_EVENT_PKEY_CHANGE);
}

static void write_sl2vl(struct sim_request *request, unsigned in, unsigned out)
{
	const struct node *node = fabric_node_of(request->sim->fabric, request->port);
	bool all_in = request->modifier & SL2VL_ALL_INPUTS,
	     all_out = request->modifier & SL2VL_ALL_OUTPUTS;
	unsigned last_in = all_in ? node->port_count : in;
	unsigned last_out = all_out ? node->port_count : out;

	for (unsigned o = all_out ? 0 : out; o <= last_out; o++)
		for (unsigned i = all_in ? 0 : in; i <= last_in; i++)
			sim_sl2vl_write(request->sim, node->first_port + o, i,
					get64(request->data));
}

void sim_serve_sl2vl(struct sim_request *request)
{
	struct sim *sim = request->sim;
	const struct sim_model *model = sim_model_of(sim, request->port);
	bool is_switch = fabric_is_switch_port(sim->fabric, request->port);
	unsigned in = is_switch ? request->modifier >> 8 & 0xff : 0;

	/* Linux's hw/qib/qib_mad.c gives this status, here and for VLArb with only one VL. */
	if (!(model->capabilities & CAP_SL_MAPPING)) {
		sim_refuse(request, UMAD_STATUS_METHOD_NOT_SUPPORTED, "the port maps no SLs");
		return;
	}
	if (is_switch && request->modifier & (SL2VL_ALL_INPUTS | SL2VL_ALL_OUTPUTS) &&
	    !model->optimized_sl2vl) {
		sim_refuse_value(request, "the switch takes one pair of ports at a time");
		return;
	}

	uint32_t out = addressed_port(request, request->modifier & 0xff);

	if (out == NO_INDEX || addressed_port(request, in) == NO_INDEX)
		return;
	if (request->is_set && is_switch)
		write_sl2vl(request, in, sim->fabric->ports[out].number);
	else if (request->is_set)
		sim_sl2vl_write(sim, out, 0, get64(request->data));
	put64(request->data, sim_sl2vl(sim, out, in));
	zero_from(request, 8);
}

void sim_serve_arbitration(struct sim_request *request)
{
	struct sim *sim = request->sim;
	const struct sim_model *model = sim_model_of(sim, request->port);
	unsigned part = (request->modifier >> 16) - 1;

	if (model->vl_cap == 1) {
		sim_refuse(request, UMAD_STATUS_METHOD_NOT_SUPPORTED, "the port has one VL");
		return;
	}

	uint32_t port = addressed_port(request, request->modifier & 0xffff);

	if (port == NO_INDEX)
		return;
	if (part > 3 || fabric_is_base_port0(sim->fabric, port)) {
		sim_refuse_value(request, "no such table");
		return;
	}

	unsigned size = 2 * entries_in(request, part % 2, ARBITRATION_BLOCK_SIZE,
				       model->arbitration_capacity);
	uint8_t *table = sim_arbitration_table(sim, port) + part * SMP_DATA_SIZE;

	if (request->is_set)
		memcpy(table, request->data, size);
	memcpy(request->data, table, SMP_DATA_SIZE);
}

/*
 * Mellanox's OFED manual says that the LFT is invalid while adaptive routing is on, and that a
 * Set(LFT) turns adaptive routing off. We emulate the worst case: an LFT that read back correctly
 * is all garbage after that Set.
 */
static void end_adaptive_routing(struct sim_switch *state)
{
	if (!state->adaptive || state->stays_adaptive)
		return;
	state->adaptive = 0;
	free(state->lft);
	state->lft = NULL;
	state->lft_size = 0;
}

void sim_serve_lft(struct sim_request *request)
{
	struct sim *sim = request->sim;
	uint32_t sw = fabric_switch_of(sim->fabric, request->port), block = request->modifier;
	unsigned count = entries_in(request, block, SIM_LFT_BLOCK_SIZE,
				    sim->fabric->switches[sw].lft_capacity);

	if (!count)
		return;
	memset(request->data + count, SIM_NO_PORT, SIM_LFT_BLOCK_SIZE - count);
	if (request->is_set)
		end_adaptive_routing(&sim->switches[sw]);
	if (request->is_set)
		sim_lft_write(sim, sw, block, request->data);
	else
		for (unsigned i = 0; i < count; i++)
			request->data[i] = sim_lft_entry(sim, sw, block * SIM_LFT_BLOCK_SIZE + i);
}

void sim_serve_random_table(struct sim_request *request)
{
	uint32_t sw = fabric_switch_of(request->sim->fabric, request->port);
	struct sim_switch *state = &request->sim->switches[sw];

	if (request->sim->fabric->switches[sw].lft_capacity) {
		sim_refuse(request, UMAD_STATUS_ATTR_NOT_SUPPORTED,
			   "the switch has a linear table");
		return;
	}
	if (!entries_in(request, request->modifier, SIM_RANDOM_BLOCK_SIZE, SIM_RANDOM_ENTRIES))
		return;
	if (!state->random_table)
		state->random_table = xcalloc(SIM_RANDOM_ENTRIES, sizeof(*state->random_table));

	uint32_t *block = state->random_table + request->modifier * SIM_RANDOM_BLOCK_SIZE;

	for (size_t i = 0; i < SIM_RANDOM_BLOCK_SIZE; i++) {
		if (request->is_set)
			block[i] = get32(request->data + 4 * i);
		put32(request->data + 4 * i, block[i]);
	}
}

void sim_serve_mft(struct sim_request *request)
{
	struct sim *sim = request->sim;
	uint32_t sw = fabric_switch_of(sim->fabric, request->port);
	unsigned position = request->modifier >> MFT_POSITION_SHIFT;
	unsigned block = request->modifier & MFT_BLOCK_MASK;

	if (position >= sim_mft_positions(sim, sw)) {
		sim_refuse_value(request, "the position is beyond the switch's ports");
		return;
	}

	unsigned count =
		entries_in(request, block, MFT_BLOCK_SIZE, sim->fabric->switches[sw].mft_capacity);

	for (unsigned i = 0; i < count; i++) {
		unsigned index = block * MFT_BLOCK_SIZE + i;

		if (request->is_set)
			sim_mft_write(sim, sw, index, position, get16(request->data + 2 * i));
		put16(request->data + 2 * i, sim_mft_mask(sim, sw, index, position));
	}
	zero_from(request, 2 * count);
}
