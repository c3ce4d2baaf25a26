#include "sweep/program/mft.h"

#include <stdlib.h>
#include <sys/param.h>

#include "mad/capabilities.h"
#include "sweep/discover/attributes.h"
#include "util/alloc.h"

enum { MAX_FAILURES = 3 };

/* What one SMP carries: 16 ports' bits for each of 32 MLIDs. */
struct mft_unit {
	uint16_t want[MFT_BLOCK_SIZE], held[MFT_BLOCK_SIZE];
	/* Unlike `held`, it outlasts distrust, and takes in writes that were not acknowledged. */
	uint16_t surely_clear[MFT_BLOCK_SIZE];
	bool known;
};

struct mft_state {
	struct mft_unit *units; /* By block, then position. */
	size_t capacity;
	uint32_t block_count, position_count;
	uint32_t table_epoch;
	uint32_t cursor;
	unsigned failures; /* Rounds in a row. */
	bool pruned; /* The last pruning got to its end. */
	bool current; /* Nothing is left to write. */
	bool refuses_top;
	bool is_fixed; /* The trees were cut on the understanding that its table stays as it is. */
};

void mft_release(struct mft_writer *writer)
{
	for (size_t sw = 0; sw < writer->capacity; sw++)
		free(writer->switches[sw].units);
	free(writer->switches);
	plan_put(writer->cover);
}

void mft_forget_failures(struct mft_writer *writer)
{
	for (size_t sw = 0; sw < writer->capacity; sw++)
		writer->switches[sw].failures = 0;
}

static void set_cover(struct mft_writer *writer, struct plan *plan)
{
	plan_get(plan);
	plan_put(writer->cover);
	writer->cover = plan;
}

static struct mft_state *state_of(const struct mft_writer *writer, uint32_t port)
{
	return &writer->switches[fabric_switch_of(writer->survey->fabric, port)];
}

static uint32_t unit_count(const struct mft_state *state)
{
	return state->block_count * state->position_count;
}

static void cover_blocks(struct mft_writer *writer, uint32_t sw, uint32_t count)
{
	const struct fabric *fabric = writer->survey->fabric;
	struct mft_state *state = &writer->switches[sw];

	count = MIN(count, howmany(fabric->switches[sw].mft_capacity, MFT_BLOCK_SIZE));
	if (count <= state->block_count)
		return;
	state->block_count = count;
	state->position_count = fabric_switch_node(fabric, sw)->port_count / MFT_MASK_PORTS + 1;
	state->current = false;
	GROW(state->units, state->capacity, unit_count(state));
}

static void cover_all(struct mft_writer *writer)
{
	writer->block_count = writer->blocks_wanted;
	for (uint32_t sw = 0; sw < writer->survey->round_switch_count; sw++)
		if (survey_is_admitted(writer->survey, sw))
			cover_blocks(writer, sw, writer->block_count);
}

/* Trees */

static void want_mask(struct mft_state *state, uint32_t mlid_index, uint32_t position,
		      uint16_t mask)
{
	uint32_t unit = mlid_index / MFT_BLOCK_SIZE * state->position_count + position;
	uint16_t *want = &state->units[unit].want[mlid_index % MFT_BLOCK_SIZE];

	state->current &= *want == mask;
	*want = mask;
}

static void want_tree(struct mft_writer *writer, const struct fabric *fabric, uint32_t mlid_index,
		      const struct multicast_tree *tree)
{
	enum { POSITIONS = NODE_MAX_PORTS / MFT_MASK_PORTS + 1 };
	uint16_t(*masks)[POSITIONS] = xcalloc(fabric->switch_count, sizeof(*masks));

	for (size_t i = 0; i < tree->count; i++) {
		unsigned number = fabric->ports[tree->ports[i]].number;

		masks[fabric_switch_of(fabric, tree->ports[i])][number / MFT_MASK_PORTS] |=
			1u << number % MFT_MASK_PORTS;
	}
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		struct mft_state *state = &writer->switches[sw];

		if (mlid_index / MFT_BLOCK_SIZE < state->block_count)
			for (uint32_t position = 0; position < state->position_count; position++)
				want_mask(state, mlid_index, position, masks[sw][position]);
	}
	free(masks);
}

