#include "sweep/program/mft.h"

#include <stdlib.h>
#include <sys/param.h>

#include "mad/capabilities.h"
#include "sweep/discover/attributes.h"
#include "util/alloc.h"

enum { MAX_FAILURES = 3 };

/* What one SMP carries: a mask of some ports for each MLID of a block, as in union smp_data. */
struct mft_unit {
	uint64_t want[MFT_BLOCK_WORDS], held[MFT_BLOCK_WORDS];
	/*
	 * Bits that are certainly 0 in the switch. Unlike `held`, this survives distrust of the
	 * switch's tables, and accounts for writes that were not acknowledged.
	 */
	uint64_t surely_clear[MFT_BLOCK_WORDS];
	bool known;
};

struct mft_state {
	struct mft_unit *units; /* By block, then position. */
	size_t capacity;
	uint32_t block_count, position_count;
	uint32_t table_epoch;
	uint32_t cursor;
	unsigned failures; /* Rounds in a row with a failure. */
	bool pruned; /* The last pruning got to its end. */
	bool current; /* Nothing is left to write. */
	bool refuses_top;
	/* The MFT cannot be written, so the trees were computed around what it holds. */
	bool is_fixed;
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

static unsigned block_size(const struct mft_writer *writer)
{
	return writer->survey->codec->mlids_per_block;
}

static unsigned mask_ports(const struct mft_writer *writer)
{
	return writer->survey->codec->ports_per_mask;
}

/* The units of a block, by position; NULL if the block is beyond those that we keep. */
static struct mft_unit *units_of(const struct mft_state *state, uint32_t block)
{
	return block < state->block_count ? &state->units[(size_t)block * state->position_count]
					  : NULL;
}

static uint32_t unit_count(const struct mft_state *state)
{
	return state->block_count * state->position_count;
}

static void cover_blocks(struct mft_writer *writer, uint32_t sw, uint32_t count)
{
	const struct fabric *fabric = writer->survey->fabric;
	struct mft_state *state = &writer->switches[sw];

	count = MIN(count, howmany(fabric->switches[sw].mft_capacity, block_size(writer)));
	if (count <= state->block_count)
		return;
	state->block_count = count;
	state->position_count = fabric_switch_node(fabric, sw)->port_count / mask_ports(writer) + 1;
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

static void want_tree(struct mft_writer *writer, const struct fabric *fabric, uint32_t mlid_index,
		      const struct multicast_tree *tree)
{
	uint64_t(*ports)[MFT_PORT_WORDS] = xcalloc(fabric->switch_count, sizeof(*ports));
	uint32_t block = mlid_index / block_size(writer), index = mlid_index % block_size(writer);
	unsigned width = mask_ports(writer);

	for (size_t i = 0; i < tree->count; i++)
		bitset_add(ports[fabric_switch_of(fabric, tree->ports[i])],
			   fabric->ports[tree->ports[i]].number);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		struct mft_state *state = &writer->switches[sw];
		struct mft_unit *units = units_of(state, block);

		for (uint32_t position = 0; units && position < state->position_count; position++) {
			uint64_t mask = mft_mask_get(ports[sw], width, position);

			state->current &= mft_mask_get(units[position].want, width, index) == mask;
			mft_mask_set(units[position].want, width, index, mask);
		}
	}
	free(ports);
}

/* After a few failures a switch is given up on, or it would keep all other hosts from joining. */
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
	const struct mft_unit *units =
		units_of(&writer->switches[sw], mlid_index / block_size(writer));
	const struct node *node = fabric_switch_node(writer->survey->fabric, sw);
	unsigned width = mask_ports(writer), index = mlid_index % block_size(writer);

	for (unsigned number = 1; units && number <= node->port_count; number++)
		if (!(mft_mask_get(units[number / width].surely_clear, width, index) >>
			      number % width &
		      1))
			index_list_add(ports, node->first_port + number);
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
		MAX(writer->blocks_wanted, howmany(groups->mlid_index_end, block_size(writer)));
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

	return FIRST_MLID +
	       MIN(state_of(writer, port0)->block_count * block_size(writer), capacity) - 1;
}

static bool needs_top(const struct mft_writer *writer, uint32_t port0)
{
	return has_top(writer, port0) &&
	       survey_switch_of(writer->survey, port0)->info.mft_top != top_of(writer, port0);
}

