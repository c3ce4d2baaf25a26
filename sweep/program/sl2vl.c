#include "sweep/program/sl2vl.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "mad/capabilities.h"
#include "routing/verify/verify.h"
#include "routing/vl_share.h"
#include "util/alloc.h"
#include "util/bitset.h"

#define REFUSED "sl2vl-refused"

/* Beside the palette's indices. */
enum { TABLE_FOREIGN = LANES_PALETTE, TABLE_REFUSED, TABLE_UNKNOWN };
enum { CHAINS = 2, NO_LANE = 255, USUAL_VLS = 4, MAX_SILENCES = 2 };
/* For so many timeouts, all routes may wait for the lanes of one slow switch. */
enum { PATIENCE_TIMEOUTS = 5 };

struct switch_lanes {
	uint8_t *turns; /* Laid out as a plan's lanes. */
	uint32_t table_epoch, cursor;
	/* By port number. Exits with a table that was refused, and those that the plan knows of. */
	uint64_t refused[BITSET_WORDS(NO_ROUTE)], one_lane[BITSET_WORDS(NO_ROUTE)];
	uint64_t slow_since_us; /* Since when all routes have waited for its tables; or 0. */
	unsigned silences; /* In a row. */
	bool safe, current; /* Found so since the last sl2vl_reconsider(). */
};

void sl2vl_release(struct sl2vl *lanes)
{
	for (size_t sw = 0; sw < lanes->capacity; sw++)
		free(lanes->switches[sw].turns);
	free(lanes->switches);
}

void sl2vl_forget_failures(struct sl2vl *lanes)
{
	for (size_t sw = 0; sw < lanes->capacity; sw++) {
		memset(lanes->switches[sw].refused, 0, sizeof(lanes->switches[sw].refused));
		lanes->switches[sw].silences = 0;
		lanes->switches[sw].slow_since_us = 0;
	}
	problems_clear_kind(lanes->survey->problems, REFUSED);
}

void sl2vl_reconsider(struct sl2vl *lanes)
{
	for (size_t sw = 0; sw < lanes->capacity; sw++)
		lanes->switches[sw].safe = lanes->switches[sw].current = false;
}

/* Foreign tables may take half the palette, so that ours always fit. */
static uint8_t intern(struct sl2vl *lanes, uint64_t table, bool is_ours)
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

static uint32_t side_of(const struct sl2vl *lanes, uint32_t sw)
{
	return fabric_switch_node(lanes->survey->fabric, sw)->port_count + 1;
}

static const struct port *exit_of(const struct sl2vl *lanes, uint32_t sw, uint32_t turn)
{
	const struct fabric *fabric = lanes->survey->fabric;

	return &fabric->ports[fabric_switch_node(fabric, sw)->first_port +
			      turn % side_of(lanes, sw)];
}

static bool has_mapping(const struct sl2vl *lanes, uint32_t sw)
{
	return lanes->survey->fabric->ports[survey_port0(lanes->survey, sw)].capabilities &
	       CAP_SL_MAPPING;
}

static bool has_link(const struct sl2vl *lanes, const struct port *out)
{
	return lanes->survey->ports[out - lanes->survey->fabric->ports].writes.admitted;
}

static bool is_laned(const struct sl2vl *lanes, const struct plan *plan, uint32_t sw, uint32_t turn)
{
	const struct port *out = exit_of(lanes, sw, turn);

	return plan->turn_vl && fabric_is_switch_port(lanes->survey->fabric, out->peer) &&
	       has_link(lanes, out);
}

/* On a link that is planned with one lane, the proof takes all VLs for one, so any table will do.
 */
static bool is_relied_on(const struct sl2vl *lanes, const struct plan *plan, uint32_t sw,
			 uint32_t turn)
{
	return is_laned(lanes, plan, sw, turn) &&
	       !bitset_has(lanes->switches[sw].one_lane, turn % side_of(lanes, sw));
}