/* A switch gets a few chances; after that it must not keep every other host from joining. */
static bool cannot_be_written(const struct mft_writer *writer, uint32_t sw)
{
	const struct survey *survey = writer->survey;

	return survey_is_in_service(survey, sw) &&
	       (writer->switches[sw].failures >= MAX_FAILURES ||
		survey->ports[survey_port0(survey, sw)].health.mute);
}

/* Returns whether anything has changed. */
static bool list_fixed(struct mft_writer *writer, struct index_list *fixed)
{
	bool changed = false;

	for (uint32_t sw = 0; sw < writer->survey->round_switch_count; sw++) {
		struct mft_state *state = &writer->switches[sw];
		bool was_fixed = state->is_fixed;

		state->is_fixed = cannot_be_written(writer, sw);
		changed |= state->is_fixed != was_fixed;
		if (state->is_fixed)
			index_list_add(fixed, sw);
		else if (was_fixed)
			set_cover(writer, NULL);
	}
	return changed;
}

static void list_possible_ports(const struct mft_writer *writer, uint32_t sw, uint32_t mlid_index,
				struct index_list *ports)
{
	const struct mft_state *state = &writer->switches[sw];
	const struct node *node = fabric_switch_node(writer->survey->fabric, sw);
	uint32_t block = mlid_index / MFT_BLOCK_SIZE;

	for (unsigned number = 1; block < state->block_count && number <= node->port_count;
	     number++) {
		const struct mft_unit *unit =
			&state->units[block * state->position_count + number / MFT_MASK_PORTS];

		if (!(unit->surely_clear[mlid_index % MFT_BLOCK_SIZE] >> number % MFT_MASK_PORTS &
		      1))
			index_list_add(ports, node->first_port + number);
	}
}

static void route_mlid_index(struct mft_writer *writer, const struct fabric *fabric,
			     const struct plan *plan, uint32_t mlid_index,
			     const struct index_list *fixed)
{
	struct multicast_tree tree = { 0 };
	struct index_list ports = { 0 };
	struct error err;

	if (mft_inherited_route(writer->mft_inherited, fabric, plan, mlid_index, &tree, &err) < 0)
		problems_raise(writer->survey->problems, "multicast-routing", mlid_index,
			       "MLID 0x%x is not routed: %s", FIRST_MLID + mlid_index, err.text);
	else
		problems_clear(writer->survey->problems, "multicast-routing", mlid_index);
	for (size_t i = 0; tree.count && i < fixed->count; i++)
		if (fixed->at[i] < fabric->switch_count)
			list_possible_ports(writer, fixed->at[i], mlid_index, &ports);
	multicast_exclude_frozen(fabric, plan, mlid_index,
				 &(struct multicast_tree){ ports.at, ports.count }, &tree);
	want_tree(writer, fabric, mlid_index, &tree);
	free(ports.at);
	free(tree.ports);
}

void mft_route(struct mft_writer *writer, const struct fabric *fabric, const struct plan *plan,
	       bool all)
{
	struct groups *groups = writer->groups;
	uint32_t switch_count = writer->survey->round_switch_count;
	struct index_list fixed = { 0 };

	GROW(writer->switches, writer->capacity, switch_count);
	all |= list_fixed(writer, &fixed);
	writer->blocks_wanted =
		MAX(writer->blocks_wanted, howmany(groups->mlid_index_end, MFT_BLOCK_SIZE));
	cover_all(writer);
	for (uint32_t mlid_index = 0;
	     all && mlid_index < MAX(groups->mlid_index_end, writer->mft_inherited->count);
	     mlid_index++)
		bitset_add(groups->stale, mlid_index);
	BITSET_FOREACH (mlid_index, groups->stale, FABRIC_MAX_MLIDS)
		route_mlid_index(writer, fabric, plan, mlid_index, &fixed);
	free(fixed.at);
	memset(groups->stale, 0, sizeof(groups->stale));
	groups->any_stale = false;
	writer->swaps = 0;
	mft_inherited_end_round(writer->mft_inherited);
}

