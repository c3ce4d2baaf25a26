#include "sweep/full_sweep.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "routing/verify/verify.h"

#include "util/alloc.h"

enum { CHAINS = 2, MAX_PASSES = 4 };

struct finding {
	uint32_t sw;
	struct smp_modifier modifier;
	uint16_t attribute;
	union {
		uint8_t lft[LFT_BLOCK_SIZE];
		uint64_t sl2vl;
	};
};

void full_sweep_release(struct full_sweep *sweep)
{
	view_put(sweep->readback);
	free(sweep->findings);
}

/* Tables */

static uint32_t next_unchecked_block(const struct lft_shadow *shadow, uint32_t sw, uint32_t from)
{
	const struct lft_shadow_table *table = sw < shadow->capacity ? &shadow->tables[sw] : NULL;
	uint32_t count = table && table->row ? table->row->lid_count / LFT_BLOCK_SIZE : 0;
	uint32_t block = count ? bitset_next(table->unchecked, count, from) : 0;

	return block < count ? block : NO_INDEX;
}

static bool next_block(struct program *program, uint32_t sw, uint32_t *cursor,
		       struct smp_modifier *modifier)
{
	uint32_t block = next_unchecked_block(&program->shadow, sw, *cursor);

	if (block == NO_INDEX)
		return false;
	*modifier = MODIFIER(.block = block);
	*cursor = block + 1;
	return true;
}

static bool take_block(struct program *program, uint32_t sw, struct smp_modifier modifier,
		       const union smp_data *data)
{
	struct lft_shadow_table *table = &program->shadow.tables[sw];
	uint32_t block = modifier.block;

	/* The next round reads a block that is unsure, so it is ignored here. */
	if (!table->row || next_unchecked_block(&program->shadow, sw, block) != block ||
	    bitset_has(table->unsure, block))
		return false;

	bool differs = memcmp(table->row->port + (size_t)block * LFT_BLOCK_SIZE, data->lft,
			      LFT_BLOCK_SIZE) != 0;

	lft_shadow_set_block(&program->shadow, sw, block, data->lft);
	bitset_remove(table->unchecked, block);
	return differs;
}

static bool next_unit(struct program *program, uint32_t sw, uint32_t *cursor,
		      struct smp_modifier *modifier)
{
	return mft_next_known(&program->mft, sw, cursor, modifier);
}

static bool take_unit(struct program *program, uint32_t sw, struct smp_modifier modifier,
		      const union smp_data *data)
{
	return mft_take_found(&program->mft, sw, modifier, data->mft);
}

static bool next_turn(struct program *program, uint32_t sw, uint32_t *cursor,
		      struct smp_modifier *modifier)
{
	return sl2vl_next_known(&program->sl2vl, sw, cursor, modifier);
}

static bool take_turn(struct program *program, uint32_t sw, struct smp_modifier modifier,
		      const union smp_data *data)
{
	return sl2vl_take_found(&program->sl2vl, sw, modifier, data->sl2vl);
}

static const struct table {
	uint16_t attribute;
	bool (*next)(struct program *program, uint32_t sw, uint32_t *cursor,
		     struct smp_modifier *modifier);
	/* Returns whether the data is not what the switch had acknowledged. */
	bool (*take)(struct program *program, uint32_t sw, struct smp_modifier modifier,
		     const union smp_data *data);
} tables[] = {
	{ UMAD_SM_ATTR_MCAST_FT, next_unit, take_unit },
	{ UMAD_SM_ATTR_SLVL_TABLE, next_turn, take_turn },
	/* The LFT must come last, because passes after the first read only the last table. */
	{ UMAD_SM_ATTR_LINEAR_FT, next_block, take_block },
};

/* One switch */

static struct survey *survey_of(const struct full_sweep *sweep)
{
	return sweep->planner->survey;
}

/*
 * If the switch may have lost its tables, a round reads or writes them anew, and this check stops.
 */
static bool is_worth_reading(const struct switch_check *check)
{
	const struct survey *survey = survey_of(check->sweep);

	return check->sweep->stage == FULL_READING && survey_is_admitted(survey, check->sw) &&
	       survey->switches[check->sw].table_epoch == check->table_epoch &&
	       !survey->ports[survey_port0(survey, check->sw)].health.mute;
}

static void note_finding(struct full_sweep *sweep, uint32_t sw, const struct smp_request *request,
			 const union smp_data *data)
{
	GROW(sweep->findings, sweep->finding_capacity, sweep->finding_count + 1);

	struct finding *finding = &sweep->findings[sweep->finding_count++];

	*finding = (struct finding){ sw, request->modifier, .attribute = request->attribute };
	if (request->attribute == UMAD_SM_ATTR_LINEAR_FT) {
		memcpy(finding->lft, data->lft, LFT_BLOCK_SIZE);
		survey_note_break(survey_of(sweep), request->subject);
	} else if (request->attribute == UMAD_SM_ATTR_SLVL_TABLE) {
		finding->sl2vl = data->sl2vl;
	}
	survey_request(survey_of(sweep), REASON_WRITE);
}

