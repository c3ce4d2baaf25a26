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

/* What a turn can have in place of an index into the palette. */
enum { TABLE_FOREIGN = SL2VL_PALETTE, TABLE_REFUSED, TABLE_UNKNOWN };
enum { CHAINS = 2, NO_LANE = 255, USUAL_VLS = 4, MAX_SILENCES = 2 };
/* How long all routes may wait for one slow switch's SL2VL tables, in units of smp_timeout_ms. */
enum { PATIENCE_TIMEOUTS = 5 };

struct switch_sl2vl {
	uint8_t *turns; /* A palette index for each turn; see sl2vl_turn(). */
	uint32_t table_epoch, cursor;
	/*
	 * By output port number: those with a refused table, and those that the plan gives only one
	 * lane.
	 */
	uint64_t refused[BITSET_WORDS(NO_ROUTE)], one_lane[BITSET_WORDS(NO_ROUTE)];
	uint64_t slow_since_us; /* Since when all routes have waited for its tables; or 0. */
	unsigned silences; /* Timeouts in a row. */
	bool safe, current; /* Cached results, until the next sl2vl_reconsider(). */
};

void sl2vl_release(struct sl2vl *sl2vl)
{
	for (size_t sw = 0; sw < sl2vl->capacity; sw++)
		free(sl2vl->switches[sw].turns);
	free(sl2vl->switches);
}

void sl2vl_forget_failures(struct sl2vl *sl2vl)
{
	for (size_t sw = 0; sw < sl2vl->capacity; sw++) {
		memset(sl2vl->switches[sw].refused, 0, sizeof(sl2vl->switches[sw].refused));
		sl2vl->switches[sw].silences = 0;
		sl2vl->switches[sw].slow_since_us = 0;
	}
	problems_clear_kind(sl2vl->survey->problems, REFUSED);
}

void sl2vl_reconsider(struct sl2vl *sl2vl)
{
	for (size_t sw = 0; sw < sl2vl->capacity; sw++)
		sl2vl->switches[sw].safe = sl2vl->switches[sw].current = false;
}

/*
 * Returns the table's palette index, or TABLE_FOREIGN if there is no room. Tables that were only
 * read may fill just half of the palette, so that ours always fit.
 */
static uint8_t intern(struct sl2vl *sl2vl, uint64_t table, bool is_ours)
{
	unsigned i = 0;

	while (i < sl2vl->palette_size && sl2vl->palette[i] != table)
		i++;
	if (i < sl2vl->palette_size)
		return i;
	if (i >= (is_ours ? SL2VL_PALETTE : SL2VL_PALETTE / 2))
		return TABLE_FOREIGN;
	sl2vl->palette[sl2vl->palette_size++] = table;
	return i;
}

static uint32_t side_of(const struct sl2vl *sl2vl, uint32_t sw)
{
	return fabric_switch_node(sl2vl->survey->fabric, sw)->port_count + 1;
}

static const struct port *exit_of(const struct sl2vl *sl2vl, uint32_t sw, uint32_t turn)
{
	const struct fabric *fabric = sl2vl->survey->fabric;

	return &fabric->ports[fabric_switch_node(fabric, sw)->first_port +
			      turn % side_of(sl2vl, sw)];
}

static bool has_mapping(const struct sl2vl *sl2vl, uint32_t sw)
{
	return sl2vl->survey->fabric->ports[survey_port0(sl2vl->survey, sw)].capabilities &
	       CAP_SL_MAPPING;
}

static bool has_link(const struct sl2vl *sl2vl, const struct port *out)
{
	return sl2vl->survey->ports[out - sl2vl->survey->fabric->ports].writes.admitted;
}

static bool is_laned(const struct sl2vl *sl2vl, const struct plan *plan, uint32_t sw, uint32_t turn)
{
	const struct port *out = exit_of(sl2vl, sw, turn);

	return plan->turn_vl && fabric_is_switch_port(sl2vl->survey->fabric, out->peer) &&
	       has_link(sl2vl, out);
}

/*
 * On a link that is planned with one lane, the verifier treats all VLs as one, so any table is
 * safe.
 */
static bool is_relied_on(const struct sl2vl *sl2vl, const struct plan *plan, uint32_t sw,
			 uint32_t turn)
{
	return is_laned(sl2vl, plan, sw, turn) &&
	       !bitset_has(sl2vl->switches[sw].one_lane, turn % side_of(sl2vl, sw));
}