/* MulticastFDBTop */

static bool has_top(const struct mft_writer *writer, uint32_t port0)
{
	return writer->survey->fabric->ports[port0].capabilities & CAP_MULTICAST_FDB_TOP &&
	       !state_of(writer, port0)->refuses_top;
}

static uint32_t top_of(const struct mft_writer *writer, uint32_t port0)
{
	const struct fabric *fabric = writer->survey->fabric;
	uint32_t capacity = fabric->switches[fabric_switch_of(fabric, port0)].mft_capacity;

	return FIRST_MLID + MIN(state_of(writer, port0)->block_count * MFT_BLOCK_SIZE, capacity) -
	       1;
}

static bool needs_top(const struct mft_writer *writer, uint32_t port0)
{
	const uint8_t *info = survey_switch_of(writer->survey, port0)->info;

	return has_top(writer, port0) &&
	       field_get(info, IB_SW_MCAST_FDB_TOP_F) != top_of(writer, port0);
}

static void fill_top(const struct smp_request *request, uint8_t *data)
{
	const struct mft_writer *writer = request->owner;

	switch_info_copy(writer->survey, request->subject, data);
	field_set(data, IB_SW_MCAST_FDB_TOP_F, top_of(writer, request->subject));
}

/* Units */

static void send_next_unit(struct mft_writer *writer, uint32_t port0);

static void note_failure(const struct smp_request *request, const struct smp_result *result)
{
	struct mft_writer *writer = request->owner;
	struct survey *survey = writer->survey;

	state_of(writer, request->subject)->failures += survey_is_first_table_failure(
		survey, fabric_switch_of(survey->fabric, request->subject), FAILED_MFT, result);
	survey_write_failed(survey, request->subject, FAILED_MFT, result);
}

static void on_top(const struct smp_request *request, const struct smp_result *result)
{
	struct mft_writer *writer = request->owner;

	if (result->data) {
		switch_info_take(writer->survey, request->subject, result->data);
	} else if (result->outcome != SMP_REJECTED) {
		note_failure(request, result);
		return;
	}
	/* Some firmware has the capability bit and not the field. */
	state_of(writer, request->subject)->refuses_top =
		!result->detached && needs_top(writer, request->subject);
	send_next_unit(writer, request->subject);
}

static struct mft_unit *unit_at(const struct mft_state *state, uint32_t modifier)
{
	uint32_t position = modifier >> MFT_POSITION_SHIFT;
	uint32_t block = mft_block_of(modifier);

	return &state->units[block * state->position_count + position];
}

static struct mft_unit *unit_of(const struct smp_request *request)
{
	return unit_at(state_of(request->owner, request->subject), request->modifier);
}

static uint32_t modifier_of(const struct mft_state *state, uint32_t index)
{
	return index % state->position_count << MFT_POSITION_SHIFT | index / state->position_count;
}

/* What the unit should hold once this step is over. */
static uint16_t goal(const struct mft_writer *writer, const struct mft_unit *unit, unsigned i)
{
	if (writer->step == MFT_CLEAR)
		return 0;
	return writer->step == MFT_GRAFT ? unit->want[i] : unit->want[i] & unit->held[i];
}

static bool is_at_goal(const struct mft_writer *writer, const struct mft_unit *unit)
{
	for (unsigned i = 0; writer->step != MFT_READ && i < MFT_BLOCK_SIZE; i++)
		if (unit->held[i] != goal(writer, unit, i))
			return false;
	return unit->known;
}

static void fill_unit(const struct smp_request *request, uint8_t *data)
{
	struct mft_unit *unit = unit_of(request);

	for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++) {
		put16(data + 2 * i, goal(request->owner, unit, i));
		unit->surely_clear[i] &= ~goal(request->owner, unit, i);
	}
}

/*
 * Another manager's groups may go on beyond ours, and without a top they stay in force. It will
 * have filled the tables from below, so ours grow until they take in an empty block.
 */
static void look_further(struct mft_writer *writer, uint32_t port0, uint32_t block)
{
	if (!has_top(writer, port0))
		writer->blocks_wanted = MAX(writer->blocks_wanted, block + 2);
}

