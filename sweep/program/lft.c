#include "sweep/program/lft.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "sweep/discover/attributes.h"
#include "util/alloc.h"

static_assert((int)LFT_BLOCK_SIZE == (int)LIDS_PER_BLOCK, "an SMP carries one block of a plan");

enum { CHAINS = 2, MAX_QUEUED = 4096 };
/*
 * Whole LFTs go to about a hundred switches at a time. That fills the window, and the tables stay
 * in the CPU's cache.
 */
enum { MAX_CHAINS = 256 };

static struct survey *survey_of(const struct lft_writer *writer)
{
	return writer->shadow->survey;
}

static uint32_t switch_of(const struct smp_request *request)
{
	return fabric_switch_of(survey_of(request->owner)->fabric, request->target);
}

static const uint8_t *block_of(const struct lft *row, uint32_t block)
{
	return row->port + (size_t)block * LFT_BLOCK_SIZE;
}

void lft_release(struct lft_writer *writer)
{
	free(writer->awaited);
}

void lft_begin(struct lft_writer *writer, const struct plan *plan,
	       const struct transition *transition)
{
	writer->plan = plan;
	writer->transition = transition;
	writer->next = writer->end = writer->switches_left = 0;
	writer->acknowledged = writer->repairs_acknowledged = 0;
	GROW(writer->awaited, writer->awaited_capacity, transition->count);
	for (size_t i = 0; i < transition->count; i++)
		writer->awaited[i] = transition->writes[i].prerequisite_count;
}

/*
 * If this block was the last to differ, the shadow shares the plan's row. That saves copying the
 * row of each switch to which a repair writes one block.
 */
static void share_if_last(struct lft_writer *writer, uint32_t sw, uint32_t block,
			  const uint8_t *sent)
{
	struct lft_shadow_table *table = &writer->shadow->tables[sw];
	struct lft *row = table->row, *planned = writer->plan->lft[sw];
	size_t start = (size_t)block * LFT_BLOCK_SIZE, end = start + LFT_BLOCK_SIZE;

	if (!planned || row == planned || row->references == 1 ||
	    row->lid_count != planned->lid_count ||
	    memcmp(sent, planned->port + start, LFT_BLOCK_SIZE) != 0 ||
	    memcmp(row->port, planned->port, start) != 0 ||
	    memcmp(row->port + end, planned->port + end, row->lid_count - end) != 0)
		return;
	table->row = lft_get(planned);
	lft_put(row);
}

static void note_failure(const struct smp_request *request, const struct smp_result *result)
{
	struct lft_writer *writer = request->owner;
	uint32_t sw = switch_of(request);

	writer->shadow->tables[sw].failed_writes +=
		survey_is_first_table_failure(survey_of(writer), sw, FAILED_LFT, result);
	survey_write_failed(survey_of(writer), request->target, FAILED_LFT, result);
}

/* Returns whether the block was written. If not, the switch may hold the old or the new block. */
static bool take_result(const struct smp_request *request, const struct smp_result *result)
{
	struct lft_writer *writer = request->owner;
	uint32_t sw = switch_of(request);
	struct lft_shadow_table *table = &writer->shadow->tables[sw];

	if (result->data) {
		share_if_last(writer, sw, request->modifier.block, result->sent->lft);
		lft_shadow_set_block(writer->shadow, sw, request->modifier.block,
				     result->sent->lft);
		writer->blocks_written++;
		table->failed_writes = 0;
		table->failed_reads *= !lft_shadow_is_sure(writer->shadow, sw);
		return true;
	}
	if (result->was_sent && table->row)
		bitset_add(table->unsure, request->modifier.block);
	note_failure(request, result);
	return false;
}

/* Ordered writes. A request's subject is its place in the transition. */

static void fill_ordered(const struct smp_request *request, union smp_data *data)
{
	const struct lft_writer *writer = request->owner;
	const struct block_write *write = &writer->transition->writes[request->subject];
	const uint8_t *old = block_of(writer->shadow->tables[write->sw].row, write->block);
	const uint8_t *new = block_of(writer->plan->lft[write->sw], write->block);

	if (writer->transition->contents) {
		memcpy(data->lft, writer->transition->contents[request->subject], LFT_BLOCK_SIZE);
		return;
	}
	for (unsigned i = 0; i < LFT_BLOCK_SIZE; i++)
		data->lft[i] = bitset_has(&write->renewed, i)	  ? new[i]
			       : bitset_has(&write->withdrawn, i) ? NO_ROUTE
								  : old[i];
}

static void send_ordered(struct lft_writer *writer, uint32_t index);