/* False if any table will do for that turn. */
static bool wanted(const struct sl2vl *lanes, const struct plan *plan, uint32_t sw, uint32_t turn,
		   uint64_t *table)
{
	static const uint8_t one_class[SL_COUNT];
	const struct fabric *fabric = lanes->survey->fabric;
	const struct qos *qos = &lanes->survey->config->qos;
	const struct port *out = exit_of(lanes, sw, turn);
	struct vl_place place = { 0, 1, out->data_vls };
	bool has_table = out->number ? has_link(lanes, out) : fabric->switches[sw].enhanced_port0;
	/* A port that was given lanes for another cable would drop packets for lack of the VL. */
	bool lacks_vls = out->number && out->data_vls < lanes->most_lanes;

	if (!has_mapping(lanes, sw))
		return false;
	if (is_laned(lanes, plan, sw, turn))
		place = (struct vl_place){ plan->turn_vl[sw][turn], plan->lane_count,
					   out->data_vls };
	else if (!has_table || !(qos->enabled || lacks_vls))
		return false;
	*table = vl_share_table(
		qos->enabled ? qos->ports[out->number ? QOS_SWITCH : QOS_SWITCH_PORT0].sl2vl
			     : one_class,
		place);
	return true;
}

static bool is_as_wanted(const struct sl2vl *lanes, const struct plan *plan, uint32_t sw,
			 uint32_t turn)
{
	uint8_t held = lanes->switches[sw].turns[turn];
	uint64_t table;

	return !wanted(lanes, plan, sw, turn, &table) ||
	       (held < LANES_PALETTE && lanes->palette[held] == table);
}

static bool is_safe(const struct sl2vl *lanes, const struct plan *plan, uint32_t sw, uint32_t turn)
{
	uint8_t held = lanes->switches[sw].turns[turn];

	return !is_relied_on(lanes, plan, sw, turn) ||
	       (held < LANES_PALETTE && (verify_lane_of(lanes->palette[held], plan->lane_count) ==
						 plan->turn_vl[sw][turn] ||
					 is_as_wanted(lanes, plan, sw, turn)));
}

static bool must_rest(const struct sl2vl *lanes, uint32_t sw)
{
	return lanes->survey->ports[survey_port0(lanes->survey, sw)].writes.failed & FAILED_SL2VL;
}

static bool needs_smp(const struct sl2vl *lanes, uint32_t sw, uint32_t turn)
{
	const struct port *out = exit_of(lanes, sw, turn);
	bool live = lanes->survey->switches[sw].live;

	if (is_as_wanted(lanes, lanes->plan, sw, turn))
		return false;
	if (lanes->switches[sw].turns[turn] == TABLE_REFUSED)
		return lanes->step == LANES_WRITE_ALL && !must_rest(lanes, sw) &&
		       is_safe(lanes, lanes->plan, sw, turn);
	switch (lanes->step) {
	case LANES_READ:
		return lanes->switches[sw].turns[turn] == TABLE_UNKNOWN && live &&
		       out->state == PORT_ACTIVE;
	case LANES_WRITE_FIRST:
		return !live || !is_safe(lanes, lanes->plan, sw, turn) ||
		       (out->state != PORT_ACTIVE &&
			fabric_is_switch_port(lanes->survey->fabric, out->peer));
	default:
		/* A lane that the routes rely on changes only in its place in their order. */
		return is_safe(lanes, lanes->plan, sw, turn);
	}
}

static void fill(const struct smp_request *request, union smp_data *data)
{
	const struct sl2vl *lanes = request->owner;
	const struct plan *plan = lanes->plan;
	uint32_t sw = fabric_switch_of(lanes->survey->fabric, request->subject);
	uint32_t turn = sl2vl_turn(lanes->survey->fabric, sw, request->modifier);
	uint64_t table = 0;

	wanted(lanes, plan, sw, turn, &table);
	assert(!is_relied_on(lanes, plan, sw, turn) || table == UINT64_MAX ||
	       verify_lane_of(table, plan->lane_count) == plan->turn_vl[sw][turn]);
	data->sl2vl = table;
}

static void send_next(struct sl2vl *lanes, uint32_t sw);

static void refuse_turn(struct sl2vl *lanes, uint32_t sw, uint32_t turn)
{
	lanes->switches[sw].turns[turn] = TABLE_REFUSED;
	bitset_add(lanes->switches[sw].refused, turn % side_of(lanes, sw));
}