static void on_unit(const struct smp_request *request, const struct smp_result *result)
{
	struct mft_writer *writer = request->owner;
	struct mft_unit *unit = unit_of(request);
	bool is_read = !request->handler->fill;
	uint16_t any = 0;

	unit->known = result->data || (unit->known && !result->sent);
	if (!result->data) {
		note_failure(request, result);
		return;
	}
	for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++) {
		any |= unit->held[i] = get16((is_read ? result->data : result->sent) + 2 * i);
		unit->surely_clear[i] = ~unit->held[i];
	}
	if (is_read && any)
		look_further(writer, request->subject, mft_block_of(request->modifier));
	send_next_unit(writer, request->subject);
}

static void send_unit(struct mft_writer *writer, uint32_t port0, uint32_t index)
{
	static const struct smp_handler read = { .done = on_unit, .queue = QUEUE_TABLES };
	static const struct smp_handler write = { fill_unit, on_unit, .queue = QUEUE_TABLES };
	const struct mft_state *state = state_of(writer, port0);
	bool worth_reading = !state->units[index].known && writer->step != MFT_GRAFT &&
			     survey_switch_of(writer->survey, port0)->live;

	survey_send(writer->survey, worth_reading ? &read : &write, writer, port0,
		    UMAD_SM_ATTR_MCAST_FT, modifier_of(state, index));
}

/* Moves the cursor to the step's next unit that is not at its goal. False if there is none. */
static bool find_next_unit(const struct mft_writer *writer, struct mft_state *state)
{
	uint32_t end = unit_count(state);

	if (writer->only_block != NO_INDEX) {
		state->cursor = MAX(state->cursor, writer->only_block * state->position_count);
		end = MIN(end, (writer->only_block + 1) * state->position_count);
	}
	while (state->cursor < end && is_at_goal(writer, &state->units[state->cursor]))
		state->cursor++;
	return state->cursor < end;
}

static void finish_step(const struct mft_writer *writer, struct mft_state *state)
{
	state->pruned = writer->step != MFT_GRAFT;
	state->current = writer->step == MFT_GRAFT;
	if (state->current)
		state->failures = 0;
}

static void send_next_unit(struct mft_writer *writer, uint32_t port0)
{
	static const struct smp_handler top = { fill_top, on_top, .queue = QUEUE_TABLES };
	struct mft_state *state = state_of(writer, port0);

	if (!survey_can_write_tables(writer->survey,
				     fabric_switch_of(writer->survey->fabric, port0)) ||
	    writer->survey->ports[port0].writes.failed & FAILED_MFT)
		return;
	if (find_next_unit(writer, state))
		send_unit(writer, port0, state->cursor);
	else if (writer->step == MFT_READ || writer->only_block != NO_INDEX)
		return;
	else if (needs_top(writer, port0))
		survey_send(writer->survey, &top, writer, port0, UMAD_SM_ATTR_SWITCH_INFO, 0);
	else
		finish_step(writer, state);
}

static void distrust(struct mft_state *state, uint32_t table_epoch)
{
	for (uint32_t i = 0; i < unit_count(state); i++) {
		memset(state->units[i].held, 0, sizeof(state->units[i].held));
		state->units[i].known = false;
	}
	state->table_epoch = table_epoch;
	state->current = state->refuses_top = false;
}

static void start_step(struct mft_writer *writer, enum mft_step step, uint32_t only_block)
{
	const struct survey *survey = writer->survey;

	writer->step = step;
	writer->only_block = only_block;
	for (uint32_t sw = 0; sw < survey->round_switch_count; sw++) {
		struct mft_state *state = &writer->switches[sw];

		if (!survey_is_admitted(survey, sw))
			continue;
		if (state->table_epoch != survey->switches[sw].table_epoch) {
			distrust(state, survey->switches[sw].table_epoch);
			set_cover(writer, NULL);
		}
		state->cursor = 0;
		state->pruned = false;
		state->current &= step != MFT_CLEAR;
		if (!state->current && (step != MFT_READ || survey_is_in_service(survey, sw)))
			send_next_unit(writer, fabric_switch_node(survey->fabric, sw)->first_port);
	}
}

