#include "sweep/lanes.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "mad/capabilities.h"
#include "routing/verify.h"
#include "routing/vl_share.h"
#include "util/alloc.h"

/* Beside the palette's indices. */
enum { TABLE_FOREIGN = LANES_PALETTE, TABLE_UNKNOWN };
enum { CHAINS = 2, NO_LANE = 255, USUAL_VLS = 4 };

struct switch_lanes {
	uint8_t *turns; /* Laid out as a plan's lanes. */
	uint32_t amnesias, cursor;
	bool current; /* Found so since the last lanes_reconsider(). */
};

void lanes_release(struct lanes *lanes)
{
	for (size_t sw = 0; sw < lanes->capacity; sw++)
		free(lanes->switches[sw].turns);
	free(lanes->switches);
}

void lanes_reconsider(struct lanes *lanes)
{
	for (size_t sw = 0; sw < lanes->capacity; sw++)
		lanes->switches[sw].current = false;
}

/* Foreign tables may take half the palette, so that ours always fit. */
static uint8_t intern(struct lanes *lanes, uint64_t table, bool is_ours)
{
	unsigned i = 0;

	while (i < lanes->palette_size && lanes->palette[i] != table)
		i++;
	if (i < lanes->palette_size)
		return i;
	if (i >= (is_ours ? LANES_PALETTE : LANES_PALETTE / 2))
		return TABLE_FOREIGN;
	lanes->palette[lanes->palette_size++] = table;
	return i;
}

static uint32_t side_of(const struct lanes *lanes, uint32_t sw)
{
	return fabric_switch_node(lanes->survey->fabric, sw)->port_count + 1;
}

static const struct port *exit_of(const struct lanes *lanes, uint32_t sw, uint32_t turn)
{
	const struct fabric *fabric = lanes->survey->fabric;

	return &fabric->ports[fabric_switch_node(fabric, sw)->first_port +
			      turn % side_of(lanes, sw)];
}

static bool is_laned(const struct lanes *lanes, const struct plan *plan, uint32_t sw, uint32_t turn)
{
	return plan->lanes &&
	       fabric_is_switch_port(lanes->survey->fabric, exit_of(lanes, sw, turn)->peer);
}

/* False if any table will do for that turn. */
static bool wanted(const struct lanes *lanes, const struct plan *plan, uint32_t sw, uint32_t turn,
		   uint64_t *table)
{
	static const uint8_t one_class[SL_COUNT];
	const struct fabric *fabric = lanes->survey->fabric;
	const struct qos *qos = &lanes->survey->config->qos;
	const struct port *out = exit_of(lanes, sw, turn);
	struct vl_place place = { 0, 1, out->data_vls };
	bool has_table = out->number ? out->peer != NO_INDEX
				     : fabric->switches[sw].enhanced_port0 &&
					       out->capabilities & CAP_SL_MAPPING;
	/* A port that was given lanes for another cable would drop packets for lack of the VL. */
	bool lacks_vls = out->number && out->data_vls < lanes->most_lanes;

	if (is_laned(lanes, plan, sw, turn))
		place = (struct vl_place){ plan->lanes[sw][turn], plan->lane_count, out->data_vls };
	else if (!has_table || !(qos->enabled || lacks_vls))
		return false;
	*table = vl_share_table(
		qos->enabled ? qos->ports[out->number ? QOS_SWITCH : QOS_SWITCH_PORT0].sl2vl
			     : one_class,
		place);
	return true;
}

static bool is_as_wanted(const struct lanes *lanes, const struct plan *plan, uint32_t sw,
			 uint32_t turn)
{
	uint8_t held = lanes->switches[sw].turns[turn];
	uint64_t table;

	return !wanted(lanes, plan, sw, turn, &table) ||
	       (held < LANES_PALETTE && lanes->palette[held] == table);
}

static bool needs_smp(const struct lanes *lanes, uint32_t sw, uint32_t turn)
{
	if (!lanes->writing &&
	    (lanes->switches[sw].turns[turn] != TABLE_UNKNOWN ||
	     !lanes->survey->switches[sw].live || exit_of(lanes, sw, turn)->state != PORT_ACTIVE))
		return false;
	return !is_as_wanted(lanes, lanes->plan, sw, turn);
}

static uint32_t turn_of(const struct smp_request *request, uint32_t sw)
{
	return (request->modifier >> 8) * side_of(request->owner, sw) + (request->modifier & 0xff);
}

static void fill(const struct smp_request *request, uint8_t *data)
{
	const struct lanes *lanes = request->owner;
	const struct plan *plan = lanes->plan;
	uint32_t sw = fabric_switch_of(lanes->survey->fabric, request->subject);
	uint32_t turn = turn_of(request, sw);
	uint64_t table = 0;

	wanted(lanes, plan, sw, turn, &table);
	assert(!is_laned(lanes, plan, sw, turn) || table == UINT64_MAX ||
	       verify_lane_of(table, plan->lane_count) == plan->lanes[sw][turn]);
	put64(data, table);
}