/* Gives the table that the turn should have. Returns false if any table will do. */
static bool wanted(const struct sl2vl *sl2vl, const struct plan *plan, uint32_t sw, uint32_t turn,
		   uint64_t *table)
{
	static const uint8_t one_class[SL_COUNT];
	const struct fabric *fabric = sl2vl->survey->fabric;
	const struct qos *qos = &sl2vl->survey->config->qos;
	const struct port *out = exit_of(sl2vl, sw, turn);
	struct vl_place place = { 0, 1, out->data_vls };
	bool has_table = out->number ? has_link(sl2vl, out) : fabric->switches[sw].enhanced_port0;
	/*
	 * A table that was written for another cable may name VLs that this link lacks, and drop
	 * packets.
	 */
	bool lacks_vls = out->number && out->data_vls < sl2vl->most_lanes;

	if (!has_mapping(sl2vl, sw))
		return false;
	if (is_laned(sl2vl, plan, sw, turn))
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

static bool is_as_wanted(const struct sl2vl *sl2vl, const struct plan *plan, uint32_t sw,
			 uint32_t turn)
{
	uint8_t held = sl2vl->switches[sw].turns[turn];
	uint64_t table;

	return !wanted(sl2vl, plan, sw, turn, &table) ||
	       (held < SL2VL_PALETTE && sl2vl->palette[held] == table);
}

static bool is_safe(const struct sl2vl *sl2vl, const struct plan *plan, uint32_t sw, uint32_t turn)
{
	uint8_t held = sl2vl->switches[sw].turns[turn];

	return !is_relied_on(sl2vl, plan, sw, turn) ||
	       (held < SL2VL_PALETTE && (verify_lane_of(sl2vl->palette[held], plan->lane_count) ==
						 plan->turn_vl[sw][turn] ||
					 is_as_wanted(sl2vl, plan, sw, turn)));
}

static bool must_rest(const struct sl2vl *sl2vl, uint32_t sw)
{
	return sl2vl->survey->ports[survey_port0(sl2vl->survey, sw)].writes.failed & FAILED_SL2VL;
}

static bool needs_smp(const struct sl2vl *sl2vl, uint32_t sw, uint32_t turn)
{
	const struct port *out = exit_of(sl2vl, sw, turn);
	bool live = sl2vl->survey->switches[sw].live;

	if (is_as_wanted(sl2vl, sl2vl->plan, sw, turn))
		return false;
	if (sl2vl->switches[sw].turns[turn] == TABLE_REFUSED)
		return sl2vl->step == SL2VL_WRITE_ALL && !must_rest(sl2vl, sw) &&
		       is_safe(sl2vl, sl2vl->plan, sw, turn);
	switch (sl2vl->step) {
	case SL2VL_READ:
		return sl2vl->switches[sw].turns[turn] == TABLE_UNKNOWN && live &&
		       out->state == PORT_ACTIVE;
	case SL2VL_WRITE_FIRST:
		return !live || !is_safe(sl2vl, sl2vl->plan, sw, turn) ||
		       (out->state != PORT_ACTIVE &&
			fabric_is_switch_port(sl2vl->survey->fabric, out->peer));
	default:
		/*
		 * A lane that routes rely on may change only in SL2VL_WRITE_FIRST, which is ordered
		 * with the LFT writes.
		 */
		return is_safe(sl2vl, sl2vl->plan, sw, turn);
	}
}

static void fill(const struct smp_request *request, union smp_data *data)
{
	const struct sl2vl *sl2vl = request->owner;
	const struct plan *plan = sl2vl->plan;
	uint32_t sw = fabric_switch_of(sl2vl->survey->fabric, request->subject);
	uint32_t turn = sl2vl_turn(sl2vl->survey->fabric, sw, request->modifier);
	uint64_t table = 0;

	wanted(sl2vl, plan, sw, turn, &table);
	assert(!is_relied_on(sl2vl, plan, sw, turn) || table == UINT64_MAX ||
	       verify_lane_of(table, plan->lane_count) == plan->turn_vl[sw][turn]);
	data->sl2vl = table;
}

static void send_next(struct sl2vl *sl2vl, uint32_t sw);

static void refuse_turn(struct sl2vl *sl2vl, uint32_t sw, uint32_t turn)
{
	sl2vl->switches[sw].turns[turn] = TABLE_REFUSED;
	bitset_add(sl2vl->switches[sw].refused, turn % side_of(sl2vl, sw));
}

/* Returns whether to go on with the switch's other tables. */
static bool take_failure(const struct smp_request *request, const struct smp_result *result)
{
	struct sl2vl *sl2vl = request->owner;
	struct survey *survey = sl2vl->survey;
	uint32_t sw = fabric_switch_of(survey->fabric, request->subject);
	uint32_t turn = sl2vl_turn(sl2vl->survey->fabric, sw, request->modifier),
		 side = side_of(sl2vl, sw);
	struct switch_sl2vl *state = &sl2vl->switches[sw];
	bool is_rejected = result->outcome == SMP_REJECTED;

	state->silences +=
		!is_rejected && survey_is_first_table_failure(survey, sw, FAILED_SL2VL, result);
	survey_write_failed(survey, request->subject, FAILED_SL2VL, result);
	if (result->was_sent && state->turns[turn] != TABLE_REFUSED)
		state->turns[turn] = TABLE_UNKNOWN;
	if (!is_rejected && (result->outcome != SMP_SILENT || state->silences < MAX_SILENCES))
		return false;
	refuse_turn(sl2vl, sw, turn);
	/* After timeouts all tables count as refused, since each would take as long to time out. */
	for (uint32_t other = 0; !is_rejected && other < side * side; other++)
		refuse_turn(sl2vl, sw, other);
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
	struct sl2vl *sl2vl = request->owner;
	uint32_t sw = fabric_switch_of(sl2vl->survey->fabric, request->subject);
	struct switch_sl2vl *state = &sl2vl->switches[sw];
	bool is_set = request->handler->fill;

	state->safe = state->current = false;
	if (result->data) {
		state->turns[sl2vl_turn(sl2vl->survey->fabric, sw, request->modifier)] =
			intern(sl2vl, (is_set ? result->sent : result->data)->sl2vl, is_set);
		state->silences *= !is_set;
	}
	if ((result->data || take_failure(request, result)) && !result->detached)
		send_next(sl2vl, sw);
}

/*
 * Returns whether the switch is too slow to wait for. Its links then get one lane, and its tables
 * come later.
 */
static bool takes_too_long(struct sl2vl *sl2vl, uint32_t sw)
{
	struct survey *survey = sl2vl->survey;
	struct switch_sl2vl *state = &sl2vl->switches[sw];

	if (sl2vl->step == SL2VL_WRITE_ALL || !survey->switches[sw].live ||
	    !window_is_slow(survey->window, survey_port0(survey, sw)))
		return false;
	state->slow_since_us = state->slow_since_us ?: survey_now(survey);
	if (survey_now(survey) <
	    state->slow_since_us + PATIENCE_TIMEOUTS * MILLISECONDS(survey->config->smp_timeout_ms))
		return false;
	for (uint32_t turn = 0; turn < side_of(sl2vl, sw) * side_of(sl2vl, sw); turn++)
		if (needs_smp(sl2vl, sw, turn))
			refuse_turn(sl2vl, sw, turn);
	state->slow_since_us = 0;
	survey_request(survey, REASON_ROUTE);
	return true;
}

static void send_next(struct sl2vl *sl2vl, uint32_t sw)
{
	static const struct smp_handler read = { .done = on_reply, .queue = QUEUE_TABLES },
					write = { fill, on_reply, .queue = QUEUE_TABLES };
	uint32_t side = side_of(sl2vl, sw), *cursor = &sl2vl->switches[sw].cursor;

	if (!survey_can_write_tables(sl2vl->survey, sw) ||
	    (sl2vl->switches[sw].silences && must_rest(sl2vl, sw)))
		return;
	while (*cursor < side * side && !needs_smp(sl2vl, sw, *cursor))
		++*cursor;

	if (*cursor < side * side && !takes_too_long(sl2vl, sw))
		survey_send(sl2vl->survey, sl2vl->step == SL2VL_READ ? &read : &write, sl2vl,
			    survey_port0(sl2vl->survey, sw), UMAD_SM_ATTR_SLVL_TABLE,
			    sl2vl_modifier(sl2vl->survey->fabric, sw, (*cursor)++));
}

static bool is_in_use(const struct sl2vl *sl2vl)
{
	return sl2vl->most_lanes > 1 || sl2vl->survey->config->qos.enabled;
}

/*
 * An earlier SM may have written lanes that we know nothing of. They do harm only when a link with
 * unusually few VLs comes up, so only then are the tables of such ports written.
 */
static void suspect_foreign_lanes(struct sl2vl *sl2vl)
{
	const struct fabric *fabric = sl2vl->survey->fabric;

	for (uint32_t index = 0; sl2vl->is_inherited && index < fabric->port_count; index++) {
		const struct port *port = &fabric->ports[index];

		if (port->state == PORT_INIT && port->peer != NO_INDEX &&
		    port->data_vls < USUAL_VLS)
			sl2vl->most_lanes = MAX(sl2vl->most_lanes, port->data_vls + 1u);
	}
}

static bool has_refused_turn(const struct sl2vl *sl2vl, uint32_t sw)
{
	return bitset_next(sl2vl->switches[sw].refused, NO_ROUTE, 0) < NO_ROUTE;
}

void sl2vl_limit_links(struct sl2vl *sl2vl, struct fabric *copy)
{
	GROW(sl2vl->switches, sl2vl->capacity, copy->switch_count);
	for (uint32_t sw = 0; sw < copy->switch_count; sw++) {
		struct switch_sl2vl *state = &sl2vl->switches[sw];
		const struct node *node = fabric_switch_node(copy, sw);

		memcpy(state->one_lane, state->refused, sizeof(state->one_lane));
		if (!has_mapping(sl2vl, sw))
			memset(state->one_lane, 0xff, sizeof(state->one_lane));
		BITSET_FOREACH (number, state->one_lane, node->port_count + 1u) {
			struct port *port = &copy->ports[node->first_port + number];

			if (fabric_is_switch_port(copy, port->peer))
				port->data_vls = copy->ports[port->peer].data_vls = 1;
		}
	}
}

bool sl2vl_need_new_limits(const struct sl2vl *sl2vl, const struct plan *plan)
{
	for (uint32_t sw = 0; plan->turn_vl && sw < plan->switch_count; sw++)
		for (size_t i = 0; i < ARRAY_SIZE(sl2vl->switches[sw].refused); i++)
			if (sl2vl->switches[sw].refused[i] & ~sl2vl->switches[sw].one_lane[i])
				return true;
	return false;
}

void sl2vl_start(struct sl2vl *sl2vl, const struct plan *plan, enum sl2vl_step step)
{
	if (step == SL2VL_READ)
		suspect_foreign_lanes(sl2vl);
	GROW(sl2vl->switches, sl2vl->capacity, plan->switch_count);
	sl2vl->plan = plan;
	sl2vl->step = step;
	sl2vl->most_lanes = MAX(sl2vl->most_lanes, plan->lane_count);
	for (uint32_t sw = 0; is_in_use(sl2vl) && sw < plan->switch_count; sw++) {
		struct switch_sl2vl *state = &sl2vl->switches[sw];
		size_t size = side_of(sl2vl, sw) * side_of(sl2vl, sw);

		if (!plan->lft[sw])
			continue;
		if (!state->turns ||
		    state->table_epoch != sl2vl->survey->switches[sw].table_epoch) {
			state->turns =
				memset(xreallocarray(state->turns, size, 1), TABLE_UNKNOWN, size);
			state->safe = state->current = false;
		}
		state->table_epoch = sl2vl->survey->switches[sw].table_epoch;
		state->cursor = 0;
		if (sl2vl_are_current(sl2vl, plan, sw))
			state->slow_since_us = 0;
		for (int i = 0; i < CHAINS && (has_refused_turn(sl2vl, sw) ||
					       !sl2vl_are_current(sl2vl, plan, sw));
		     i++)
			send_next(sl2vl, sw);
	}
}

static bool is_settled(const struct sl2vl *sl2vl, const struct plan *plan, uint32_t sw,
		       uint32_t turn)
{
	return sl2vl->switches[sw].turns[turn] == TABLE_REFUSED
		       ? !is_relied_on(sl2vl, plan, sw, turn)
		       : is_as_wanted(sl2vl, plan, sw, turn);
}

static bool all_turns(const struct sl2vl *sl2vl, const struct plan *plan, uint32_t sw,
		      bool (*test)(const struct sl2vl *, const struct plan *, uint32_t, uint32_t))
{
	for (uint32_t turn = 0; turn < side_of(sl2vl, sw) * side_of(sl2vl, sw); turn++)
		if (!sl2vl->switches[sw].turns || !test(sl2vl, plan, sw, turn))
			return false;
	return true;
}

bool sl2vl_are_safe(const struct sl2vl *sl2vl, const struct plan *plan, uint32_t sw)
{
	if (!plan->turn_vl || !plan->lft[sw] || sl2vl->switches[sw].safe ||
	    sl2vl->switches[sw].current)
		return true;
	return sl2vl->switches[sw].safe = all_turns(sl2vl, plan, sw, is_safe);
}

bool sl2vl_are_current(const struct sl2vl *sl2vl, const struct plan *plan, uint32_t sw)
{
	if (!is_in_use(sl2vl) || !plan->lft[sw] || sl2vl->switches[sw].current)
		return true;
	return sl2vl->switches[sw].current = all_turns(sl2vl, plan, sw, is_settled);
}

uint32_t sl2vl_unfinished(struct sl2vl *sl2vl, const struct plan *plan)
{
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < MIN(plan->switch_count, sl2vl->capacity); sw++) {
		struct switch_sl2vl *state = &sl2vl->switches[sw];
		uint64_t refused[BITSET_WORDS(NO_ROUTE)] = { 0 }, table;
		uint32_t side = side_of(sl2vl, sw);

		if (!has_refused_turn(sl2vl, sw))
			continue;
		for (uint32_t turn = 0; plan->lft[sw] && turn < side * side; turn++) {
			if (state->turns[turn] != TABLE_REFUSED)
				continue;
			if (wanted(sl2vl, plan, sw, turn, &table))
				bitset_add(refused, turn % side);
			else
				state->turns[turn] = TABLE_UNKNOWN;
		}
		if (plan->turn_vl && memcmp(refused, state->refused, sizeof(refused)) != 0)
			survey_request(sl2vl->survey, REASON_ROUTE);
		memcpy(state->refused, refused, sizeof(refused));
		count += has_refused_turn(sl2vl, sw);
		if (!has_refused_turn(sl2vl, sw))
			problems_clear(sl2vl->survey->problems, REFUSED, sw);
	}
	return count;
}