/* A top of 0 hides nothing, and then says nothing either. */
void mft_read(struct mft_writer *writer)
{
	const struct survey *survey = writer->survey;

	GROW(writer->switches, writer->capacity, survey->round_switch_count);
	writer->blocks_wanted = MAX(writer->blocks_wanted, 1);
	for (uint32_t sw = 0; sw < survey->round_switch_count; sw++) {
		uint32_t top = field_get(survey->switches[sw].info, IB_SW_MCAST_FDB_TOP_F);

		if (survey_is_in_service(survey, sw) && top >= FIRST_MLID &&
		    has_top(writer, fabric_switch_node(survey->fabric, sw)->first_port))
			writer->blocks_wanted =
				MAX(writer->blocks_wanted, (top - FIRST_MLID) / MFT_BLOCK_SIZE + 1);
	}
	cover_all(writer);
	start_step(writer, MFT_READ, NO_INDEX);
}

/* What lies above a switch's top is not in force, and may never have been written. */
static bool is_in_force(const struct mft_writer *writer, uint32_t sw, uint32_t mlid_index)
{
	const struct survey *survey = writer->survey;
	uint32_t top = field_get(survey->switches[sw].info, IB_SW_MCAST_FDB_TOP_F);

	if (!survey_is_in_service(survey, sw) ||
	    mlid_index / MFT_BLOCK_SIZE >= writer->switches[sw].block_count)
		return false;
	return !top || FIRST_MLID + mlid_index <= top ||
	       !has_top(writer, fabric_switch_node(survey->fabric, sw)->first_port);
}

static struct multicast_tree held_tree(const struct mft_writer *writer, uint32_t mlid_index)
{
	const struct fabric *fabric = writer->survey->fabric;
	struct index_list ports = { 0 };

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		const struct mft_state *state = &writer->switches[sw];
		const struct node *node = fabric_switch_node(fabric, sw);
		uint64_t bits[BITSET_WORDS(NO_ROUTE)] = { 0 };

		if (!is_in_force(writer, sw, mlid_index))
			continue;

		const struct mft_unit *units =
			&state->units[mlid_index / MFT_BLOCK_SIZE * state->position_count];

		for (uint32_t first = 0; first <= node->port_count; first += MFT_MASK_PORTS)
			bits[first / 64] |= (uint64_t)units[first / MFT_MASK_PORTS]
						    .held[mlid_index % MFT_BLOCK_SIZE]
					    << first % 64;
		BITSET_FOREACH (number, bits, node->port_count + 1u)
			if (!number || fabric->ports[node->first_port + number].peer != NO_INDEX)
				index_list_add(&ports, node->first_port + number);
	}
	return (struct multicast_tree){ ports.at, ports.count };
}

void mft_bequeath(struct mft_writer *writer)
{
	uint32_t count = MIN(writer->block_count * MFT_BLOCK_SIZE, FABRIC_MAX_MLIDS);

	set_cover(writer, NULL);
	mft_inherited_begin(writer->mft_inherited, count);
	for (uint32_t mlid_index = 0; mlid_index < count; mlid_index++)
		mft_inherited_add(writer->mft_inherited, mlid_index, held_tree(writer, mlid_index));
}

void mft_prune(struct mft_writer *writer)
{
	start_step(writer, MFT_PRUNE, NO_INDEX);
}

void mft_clear(struct mft_writer *writer)
{
	start_step(writer, MFT_CLEAR, NO_INDEX);
}

static bool is_step_complete(const struct mft_writer *writer)
{
	for (uint32_t sw = 0; sw < writer->survey->round_switch_count; sw++)
		if (survey_is_admitted(writer->survey, sw) && !writer->switches[sw].current &&
		    find_next_unit(writer, &writer->switches[sw]))
			return false;
	return true;
}