static void send_next(struct lanes *lanes, uint32_t sw);

static void on_reply(const struct smp_request *request, const struct smp_result *result)
{
	struct lanes *lanes = request->owner;
	uint32_t sw = fabric_switch_of(lanes->survey->fabric, request->subject);
	uint8_t *held = &lanes->switches[sw].turns[turn_of(request, sw)];
	bool is_set = request->handler->fill;

	if (!result->data) {
		if (result->sent)
			*held = TABLE_UNKNOWN;
		survey_write_failed(lanes->survey, request->subject, result);
		return;
	}
	*held = intern(lanes, get64(is_set ? result->sent : result->data), is_set);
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

static bool is_in_use(const struct lanes *lanes)
{
	return lanes->most_lanes > 1 || lanes->survey->config->qos.enabled;
}

static void start(struct lanes *lanes, const struct plan *plan, bool writing)
{
	GROW(lanes->switches, lanes->capacity, plan->switch_count);
	lanes->plan = plan;
	lanes->writing = writing;
	lanes->most_lanes = MAX(lanes->most_lanes, plan->lane_count);
	for (uint32_t sw = 0; is_in_use(lanes) && sw < plan->switch_count; sw++) {
		struct switch_lanes *state = &lanes->switches[sw];
		size_t size = side_of(lanes, sw) * side_of(lanes, sw);

		if (!plan->lft[sw])
			continue;
		if (!state->turns || state->amnesias != lanes->survey->switches[sw].amnesias) {
			state->turns =
				memset(xreallocarray(state->turns, size, 1), TABLE_UNKNOWN, size);
			state->current = false;
		}
		state->amnesias = lanes->survey->switches[sw].amnesias;
		state->cursor = 0;
		for (int i = 0; i < CHAINS && !lanes_are_current(lanes, plan, sw); i++)
			send_next(lanes, sw);
	}
}

/*
 * An earlier manager may have laid lanes that we know nothing of. They do no harm until a link with
 * unusually few VLs comes up where they are, so only then are such ports' tables seen to.
 */
static void suspect_foreign_lanes(struct lanes *lanes)
{
	const struct fabric *fabric = lanes->survey->fabric;

	for (uint32_t index = 0; lanes->is_inherited && index < fabric->port_count; index++) {
		const struct port *port = &fabric->ports[index];

		if (port->state == PORT_INIT && port->peer != NO_INDEX &&
		    port->data_vls < USUAL_VLS)
			lanes->most_lanes = MAX(lanes->most_lanes, port->data_vls + 1u);
	}
}

void lanes_read(struct lanes *lanes, const struct plan *plan)
{
	suspect_foreign_lanes(lanes);
	start(lanes, plan, false);
}

void lanes_write(struct lanes *lanes, const struct plan *plan)
{
	start(lanes, plan, true);
}

bool lanes_are_current(const struct lanes *lanes, const struct plan *plan, uint32_t sw)
{
	if (!is_in_use(lanes) || !plan->lft[sw] || lanes->switches[sw].current)
		return true;
	if (!lanes->switches[sw].turns)
		return false;
	for (uint32_t turn = 0; turn < side_of(lanes, sw) * side_of(lanes, sw); turn++)
		if (!is_as_wanted(lanes, plan, sw, turn))
			return false;
	return lanes->switches[sw].current = true;
}

void lanes_snapshot(const struct lanes *lanes, const struct plan *plan, struct plan *held)
{
	uint8_t lane_of[TABLE_UNKNOWN + 1];

	memset(lane_of, NO_LANE, sizeof(lane_of));
	for (unsigned i = 0; i < lanes->palette_size; i++)
		lane_of[i] = verify_lane_of(lanes->palette[i], plan->lane_count);
	held->lane_count = plan->lane_count;
	for (uint32_t sw = 0; plan->lanes && sw < plan->switch_count; sw++) {
		uint32_t side = side_of(lanes, sw);

		if (!plan->lanes[sw])
			continue;

		uint8_t *turns = plan_add_lanes(held, sw, side - 1);

		for (uint32_t turn = 0; turn < side * side; turn++) {
			bool in_use = is_laned(lanes, plan, sw, turn) &&
				      exit_of(lanes, sw, turn)->state == PORT_ACTIVE;

			turns[turn] = in_use ? lane_of[lanes->switches[sw].turns[turn]]
					     : plan->lanes[sw][turn];
		}
	}
}

uint64_t lanes_recall(const struct lanes *lanes, uint32_t sw, unsigned in, unsigned out)
{
	if (sw >= lanes->capacity || !lanes->switches[sw].turns)
		return 0;

	uint8_t held = lanes->switches[sw].turns[in * side_of(lanes, sw) + out];

	return held < LANES_PALETTE ? lanes->palette[held] : 0;
}