void sl2vl_snapshot(const struct sl2vl *sl2vl, const struct plan *plan, struct plan *held)
{
	uint8_t lane_of[TABLE_UNKNOWN + 1];

	memset(lane_of, NO_LANE, sizeof(lane_of));
	for (unsigned i = 0; i < sl2vl->palette_size; i++)
		lane_of[i] = verify_lane_of(sl2vl->palette[i], plan->lane_count);
	held->lane_count = plan->lane_count;
	for (uint32_t sw = 0; plan->turn_vl && sw < plan->switch_count; sw++) {
		uint32_t side = side_of(sl2vl, sw);

		if (!plan->turn_vl[sw])
			continue;

		uint8_t *turns = plan_add_lanes(held, sw, side - 1);

		for (uint32_t turn = 0; turn < side * side; turn++) {
			bool in_use = is_relied_on(sl2vl, plan, sw, turn) &&
				      exit_of(sl2vl, sw, turn)->state == PORT_ACTIVE;

			turns[turn] = in_use ? lane_of[sl2vl->switches[sw].turns[turn]]
					     : plan->turn_vl[sw][turn];
		}
	}
}

bool sl2vl_next_known(const struct sl2vl *sl2vl, uint32_t sw, uint32_t *cursor,
		      struct smp_modifier *modifier)
{
	const uint8_t *turns = sw < sl2vl->capacity ? sl2vl->switches[sw].turns : NULL;