bool mft_swap(struct mft_writer *writer)
{
	uint32_t block = writer->swaps / 2;

	if (block >= writer->block_count ||
	    !(writer->swaps ? is_step_complete(writer) : mft_cover(writer) != NULL))
		return false;
	set_cover(writer, NULL); /* The tables are about to hold trees of two plans. */
	start_step(writer, writer->swaps++ % 2 ? MFT_GRAFT : MFT_PRUNE, block);
	return true;
}

bool mft_go_further(struct mft_writer *writer)
{
	if (writer->blocks_wanted == writer->block_count)
		return false;
	cover_all(writer);
	start_step(writer, writer->step, writer->only_block);
	return true;
}

/* A switch that has missed a removal may hold a branch that would close a loop. */
bool mft_is_pruned(struct mft_writer *writer, struct plan *plan)
{
	const struct survey *survey = writer->survey;
	bool pruned = true;

	for (uint32_t sw = 0; sw < survey->round_switch_count; sw++) {
		struct mft_state *state = &writer->switches[sw];

		if (!survey_is_in_service(survey, sw) || state->current || state->pruned ||
		    state->is_fixed)
			continue;
		pruned = false;
		/* It may never fail outright, and yet never finish. */
		state->failures += survey->switches[sw].lossy;
	}
	if (pruned)
		set_cover(writer, mft_inherited_follows(writer->mft_inherited, plan) ? plan : NULL);
	return pruned;
}

/* Its stray branches were safe only while nothing passed through it. */
static bool is_writable_again(const struct mft_writer *writer, uint32_t sw)
{
	return writer->switches[sw].is_fixed && !cannot_be_written(writer, sw);
}

const struct plan *mft_cover(const struct mft_writer *writer)
{
	const struct survey *survey = writer->survey;

	for (uint32_t sw = 0; sw < survey->round_switch_count; sw++)
		if (survey_is_admitted(survey, sw) &&
		    (sw >= writer->capacity ||
		     writer->switches[sw].table_epoch != survey->switches[sw].table_epoch ||
		     is_writable_again(writer, sw)))
			return NULL;
	return writer->cover;
}

void mft_graft(struct mft_writer *writer)
{
	start_step(writer, MFT_GRAFT, NO_INDEX);
}

bool mft_next_known(const struct mft_writer *writer, uint32_t sw, uint32_t *cursor,
		    uint32_t *modifier)
{
	const struct mft_state *state = sw < writer->capacity ? &writer->switches[sw] : NULL;

	while (state && *cursor < unit_count(state)) {
		*modifier = modifier_of(state, *cursor);
		if (state->units[(*cursor)++].known)
			return true;
	}
	return false;
}

bool mft_take_found(struct mft_writer *writer, uint32_t sw, uint32_t modifier, const uint8_t *data)
{
	struct mft_state *state = &writer->switches[sw];
	struct mft_unit *unit = unit_at(state, modifier);
	bool differs = false;

	for (unsigned i = 0; unit->known && i < MFT_BLOCK_SIZE; i++) {
		differs |= unit->held[i] != get16(data + 2 * i);
		unit->surely_clear[i] &= ~get16(data + 2 * i);
	}
	if (differs) {
		unit->known = state->current = false;
		set_cover(writer, NULL);
	}
	return differs;
}

bool mft_cached_block(const struct mft_writer *writer, uint32_t sw, uint32_t modifier,
		      uint8_t *data)
{
	const struct fabric *fabric = writer->survey->fabric;
	uint32_t position = modifier >> MFT_POSITION_SHIFT;
	uint32_t block = mft_block_of(modifier);

	if (sw >= writer->capacity || position >= writer->switches[sw].position_count ||
	    block >= howmany(fabric->switches[sw].mft_capacity, MFT_BLOCK_SIZE))
		return false;

	const struct mft_state *state = &writer->switches[sw];

	for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++)
		put16(data + 2 * i,
		      block < state->block_count
			      ? state->units[block * state->position_count + position].held[i]
			      : 0);
	return true;
}

bool mft_is_current(const struct mft_writer *writer, uint32_t sw)
{
	return sw < writer->capacity && writer->switches[sw].current &&
	       !is_writable_again(writer, sw) &&
	       writer->switches[sw].table_epoch == writer->survey->switches[sw].table_epoch;
}