static void fill_top(const struct smp_request *request, union smp_data *data)
{
	const struct mft_writer *writer = request->owner;

	switch_info_copy(writer->survey, request->subject, &data->switch_info);
	data->switch_info.mft_top = top_of(writer, request->subject);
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
		switch_info_take(writer->survey, request->subject, &result->data->switch_info);
	} else if (result->outcome != SMP_REJECTED) {
		note_failure(request, result);
		return;
	}
	/*
	 * Some firmware has the capability bit but refuses MulticastFDBTop (OpenSM, commit
	 * 8a9021d1).
	 */
	state_of(writer, request->subject)->refuses_top =
		!result->detached && needs_top(writer, request->subject);
	send_next_unit(writer, request->subject);
}

static struct mft_unit *unit_at(const struct mft_state *state, struct smp_modifier modifier)
{
	return &state->units[modifier.block * state->position_count + modifier.position];
}

static struct mft_unit *unit_of(const struct smp_request *request)
{
	return unit_at(state_of(request->owner, request->subject), request->modifier);
}

static struct smp_modifier modifier_of(const struct mft_state *state, uint32_t index)
{
	return MODIFIER(.block = index / state->position_count,
			.position = index % state->position_count);
}

/* What word `i` of the unit should be once this step is over. */
static uint64_t goal(const struct mft_writer *writer, const struct mft_unit *unit, unsigned i)
{
	if (writer->step == MFT_CLEAR)
		return 0;
	return writer->step == MFT_GRAFT ? unit->want[i] : unit->want[i] & unit->held[i];
}

static bool is_at_goal(const struct mft_writer *writer, const struct mft_unit *unit)
{
	for (unsigned i = 0; writer->step != MFT_READ && i < MFT_BLOCK_WORDS; i++)
		if (unit->held[i] != goal(writer, unit, i))
			return false;
	return unit->known;
}

static void fill_unit(const struct smp_request *request, union smp_data *data)
{
	struct mft_unit *unit = unit_of(request);

	for (unsigned i = 0; i < MFT_BLOCK_WORDS; i++) {
		data->mft[i] = goal(request->owner, unit, i);
		unit->surely_clear[i] &= ~data->mft[i];
	}
}

/*
 * Another SM's groups may go on beyond ours, and without MulticastFDBTop they stay in force. SMs
 * assign MLIDs from below, so our range grows until it includes an empty block.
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
	uint64_t any = 0;

	unit->known = result->data || (unit->known && !result->was_sent);
	if (!result->data) {
		note_failure(request, result);
		return;
	}
	for (unsigned i = 0; i < MFT_BLOCK_WORDS; i++) {
		any |= unit->held[i] = (is_read ? result->data : result->sent)->mft[i];
		unit->surely_clear[i] = ~unit->held[i];
	}
	if (is_read && any)
		look_further(writer, request->subject, request->modifier.block);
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
		survey_send(writer->survey, &top, writer, port0, UMAD_SM_ATTR_SWITCH_INFO,
			    ZERO_MODIFIER);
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

/* Reads up to the highest MulticastFDBTop. A top of 0 enables all entries, so it gives no bound. */
void mft_read(struct mft_writer *writer)
{
	const struct survey *survey = writer->survey;

	GROW(writer->switches, writer->capacity, survey->round_switch_count);
	writer->blocks_wanted = MAX(writer->blocks_wanted, 1);
	for (uint32_t sw = 0; sw < survey->round_switch_count; sw++) {
		uint32_t top = survey->switches[sw].info.mft_top;

		if (survey_is_in_service(survey, sw) && top >= FIRST_MLID &&
		    has_top(writer, fabric_switch_node(survey->fabric, sw)->first_port))
			writer->blocks_wanted = MAX(writer->blocks_wanted,
						    (top - FIRST_MLID) / block_size(writer) + 1);
	}
	cover_all(writer);
	start_step(writer, MFT_READ, NO_INDEX);
}