/* Returns whether to go on with the switch's other tables. */
static bool take_failure(const struct smp_request *request, const struct smp_result *result)
{
	struct sl2vl *lanes = request->owner;
	struct survey *survey = lanes->survey;
	uint32_t sw = fabric_switch_of(survey->fabric, request->subject);
	uint32_t turn = sl2vl_turn(lanes->survey->fabric, sw, request->modifier),
		 side = side_of(lanes, sw);
	struct switch_lanes *state = &lanes->switches[sw];
	bool is_rejected = result->outcome == SMP_REJECTED;

	state->silences +=
		!is_rejected && survey_is_first_table_failure(survey, sw, FAILED_SL2VL, result);
	survey_write_failed(survey, request->subject, FAILED_SL2VL, result);
	if (result->was_sent && state->turns[turn] != TABLE_REFUSED)
		state->turns[turn] = TABLE_UNKNOWN;
	if (!is_rejected && (result->outcome != SMP_SILENT || state->silences < MAX_SILENCES))
		return false;
	refuse_turn(lanes, sw, turn);
	/* Each would take as long to find out about. */
	for (uint32_t other = 0; !is_rejected && other < side * side; other++)
		refuse_turn(lanes, sw, other);
	problems_raise(survey->problems, REFUSED, sw,
		       "%s does not take the SL2VL table from port %u to port %u: %s",
		       port_label(survey->fabric, request->subject).text, request->modifier.in_port,
		       request->modifier.port, smp_failure_text(result));
	/* The plan may rely on that table. */
	if (!bitset_has(state->one_lane, request->modifier.port))
		survey_request(survey, REASON_ROUTE);
	return is_rejected;
}

static void on_reply(const struct smp_request *request, const struct smp_result *result)
{
	struct sl2vl *lanes = request->owner;
	uint32_t sw = fabric_switch_of(lanes->survey->fabric, request->subject);
	struct switch_lanes *state = &lanes->switches[sw];
	bool is_set = request->handler->fill;

	state->safe = state->current = false;
	if (result->data) {
		state->turns[sl2vl_turn(lanes->survey->fabric, sw, request->modifier)] =
			intern(lanes, (is_set ? result->sent : result->data)->sl2vl, is_set);
		state->silences *= !is_set;
	}
	if ((result->data || take_failure(request, result)) && !result->detached)
		send_next(lanes, sw);
}

/* Returns whether the switch is given up on: its links get one lane, and its tables come later. */
static bool takes_too_long(struct sl2vl *lanes, uint32_t sw)
{
	struct survey *survey = lanes->survey;
	struct switch_lanes *state = &lanes->switches[sw];

	if (lanes->step == LANES_WRITE_ALL || !survey->switches[sw].live ||
	    !window_is_slow(survey->window, survey_port0(survey, sw)))
		return false;
	state->slow_since_us = state->slow_since_us ?: survey_now(survey);
	if (survey_now(survey) <
	    state->slow_since_us + PATIENCE_TIMEOUTS * MILLISECONDS(survey->config->smp_timeout_ms))
		return false;
	for (uint32_t turn = 0; turn < side_of(lanes, sw) * side_of(lanes, sw); turn++)
		if (needs_smp(lanes, sw, turn))
			refuse_turn(lanes, sw, turn);
	state->slow_since_us = 0;
	survey_request(survey, REASON_ROUTE);
	return true;
}

static void send_next(struct sl2vl *lanes, uint32_t sw)
{
	static const struct smp_handler read = { .done = on_reply, .queue = QUEUE_TABLES },
					write = { fill, on_reply, .queue = QUEUE_TABLES };
	uint32_t side = side_of(lanes, sw), *cursor = &lanes->switches[sw].cursor;

	if (!survey_can_write_tables(lanes->survey, sw) ||
	    (lanes->switches[sw].silences && must_rest(lanes, sw)))
		return;
	while (*cursor < side * side && !needs_smp(lanes, sw, *cursor))
		++*cursor;

	if (*cursor < side * side && !takes_too_long(lanes, sw))
		survey_send(lanes->survey, lanes->step == LANES_READ ? &read : &write, lanes,
			    survey_port0(lanes->survey, sw), UMAD_SM_ATTR_SLVL_TABLE,
			    sl2vl_modifier(lanes->survey->fabric, sw, (*cursor)++));
}

static bool is_in_use(const struct sl2vl *lanes)
{
	return lanes->most_lanes > 1 || lanes->survey->config->qos.enabled;
}

/*
 * An earlier manager may have laid lanes that we know nothing of. They do no harm until a link with
 * unusually few VLs comes up where they are, so only then are such ports' tables seen to.
 */