static void read_next(struct switch_check *check);

static void on_read(const struct smp_request *request, const struct smp_result *result)
{
	struct switch_check *check = request->owner;
	const struct table *table = tables;

	while (table->attribute != request->attribute)
		table++;
	check->in_flight--;
	if (result->outcome == SMP_SILENT)
		survey_mark_link(survey_of(check->sweep), request->subject);
	if (!result->data && result->outcome != SMP_REJECTED)
		check->table = ARRAY_SIZE(tables);
	if (result->data && is_worth_reading(check) &&
	    table->take(check->sweep->planner->program, check->sw, request->modifier, result->data))
		note_finding(check->sweep, check->sw, request, result->data);
	read_next(check);
	/*
	 * The switch is asked about adaptive routing only after its tables. Timeouts of those Gets
	 * would otherwise delay finding out that the switch is mute.
	 */
	if (result->data && !check->in_flight && !check->sweep->pass)
		adaptive_ask(&check->sweep->planner->adaptive, check->sw);
}

static void read_next(struct switch_check *check)
{
	static const struct smp_handler handler = { .done = on_read };
	struct survey *survey = survey_of(check->sweep);
	struct smp_modifier modifier;

	for (; check->table < ARRAY_SIZE(tables) && is_worth_reading(check); check->table++) {
		if (tables[check->table].next(check->sweep->planner->program, check->sw,
					      &check->cursor, &modifier)) {
			check->in_flight++;
			survey_send(survey, &handler, check, survey_port0(survey, check->sw),
				    tables[check->table].attribute, modifier);
			return;
		}
		check->cursor = 0;
	}
}

static void mark_with_hosts(struct survey *survey, uint32_t index)
{
	const struct fabric *fabric = survey->fabric;
	const struct node *node = &fabric->nodes[index];

	survey_mark_node(survey, index);
	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		uint32_t peer = fabric->ports[port].peer;

		survey->ports[port].reads.unchecked = true;
		if (peer != NO_INDEX && !fabric_is_switch_port(fabric, peer))
			survey_mark_node(survey, fabric->ports[peer].node);
	}
}

static void begin_check(struct switch_check *check, uint32_t sw)
{
	struct full_sweep *sweep = check->sweep;
	struct survey *survey = survey_of(sweep);

	*check = (struct switch_check){ sweep, sw, survey->switches[sw].table_epoch,
					.table = sweep->pass ? ARRAY_SIZE(tables) - 1 : 0 };
	/* A switch that awaits admission may have been read before this sweep was asked for. */
	if (!sweep->pass && fabric_switch_node(survey->fabric, sw)->present)
		mark_with_hosts(survey, survey->fabric->switches[sw].node);
	for (int i = 0; i < CHAINS; i++)
		read_next(check);
}

static bool is_over(const struct switch_check *check)
{
	const struct survey *survey = survey_of(check->sweep);

	if (check->sw == NO_INDEX || check->in_flight)
		return !check->in_flight;

	const struct node *node = fabric_switch_node(survey->fabric, check->sw);

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++)
		if (survey->ports[port].reads.unchecked && survey_is_reading(survey, port) &&
		    !survey->ports[node->first_port].health.mute)
			return false;
	return true;
}

/* All switches */

static void begin_pass(struct full_sweep *sweep, unsigned pass)
{
	sweep->stage = FULL_READING;
	sweep->pass = pass;
	sweep->next_switch = 0;
}

static void begin(struct full_sweep *sweep)
{
	struct survey *survey = survey_of(sweep);
	struct lft_shadow *shadow = &sweep->planner->program->shadow;
	uint32_t own_node = survey->fabric->ports[survey->fabric->own_port].node;

	/*
	 * The reads of an earlier, failed full sweep must end first, since their replies may be
	 * older than this request.
	 */
	for (unsigned i = 0; i < FULL_SWEEP_SWITCHES; i++)
		if (sweep->checks[i].in_flight)
			return;
	for (unsigned i = 0; i < FULL_SWEEP_SWITCHES; i++)
		sweep->checks[i] = (struct switch_check){ sweep, .sw = NO_INDEX };
	for (size_t sw = 0; sw < shadow->capacity; sw++)
		memset(shadow->tables[sw].unchecked, 0xff, sizeof(shadow->tables[sw].unchecked));
	if (survey->fabric->nodes[own_node].type != NODE_SWITCH)
		mark_with_hosts(survey, own_node);
	sweep->begun = sweep->asked;
	sweep->finding_count = 0;
	begin_pass(sweep, 0);
}