static void on_ordered(const struct smp_request *request, const struct smp_result *result)
{
	struct lft_writer *writer = request->owner;

	if (!take_result(request, result) || result->detached)
		return;

	const struct transition *transition = writer->transition;
	const struct block_write *write = &transition->writes[request->subject];

	writer->acknowledged++;
	writer->repairs_acknowledged += request->subject < transition->repair_count;
	for (uint32_t i = 0; i < write->follower_count; i++) {
		uint32_t follower = transition->followers[write->first_follower + i];

		if (!--writer->awaited[follower] && follower < writer->next)
			send_ordered(writer, follower);
	}
}

static void send_ordered(struct lft_writer *writer, uint32_t index)
{
	static const struct smp_handler handler = { fill_ordered, on_ordered,
						    .queue = QUEUE_TABLES };
	const struct block_write *write = &writer->transition->writes[index];
	struct survey *survey = survey_of(writer);

	if (!survey_can_write_tables(survey, write->sw))
		return;

	struct smp_request request =
		survey_smp(survey, &handler, writer, survey_port0(survey, write->sw),
			   UMAD_SM_ATTR_LINEAR_FT, MODIFIER(.block = write->block));

	request.subject = index;
	window_submit(survey->window, &request);
}

void lft_withdraw(struct lft_writer *writer)
{
	writer->end = MAX(writer->end, writer->transition->withdrawal_count);
}

void lft_repair(struct lft_writer *writer)
{
	writer->end = MAX(writer->end, writer->transition->repair_count);
}

bool lft_all_acknowledged(const struct lft_writer *writer)
{
	return writer->acknowledged == writer->end;
}

bool lft_has_repaired(const struct lft_writer *writer)
{
	return writer->repairs_acknowledged == writer->transition->repair_count;
}

/* In a lossless order, each wave waits until the whole wave before it is acknowledged. */
static bool begin_wave(struct lft_writer *writer, size_t limit)
{
	const struct block_write *writes = writer->transition->writes;

	if (writer->end >= limit || !lft_all_acknowledged(writer))
		return false;
	while (writer->end < limit && writes[writer->end].wave == writes[writer->next].wave)
		writer->end++;
	return true;
}

bool lft_write_rest(struct lft_writer *writer)
{
	if (writer->transition->contents)
		return begin_wave(writer, writer->transition->count);
	writer->end = writer->transition->count;
	return false;
}

bool lft_lead_in(struct lft_writer *writer)
{
	return begin_wave(writer, writer->transition->lead_in);
}

/* Unordered writes. Every block that is unsure gets the plan's entries. */

static void write_next_unsure(struct lft_writer *writer, uint32_t sw);

static void fill_planned(const struct smp_request *request, union smp_data *data)
{
	const struct lft_writer *writer = request->owner;

	memcpy(data->lft, block_of(writer->plan->lft[switch_of(request)], request->modifier.block),
	       LFT_BLOCK_SIZE);
}

static void on_unsure(const struct smp_request *request, const struct smp_result *result)
{
	if (take_result(request, result))
		write_next_unsure(request->owner, switch_of(request));
}

static void write_next_unsure(struct lft_writer *writer, uint32_t sw)
{
	static const struct smp_handler handler = { fill_planned, on_unsure,
						    .queue = QUEUE_TABLES };
	struct lft_shadow_table *table = &writer->shadow->tables[sw];
	uint32_t block = bitset_next(table->unsure, LFT_MAX_BLOCKS, table->cursor);

	if (block == LFT_MAX_BLOCKS || !survey_can_write_tables(survey_of(writer), sw))
		return;
	table->cursor = block + 1;
	survey_send(survey_of(writer), &handler, writer, survey_port0(survey_of(writer), sw),
		    UMAD_SM_ATTR_LINEAR_FT, MODIFIER(.block = block));
}

static void write_unsure(struct lft_writer *writer, uint32_t sw)
{
	writer->shadow->tables[sw].cursor = 0;
	for (int i = 0; i < CHAINS; i++)
		write_next_unsure(writer, sw);
}

static uint32_t top_of(const struct lft_writer *writer, uint32_t sw)
{
	return MIN(writer->plan->lid_count, survey_of(writer)->fabric->switches[sw].lft_capacity) -
	       1;
}

static bool has_top(const struct lft_writer *writer, uint32_t sw)
{
	return survey_of(writer)->switches[sw].info.lft_top == top_of(writer, sw);
}

