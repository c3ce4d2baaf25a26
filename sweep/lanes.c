#include "sweep/lanes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

enum { LANE_BY_SL = 254, LANE_UNKNOWN = 255, SL2VL_BYTES = 8, CHAINS = 2 };

struct switch_lanes {
	uint8_t *turns; /* As in a plan. */
	uint32_t amnesias, cursor;
};

void lanes_release(struct lanes *lanes)
{
	for (size_t sw = 0; sw < lanes->capacity; sw++)
		free(lanes->switches[sw].turns);
	free(lanes->switches);
}

static uint32_t side_of(const struct lanes *lanes, uint32_t sw)
{
	return fabric_switch_node(lanes->survey->fabric, sw)->port_count + 1;
}

static uint32_t exit_of(const struct lanes *lanes, uint32_t sw, uint32_t turn)
{
	return fabric_switch_node(lanes->survey->fabric, sw)->first_port +
	       turn % side_of(lanes, sw);
}

static bool is_laned(const struct lanes *lanes, const struct plan *plan, uint32_t sw, uint32_t turn)
{
	const struct fabric *fabric = lanes->survey->fabric;

	return plan->lanes &&
	       fabric_is_switch_port(fabric, fabric->ports[exit_of(lanes, sw, turn)].peer);
}

/* The VL that a turn must have, or LANE_UNKNOWN if any will do. */
static uint8_t wanted(const struct lanes *lanes, const struct plan *plan, uint32_t sw,
		      uint32_t turn)
{
	const struct port *out = &lanes->survey->fabric->ports[exit_of(lanes, sw, turn)];

	if (is_laned(lanes, plan, sw, turn))
		return plan->lanes[sw][turn];
	/* A port that was given lanes for another cable would drop packets for lack of the VL. */
	return out->peer != NO_INDEX && out->data_vls < lanes->most_lanes ? 0 : LANE_UNKNOWN;
}

static bool needs_smp(const struct lanes *lanes, uint32_t sw, uint32_t turn)
{
	uint8_t held = lanes->switches[sw].turns[turn], want = wanted(lanes, lanes->plan, sw, turn);

	if (want == LANE_UNKNOWN)
		return false;
	if (lanes->writing)
		return held != want;
	return held == LANE_UNKNOWN &&
	       lanes->survey->fabric->ports[exit_of(lanes, sw, turn)].state == PORT_ACTIVE;
}

static uint32_t turn_of(const struct smp_request *request, uint32_t sw)
{
	return (request->modifier >> 8) * side_of(request->owner, sw) + (request->modifier & 0xff);
}

static void fill(const struct smp_request *request, uint8_t *data)
{
	const struct lanes *lanes = request->owner;
	uint32_t sw = fabric_switch_of(lanes->survey->fabric, request->subject);

	memset(data, wanted(lanes, lanes->plan, sw, turn_of(request, sw)) * 0x11, SL2VL_BYTES);
}

static uint8_t lane_in(const uint8_t *table)
{
	unsigned vl = table[0] & 15;

	return get64(table) == vl * UINT64_C(0x1111111111111111) ? vl : LANE_BY_SL;
}

static void send_next(struct lanes *lanes, uint32_t sw);

static void on_reply(const struct smp_request *request, const struct smp_result *result)
{
	struct lanes *lanes = request->owner;
	uint32_t sw = fabric_switch_of(lanes->survey->fabric, request->subject);
	uint8_t *held = &lanes->switches[sw].turns[turn_of(request, sw)];

	if (!result->data) {
		if (result->sent)
			*held = LANE_UNKNOWN;
		survey_write_failed(lanes->survey, request->subject, result);
		return;
	}
	*held = lane_in(request->handler->fill ? result->sent : result->data);
	send_next(lanes, sw);
}

static void send_next(struct lanes *lanes, uint32_t sw)
{
	static const struct smp_handler read = { .done = on_reply },
					write = { fill, .done = on_reply };
	uint32_t port0 = fabric_switch_node(lanes->survey->fabric, sw)->first_port;
	uint32_t side = side_of(lanes, sw), *cursor = &lanes->switches[sw].cursor;

	while (*cursor < side * side && !needs_smp(lanes, sw, *cursor))
		++*cursor;
	if (*cursor == side * side || !survey_can_write(lanes->survey, port0))
		return;
	survey_send(lanes->survey, lanes->writing ? &write : &read, lanes, port0,
		    UMAD_SM_ATTR_SLVL_TABLE, *cursor / side << 8 | *cursor % side);
	++*cursor;
}

static void start(struct lanes *lanes, const struct plan *plan, bool writing)
{
	GROW(lanes->switches, lanes->capacity, plan->switch_count);
	lanes->plan = plan;
	lanes->writing = writing;
	lanes->most_lanes = MAX(lanes->most_lanes, plan->lane_count);
	for (uint32_t sw = 0; lanes->most_lanes > 1 && sw < plan->switch_count; sw++) {
		struct switch_lanes *state = &lanes->switches[sw];
		size_t size = side_of(lanes, sw) * side_of(lanes, sw);

		if (!plan->lft[sw])
			continue;
		if (!state->turns || state->amnesias != lanes->survey->switches[sw].amnesias)
			state->turns =
				memset(xreallocarray(state->turns, size, 1), LANE_UNKNOWN, size);
		state->amnesias = lanes->survey->switches[sw].amnesias;
		state->cursor = 0;
		for (int i = 0; i < CHAINS; i++)
			send_next(lanes, sw);
	}
}

void lanes_read(struct lanes *lanes, const struct plan *plan)
{
	start(lanes, plan, false);
}

void lanes_write(struct lanes *lanes, const struct plan *plan)
{
	start(lanes, plan, true);
}

bool lanes_are_current(const struct lanes *lanes, const struct plan *plan, uint32_t sw)
{
	if (lanes->most_lanes <= 1 || !plan->lft[sw])
		return true;
	for (uint32_t turn = 0; turn < side_of(lanes, sw) * side_of(lanes, sw); turn++) {
		uint8_t want = wanted(lanes, plan, sw, turn);

		if (want != LANE_UNKNOWN && lanes->switches[sw].turns[turn] != want)
			return false;
	}
	return true;
}

void lanes_snapshot(const struct lanes *lanes, const struct plan *plan, struct plan *held)
{
	held->lane_count = plan->lane_count;
	for (uint32_t sw = 0; plan->lanes && sw < plan->switch_count; sw++) {
		uint32_t side = side_of(lanes, sw);

		if (!plan->lanes[sw])
			continue;

		uint8_t *turns = plan_add_lanes(held, sw, side - 1);

		for (uint32_t turn = 0; turn < side * side; turn++) {
			uint32_t out = exit_of(lanes, sw, turn);
			bool in_use = is_laned(lanes, plan, sw, turn) &&
				      lanes->survey->fabric->ports[out].state == PORT_ACTIVE;

			turns[turn] =
				in_use ? lanes->switches[sw].turns[turn] : plan->lanes[sw][turn];
		}
	}
}