void full_sweep_run(struct full_sweep *sweep)
{
	struct survey *survey = survey_of(sweep);
	bool is_read = true;

	if (sweep->stage == FULL_IDLE && sweep->asked != sweep->done)
		begin(sweep);
	if (sweep->stage != FULL_READING)
		return;
	for (struct switch_check *check = sweep->checks;
	     check < sweep->checks + FULL_SWEEP_SWITCHES; check++) {
		while (is_over(check) && sweep->next_switch < survey->fabric->switch_count)
			begin_check(check, sweep->next_switch++);
		if (is_over(check))
			check->sw = NO_INDEX;
		is_read &= check->sw == NO_INDEX;
	}
	if (!is_read || sweep->planner->adaptive.asking)
		return;
	sweep->stage = FULL_READ;
	survey_request(survey, REASON_WRITE);
}

void full_sweep_note_round_begun(struct full_sweep *sweep)
{
	if (sweep->stage == FULL_READ)
		sweep->stage = FULL_MENDING;
}

static uint32_t find_unread(const struct full_sweep *sweep)
{
	const struct plan *plan = sweep->planner->planned->plan;
	const struct lft_shadow *shadow = &sweep->planner->program->shadow;

	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (plan->lft[sw] &&
		    (!lft_shadow_is_sure(shadow, sw) ||
		     next_unchecked_block(shadow, sw, 0) != NO_INDEX ||
		     shadow->tables[sw].table_epoch != survey_of(sweep)->switches[sw].table_epoch))
			return sw;
	return NO_INDEX;
}

static void put_back(struct plan *read, const struct fabric *fabric, const struct finding *finding)
{
	struct lft **row = &read->lft[finding->sw];
	size_t first = (size_t)finding->modifier.block * LFT_BLOCK_SIZE;

	if (finding->attribute == UMAD_SM_ATTR_LINEAR_FT && *row && first < (*row)->lid_count) {
		struct lft *copy = (*row)->references > 1 ? lft_copy(*row) : lft_get(*row);

		memcpy(copy->port + first, finding->lft, LFT_BLOCK_SIZE);
		lft_put(*row);
		*row = copy;
	} else if (finding->attribute == UMAD_SM_ATTR_SLVL_TABLE && read->turn_vl &&
		   read->turn_vl[finding->sw]) {
		read->turn_vl[finding->sw][sl2vl_turn(fabric, finding->sw, finding->modifier)] =
			verify_lane_of(finding->sl2vl, read->lane_count);
	}
}

static struct view *read_back(const struct full_sweep *sweep)
{
	const struct view *planned = sweep->planner->planned;
	const struct program *program = sweep->planner->program;
	struct plan *read = lft_shadow_snapshot(&program->shadow, planned->plan->switch_count,
						planned->plan->lid_count);

	read->engine = planned->plan->engine;
	sl2vl_snapshot(&program->sl2vl, planned->plan, read);
	plan_copy_trees(read, planned->plan);
	/* Backwards, so that the first finding of a block is the one that remains. */
	for (size_t i = sweep->finding_count; i--;)
		put_back(read, planned->fabric, &sweep->findings[i]);

	struct view *view = view_create(fabric_copy(planned->fabric), read);

	plan_put(read);
	return view;
}

static void finish(struct full_sweep *sweep, struct view *readback)
{
	view_put(sweep->readback);
	sweep->readback = readback;
	sweep->stage = FULL_IDLE;
	sweep->done = sweep->begun;
}

static const char *why_unread(const struct full_sweep *sweep, uint32_t sw)
{
	const struct survey *survey = survey_of(sweep);
	uint32_t port0 = survey_port0(survey, sw);

	if (survey->ports[port0].health.mute || window_is_silent(survey->window, port0))
		return "could not be read, since the switch does not answer";
	if (lft_shadow_is_failing(&sweep->planner->program->shadow, sw))
		return "is in doubt, since the switch does not take what is written to it";
	return "could not be read, since it keeps changing, or the switch refuses";
}

void full_sweep_note_round_ended(struct full_sweep *sweep)
{
	const struct survey *survey = survey_of(sweep);

	if (sweep->stage != FULL_MENDING)
		return;
	if (sweep->planner->failed) {
		full_sweep_fail(sweep, "no safe routes were found");
		return;
	}

	uint32_t sw = find_unread(sweep);

	if (sw == NO_INDEX) {
		finish(sweep, read_back(sweep));
	} else if (sweep->pass + 1 < MAX_PASSES) {
		begin_pass(sweep, sweep->pass + 1);
	} else {
		error_format(&sweep->failure, "the table of %s %s",
			     port_label(survey->fabric, survey_port0(survey, sw)).text,
			     why_unread(sweep, sw));
		finish(sweep, NULL);
	}
}

void full_sweep_fail(struct full_sweep *sweep, const char *reason)
{
	error_format(&sweep->failure, "%s", reason);
	sweep->begun = sweep->asked;
	finish(sweep, NULL);
}