static void suspect_foreign_lanes(struct sl2vl *lanes)
{
	const struct fabric *fabric = lanes->survey->fabric;

	for (uint32_t index = 0; lanes->is_inherited && index < fabric->port_count; index++) {
		const struct port *port = &fabric->ports[index];

		if (port->state == PORT_INIT && port->peer != NO_INDEX &&
		    port->data_vls < USUAL_VLS)
			lanes->most_lanes = MAX(lanes->most_lanes, port->data_vls + 1u);
	}
}

static bool has_refused_turn(const struct sl2vl *lanes, uint32_t sw)
{
	return bitset_next(lanes->switches[sw].refused, NO_ROUTE, 0) < NO_ROUTE;
}

void sl2vl_limit_links(struct sl2vl *lanes, struct fabric *copy)
{
	GROW(lanes->switches, lanes->capacity, copy->switch_count);
	for (uint32_t sw = 0; sw < copy->switch_count; sw++) {
		struct switch_lanes *state = &lanes->switches[sw];
		const struct node *node = fabric_switch_node(copy, sw);

		memcpy(state->one_lane, state->refused, sizeof(state->one_lane));
		if (!has_mapping(lanes, sw))
			memset(state->one_lane, 0xff, sizeof(state->one_lane));
		BITSET_FOREACH (number, state->one_lane, node->port_count + 1u) {
			struct port *port = &copy->ports[node->first_port + number];

			if (fabric_is_switch_port(copy, port->peer))
				port->data_vls = copy->ports[port->peer].data_vls = 1;
		}
	}
}

bool sl2vl_need_new_limits(const struct sl2vl *lanes, const struct plan *plan)
{
	for (uint32_t sw = 0; plan->turn_vl && sw < plan->switch_count; sw++)
		for (size_t i = 0; i < ARRAY_SIZE(lanes->switches[sw].refused); i++)
			if (lanes->switches[sw].refused[i] & ~lanes->switches[sw].one_lane[i])
				return true;
	return false;
}

void sl2vl_start(struct sl2vl *lanes, const struct plan *plan, enum sl2vl_step step)
{
	if (step == LANES_READ)
		suspect_foreign_lanes(lanes);
	GROW(lanes->switches, lanes->capacity, plan->switch_count);
	lanes->plan = plan;
	lanes->step = step;
	lanes->most_lanes = MAX(lanes->most_lanes, plan->lane_count);
	for (uint32_t sw = 0; is_in_use(lanes) && sw < plan->switch_count; sw++) {
		struct switch_lanes *state = &lanes->switches[sw];
		size_t size = side_of(lanes, sw) * side_of(lanes, sw);

		if (!plan->lft[sw])
			continue;
		if (!state->turns ||
		    state->table_epoch != lanes->survey->switches[sw].table_epoch) {
			state->turns =
				memset(xreallocarray(state->turns, size, 1), TABLE_UNKNOWN, size);
			state->safe = state->current = false;
		}
		state->table_epoch = lanes->survey->switches[sw].table_epoch;
		state->cursor = 0;
		if (sl2vl_are_current(lanes, plan, sw))
			state->slow_since_us = 0;
		for (int i = 0; i < CHAINS && (has_refused_turn(lanes, sw) ||
					       !sl2vl_are_current(lanes, plan, sw));
		     i++)
			send_next(lanes, sw);
	}
}

static bool is_settled(const struct sl2vl *lanes, const struct plan *plan, uint32_t sw,
		       uint32_t turn)
{
	return lanes->switches[sw].turns[turn] == TABLE_REFUSED
		       ? !is_relied_on(lanes, plan, sw, turn)
		       : is_as_wanted(lanes, plan, sw, turn);
}

static bool all_turns(const struct sl2vl *lanes, const struct plan *plan, uint32_t sw,
		      bool (*test)(const struct sl2vl *, const struct plan *, uint32_t, uint32_t))
{
	for (uint32_t turn = 0; turn < side_of(lanes, sw) * side_of(lanes, sw); turn++)
		if (!lanes->switches[sw].turns || !test(lanes, plan, sw, turn))
			return false;
	return true;
}