static void fill_switch_info(const struct smp_request *request, union smp_data *data)
{
	const struct lft_writer *writer = request->owner;

	switch_info_copy(survey_of(writer), request->subject, &data->switch_info);
	data->switch_info.lft_top = top_of(writer, switch_of(request));
	data->switch_info.lifetime = survey_of(writer)->config->switch_lifetime;
}

static void on_switch_info(const struct smp_request *request, const struct smp_result *result)
{
	struct lft_writer *writer = request->owner;

	if (!result->data) {
		note_failure(request, result);
		return;
	}
	switch_info_take(survey_of(writer), request->subject, &result->data->switch_info);
	write_unsure(writer, switch_of(request));
}

/* LinearFDBTop is set before the blocks, in OpenSM's order, which is what switches are used to. */
static void write_top_and_unsure(struct lft_writer *writer, uint32_t sw)
{
	static const struct smp_handler handler = { fill_switch_info, on_switch_info,
						    .queue = QUEUE_TABLES };
	struct survey *survey = survey_of(writer);
	uint32_t lifetime = survey->switches[sw].info.lifetime;

	lft_shadow_resize(writer->shadow, sw, writer->plan->lft[sw]);
	if (has_top(writer, sw) && lifetime == survey->config->switch_lifetime)
		write_unsure(writer, sw);
	else
		survey_send(survey, &handler, writer, survey_port0(survey_of(writer), sw),
			    UMAD_SM_ATTR_SWITCH_INFO, ZERO_MODIFIER);
}

static bool is_writable(const struct lft_writer *writer, uint32_t sw)
{
	return writer->plan->lft[sw] && survey_can_write_tables(survey_of(writer), sw) &&
	       !lft_shadow_must_rest(writer->shadow, sw);
}

/*
 * Marks the blocks that differ from the plan as unsure, for a switch that the transition has left
 * out.
 */
static void doubt_what_differs(struct lft_writer *writer, uint32_t sw)
{
	struct lft_shadow_table *table = &writer->shadow->tables[sw];
	struct lft *planned = writer->plan->lft[sw];

	lft_shadow_resize(writer->shadow, sw, planned);
	for (uint32_t block = 0;
	     table->row != planned && block < planned->lid_count / LFT_BLOCK_SIZE; block++)
		if (memcmp(block_of(table->row, block), block_of(planned, block), LFT_BLOCK_SIZE) !=
		    0)
			bitset_add(table->unsure, block);
}

void lft_write_unused(struct lft_writer *writer)
{
	writer->switches_left = writer->plan->switch_count;
}

static void begin_unused(struct lft_writer *writer, uint32_t sw)
{
	bool live = survey_of(writer)->switches[sw].live;

	if (!is_writable(writer, sw) || (live && lft_shadow_is_frozen(writer->shadow, sw)))
		return;
	/* A slow switch gets its table over several rounds, whose plans may differ. */
	if (!live &&
	    (!lft_shadow_is_sure(writer->shadow, sw) || lft_shadow_is_failing(writer->shadow, sw)))
		doubt_what_differs(writer, sw);
	write_top_and_unsure(writer, sw);
}

bool lft_go_on(struct lft_writer *writer)
{
	const struct window *window = survey_of(writer)->window;

	while (writer->switches_left && window_pending(window, QUEUE_TABLES) < MAX_CHAINS)
		begin_unused(writer, writer->plan->switch_count - writer->switches_left--);
	for (; writer->next < writer->end && window_pending(window, QUEUE_TABLES) < MAX_QUEUED;
	     writer->next++)
		if (!writer->awaited[writer->next])
			send_ordered(writer, writer->next);
	return !writer->switches_left && writer->next == writer->end;
}

void lft_write_frozen(struct lft_writer *writer)
{
	for (uint32_t sw = 0; sw < writer->plan->switch_count; sw++) {
		if (!is_writable(writer, sw) || !lft_shadow_is_frozen(writer->shadow, sw))
			continue;
		doubt_what_differs(writer, sw);
		/*
		 * Block 0 is written again, since only a write can show that the switch has
		 * recovered.
		 */
		if (lft_shadow_is_sure(writer->shadow, sw) &&
		    lft_shadow_is_failing(writer->shadow, sw))
			bitset_add(writer->shadow->tables[sw].unsure, 0);
		write_top_and_unsure(writer, sw);
	}
}

bool lft_is_ready(const struct lft_writer *writer, uint32_t sw)
{
	return lft_shadow_is_sure(writer->shadow, sw) && has_top(writer, sw);
}

bool lft_is_current(const struct lft_writer *writer, uint32_t sw)
{
	return lft_is_ready(writer, sw) && writer->shadow->tables[sw].row == writer->plan->lft[sw];
}