/* Entries above a switch's MulticastFDBTop are not in force, and may never have been written. */
static bool is_in_force(const struct mft_writer *writer, uint32_t sw, uint32_t mlid_index)
{
	const struct survey *survey = writer->survey;
	uint32_t top = survey->switches[sw].info.mft_top;

	if (!survey_is_in_service(survey, sw) ||
	    mlid_index / block_size(writer) >= writer->switches[sw].block_count)
		return false;
	return !top || FIRST_MLID + mlid_index <= top ||
	       !has_top(writer, fabric_switch_node(survey->fabric, sw)->first_port);
}

void mft_cached_ports(const struct mft_writer *writer, uint32_t sw, uint32_t mlid_index,
		      uint64_t ports[MFT_PORT_WORDS])
{
	const struct mft_unit *units =
		sw < writer->capacity
			? units_of(&writer->switches[sw], mlid_index / block_size(writer))
			: NULL;
	unsigned width = mask_ports(writer), index = mlid_index % block_size(writer);

	memset(ports, 0, MFT_PORT_WORDS * sizeof(*ports));
	for (uint32_t position = 0; units && position < writer->switches[sw].position_count;
	     position++)
		mft_mask_set(ports, width, position,
			     mft_mask_get(units[position].held, width, index));
}

static struct multicast_tree held_tree(const struct mft_writer *writer, uint32_t mlid_index)
{
	const struct fabric *fabric = writer->survey->fabric;
	struct index_list ports = { 0 };

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		const struct node *node = fabric_switch_node(fabric, sw);
		uint64_t bits[MFT_PORT_WORDS];

		if (!is_in_force(writer, sw, mlid_index))
			continue;
		mft_cached_ports(writer, sw, mlid_index, bits);
		BITSET_FOREACH (number, bits, node->port_count + 1u)
			if (!number || fabric->ports[node->first_port + number].peer != NO_INDEX)
				index_list_add(&ports, node->first_port + number);
	}
	return (struct multicast_tree){ ports.at, ports.count };
}

void mft_hand_over_trees(struct mft_writer *writer)
{
	uint32_t count = MIN(writer->block_count * block_size(writer), FABRIC_MAX_MLIDS);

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
		/*
		 * A lossy switch may never fail outright and yet never finish, so that counts as a
		 * failure.
		 */
		state->failures += survey->switches[sw].lossy;
	}
	if (pruned)
		set_cover(writer, mft_inherited_follows(writer->mft_inherited, plan) ? plan : NULL);
	return pruned;
}

/*
 * Whether a switch that was given up on can be written again. Its old branches were safe only while
 * the trees avoided it.
 */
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
		    struct smp_modifier *modifier)
{
	const struct mft_state *state = sw < writer->capacity ? &writer->switches[sw] : NULL;

	while (state && *cursor < unit_count(state)) {
		*modifier = modifier_of(state, *cursor);
		if (state->units[(*cursor)++].known)
			return true;
	}
	return false;
}

bool mft_take_found(struct mft_writer *writer, uint32_t sw, struct smp_modifier modifier,
		    const uint64_t *masks)
{
	struct mft_state *state = &writer->switches[sw];
	struct mft_unit *unit = unit_at(state, modifier);
	bool differs = false;

	for (unsigned i = 0; unit->known && i < MFT_BLOCK_WORDS; i++) {
		differs |= unit->held[i] != masks[i];
		unit->surely_clear[i] &= ~masks[i];
	}
	if (differs) {
		unit->known = state->current = false;
		set_cover(writer, NULL);
	}
	return differs;
}

bool mft_cached_block(const struct mft_writer *writer, uint32_t sw, struct smp_modifier modifier,
		      uint64_t *masks)
{
	static const struct mft_unit empty;

	if (sw >= writer->capacity || modifier.position >= writer->switches[sw].position_count ||
	    modifier.block * block_size(writer) >=
		    writer->survey->fabric->switches[sw].mft_capacity)
		return false;

	const struct mft_unit *units = units_of(&writer->switches[sw], modifier.block);

	memcpy(masks, units ? units[modifier.position].held : empty.held, sizeof(empty.held));
	return true;
}

bool mft_is_current(const struct mft_writer *writer, uint32_t sw)
{
	return sw < writer->capacity && writer->switches[sw].current &&
	       !is_writable_again(writer, sw) &&
	       writer->switches[sw].table_epoch == writer->survey->switches[sw].table_epoch;
}