bool sl2vl_are_safe(const struct sl2vl *lanes, const struct plan *plan, uint32_t sw)
{
	if (!plan->turn_vl || !plan->lft[sw] || lanes->switches[sw].safe ||
	    lanes->switches[sw].current)
		return true;
	return lanes->switches[sw].safe = all_turns(lanes, plan, sw, is_safe);
}

bool sl2vl_are_current(const struct sl2vl *lanes, const struct plan *plan, uint32_t sw)
{
	if (!is_in_use(lanes) || !plan->lft[sw] || lanes->switches[sw].current)
		return true;
	return lanes->switches[sw].current = all_turns(lanes, plan, sw, is_settled);
}

uint32_t sl2vl_unfinished(struct sl2vl *lanes, const struct plan *plan)
{
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < MIN(plan->switch_count, lanes->capacity); sw++) {
		struct switch_lanes *state = &lanes->switches[sw];
		uint64_t refused[BITSET_WORDS(NO_ROUTE)] = { 0 }, table;
		uint32_t side = side_of(lanes, sw);

		if (!has_refused_turn(lanes, sw))
			continue;
		for (uint32_t turn = 0; plan->lft[sw] && turn < side * side; turn++) {
			if (state->turns[turn] != TABLE_REFUSED)
				continue;
			if (wanted(lanes, plan, sw, turn, &table))
				bitset_add(refused, turn % side);
			else
				state->turns[turn] = TABLE_UNKNOWN;
		}
		if (plan->turn_vl && memcmp(refused, state->refused, sizeof(refused)) != 0)
			survey_request(lanes->survey, REASON_ROUTE);
		memcpy(state->refused, refused, sizeof(refused));
		count += has_refused_turn(lanes, sw);
		if (!has_refused_turn(lanes, sw))
			problems_clear(lanes->survey->problems, REFUSED, sw);
	}
	return count;
}

void sl2vl_snapshot(const struct sl2vl *lanes, const struct plan *plan, struct plan *held)
{
	uint8_t lane_of[TABLE_UNKNOWN + 1];

	memset(lane_of, NO_LANE, sizeof(lane_of));
	for (unsigned i = 0; i < lanes->palette_size; i++)
		lane_of[i] = verify_lane_of(lanes->palette[i], plan->lane_count);
	held->lane_count = plan->lane_count;
	for (uint32_t sw = 0; plan->turn_vl && sw < plan->switch_count; sw++) {
		uint32_t side = side_of(lanes, sw);

		if (!plan->turn_vl[sw])
			continue;

		uint8_t *turns = plan_add_lanes(held, sw, side - 1);

		for (uint32_t turn = 0; turn < side * side; turn++) {
			bool in_use = is_relied_on(lanes, plan, sw, turn) &&
				      exit_of(lanes, sw, turn)->state == PORT_ACTIVE;

			turns[turn] = in_use ? lane_of[lanes->switches[sw].turns[turn]]
					     : plan->turn_vl[sw][turn];
		}
	}
}

bool sl2vl_next_known(const struct sl2vl *lanes, uint32_t sw, uint32_t *cursor,
		      struct smp_modifier *modifier)
{
	const uint8_t *turns = sw < lanes->capacity ? lanes->switches[sw].turns : NULL;

	while (turns && *cursor < side_of(lanes, sw) * side_of(lanes, sw)) {
		*modifier = sl2vl_modifier(lanes->survey->fabric, sw, *cursor);
		if (turns[(*cursor)++] < LANES_PALETTE)
			return true;
	}
	return false;
}

bool sl2vl_take_found(struct sl2vl *lanes, uint32_t sw, struct smp_modifier modifier,
		      uint64_t table)
{
	struct switch_lanes *state = &lanes->switches[sw];
	uint8_t *held = &state->turns[sl2vl_turn(lanes->survey->fabric, sw, modifier)];

	if (*held >= LANES_PALETTE || lanes->palette[*held] == table)
		return false;
	*held = intern(lanes, table, false);
	state->safe = state->current = false;
	return true;
}

uint64_t sl2vl_cached(const struct sl2vl *lanes, uint32_t sw, struct smp_modifier modifier)
{
	if (sw >= lanes->capacity || !lanes->switches[sw].turns)
		return 0;

	uint8_t held = lanes->switches[sw].turns[sl2vl_turn(lanes->survey->fabric, sw, modifier)];

	return held < LANES_PALETTE ? lanes->palette[held] : 0;
}