	while (turns && *cursor < side_of(sl2vl, sw) * side_of(sl2vl, sw)) {
		*modifier = sl2vl_modifier(sl2vl->survey->fabric, sw, *cursor);
		if (turns[(*cursor)++] < SL2VL_PALETTE)
			return true;
	}
	return false;
}

bool sl2vl_take_found(struct sl2vl *sl2vl, uint32_t sw, struct smp_modifier modifier,
		      uint64_t table)
{
	struct switch_sl2vl *state = &sl2vl->switches[sw];
	uint8_t *held = &state->turns[sl2vl_turn(sl2vl->survey->fabric, sw, modifier)];

	if (*held >= SL2VL_PALETTE || sl2vl->palette[*held] == table)
		return false;
	*held = intern(sl2vl, table, false);
	state->safe = state->current = false;
	return true;
}

uint64_t sl2vl_cached(const struct sl2vl *sl2vl, uint32_t sw, struct smp_modifier modifier)
{
	if (sw >= sl2vl->capacity || !sl2vl->switches[sw].turns)
		return 0;

	uint8_t held = sl2vl->switches[sw].turns[sl2vl_turn(sl2vl->survey->fabric, sw, modifier)];

	return held < SL2VL_PALETTE ? sl2vl->palette[held] : 0;
}
