#include "sweep/lft.h"

#include <sys/param.h>

#include "sweep/attributes.h"

enum { CHAINS = 2, MAX_QUEUED = 4096 };
/* Whole tables go to a hundred switches at a time: plenty for the window, and they stay in cache.
 */
enum { MAX_CHAINS = 256 };

static struct survey *survey_of(const struct lft_writer *writer)
{
	return writer->held->survey;
}

static uint32_t port0_of(const struct lft_writer *writer, uint32_t sw)
{
	return fabric_switch_node(survey_of(writer)->fabric, sw)->first_port;
}

static uint32_t switch_of(const struct smp_request *request)
{
	return fabric_switch_of(survey_of(request->owner)->fabric, request->target);
}

static const uint8_t *block_of(const struct lft *row, uint32_t block)
{
	return row->port + (size_t)block * LFT_BLOCK_SIZE;
}

void lft_begin(struct lft_writer *writer, const struct plan *plan,
	       const struct transition *transition)
{
	writer->plan = plan;
	writer->transition = transition;
	writer->next = writer->switches_left = 0;
	memset(writer->stalled, 0, sizeof(writer->stalled));
}

/* A repair writes one block to most switches. Sharing the plan's row then spares a copy of theirs.
 */
static void share_if_last(struct lft_writer *writer, uint32_t sw, uint32_t block,
			  const uint8_t *sent)
{
	struct held_table *table = &writer->held->tables[sw];
	struct lft *row = table->row, *planned = writer->plan->lft[sw];
	size_t start = (size_t)block * LFT_BLOCK_SIZE, end = start + LFT_BLOCK_SIZE;

	if (row == planned || row->references == 1 || row->lid_count != planned->lid_count ||
	    memcmp(sent, planned->port + start, LFT_BLOCK_SIZE) != 0 ||
	    memcmp(row->port, planned->port, start) != 0 ||
	    memcmp(row->port + end, planned->port + end, row->lid_count - end) != 0)
		return;
	table->row = lft_get(planned);
	lft_put(row);
}

/* Returns whether the block was written. If not, it may be either version. */
static bool take_result(const struct smp_request *request, const struct smp_result *result)
{
	struct lft_writer *writer = request->owner;
	struct held_table *table = &writer->held->tables[switch_of(request)];

	if (result->data) {
		share_if_last(writer, switch_of(request), request->modifier, result->sent);
		held_set_block(writer->held, switch_of(request), request->modifier, result->sent);
		writer->blocks_written++;
		table->failures = 0;
		return true;
	}
	if (result->sent)
		bitset_add(table->unsure, request->modifier);
	if (result->outcome != SMP_UNREACHABLE &&
	    survey_can_write(survey_of(writer), request->target))
		table->failures++;
	survey_write_failed(survey_of(writer), request->target, result);
	survey_of(writer)->ports[request->target].troubled = true;
	return false;
}

/* Waves. A request's subject is its place in the transition. */

static void fill_ordered(const struct smp_request *request, uint8_t *data)
{
	const struct lft_writer *writer = request->owner;
	const struct block_write *write = &writer->transition->writes[request->subject];
	const uint8_t *old = block_of(writer->held->tables[write->sw].row, write->block);
	const uint8_t *new = block_of(writer->plan->lft[write->sw], write->block);

	if (writer->transition->contents) {
		memcpy(data, writer->transition->contents[request->subject], LFT_BLOCK_SIZE);
		return;
	}
	for (unsigned i = 0; i < LFT_BLOCK_SIZE; i++)
		data[i] = bitset_has(&write->renewed, i)     ? new[i]
			  : bitset_has(&write->withdrawn, i) ? NO_ROUTE
							     : old[i];
}

static void stall(struct lft_writer *writer, uint32_t block)
{
	if (writer->transition->contents)
		memset(writer->stalled, 0xff, sizeof(writer->stalled));
	bitset_add(writer->stalled, block);
}

static void queue_wave(struct lft_writer *writer, unsigned wave);

static void on_ordered(const struct smp_request *request, const struct smp_result *result)
{
	struct lft_writer *writer = request->owner;

	if (!take_result(request, result))
		stall(writer, request->modifier);
	if (result->outcome != SMP_UNREACHABLE)
		queue_wave(writer, writer->transition->writes[request->subject].wave);
}

static void queue_wave(struct lft_writer *writer, unsigned wave)
{
	static const struct smp_handler handler = { fill_ordered, .done = on_ordered };
	const struct transition *transition = writer->transition;
	struct survey *survey = survey_of(writer);

	for (; writer->next < transition->count && transition->writes[writer->next].wave == wave &&
	       window_pending(survey->window) < MAX_QUEUED;
	     writer->next++) {
		const struct block_write *write = &transition->writes[writer->next];
		uint32_t port0 = port0_of(writer, write->sw);

		if (bitset_has(writer->stalled, write->block))
			continue;
		if (!survey_can_write(survey, port0)) {
			stall(writer, write->block);
			continue;
		}
		window_submit(survey->window, &(struct smp_request){
						      .handler = &handler,
						      .owner = writer,
						      .target = port0,
						      .subject = writer->next,
						      .attribute = UMAD_SM_ATTR_LINEAR_FT,
						      .modifier = write->block,
						      .route = ROUTE_TO_AGENT,
					      });
	}
}

void lft_withdraw(struct lft_writer *writer)
{
	queue_wave(writer, 0);
}

bool lft_is_on_course(const struct lft_writer *writer)
{
	const struct transition *transition = writer->transition;

	return bitset_next(writer->stalled, LFT_MAX_BLOCKS, 0) == LFT_MAX_BLOCKS &&
	       (writer->next == transition->count || transition->writes[writer->next].wave);
}

bool lft_write_wave(struct lft_writer *writer)
{
	if (writer->next == writer->transition->count)
		return false;
	queue_wave(writer, writer->transition->writes[writer->next].wave);
	return true;
}

bool lft_lead_in(struct lft_writer *writer)
{
	return writer->next < writer->transition->lead_in && lft_write_wave(writer);
}

/* Blocks that need no order: every unsure one gets the plan's entries. */

static void write_next_unsure(struct lft_writer *writer, uint32_t sw);

static void fill_planned(const struct smp_request *request, uint8_t *data)
{
	const struct lft_writer *writer = request->owner;

	memcpy(data, block_of(writer->plan->lft[switch_of(request)], request->modifier),
	       LFT_BLOCK_SIZE);
}

static void on_unsure(const struct smp_request *request, const struct smp_result *result)
{
	if (take_result(request, result))
		write_next_unsure(request->owner, switch_of(request));
}

static void write_next_unsure(struct lft_writer *writer, uint32_t sw)
{
	static const struct smp_handler handler = { fill_planned, .done = on_unsure };
	struct held_table *table = &writer->held->tables[sw];
	uint32_t block = bitset_next(table->unsure, LFT_MAX_BLOCKS, table->cursor);

	if (block == LFT_MAX_BLOCKS || !survey_can_write(survey_of(writer), port0_of(writer, sw)))
		return;
	table->cursor = block + 1;
	survey_send(survey_of(writer), &handler, writer, port0_of(writer, sw),
		    UMAD_SM_ATTR_LINEAR_FT, block);
}

static void write_unsure(struct lft_writer *writer, uint32_t sw)
{
	writer->held->tables[sw].cursor = 0;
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
	return field_get(survey_of(writer)->switches[sw].info, IB_SW_LINEAR_FDB_TOP_F) ==
	       top_of(writer, sw);
}

static void fill_switch_info(const struct smp_request *request, uint8_t *data)
{
	const struct lft_writer *writer = request->owner;

	switch_info_copy(survey_of(writer), request->subject, data);
	field_set(data, IB_SW_LINEAR_FDB_TOP_F, top_of(writer, switch_of(request)));
	field_set(data, IB_SW_LIFE_TIME_F, survey_of(writer)->config->switch_lifetime);
}

static void on_switch_info(const struct smp_request *request, const struct smp_result *result)
{
	struct lft_writer *writer = request->owner;

	if (!result->data) {
		survey_write_failed(survey_of(writer), request->subject, result);
		return;
	}
	switch_info_take(survey_of(writer), request->subject, result->data);
	write_unsure(writer, switch_of(request));
}

/* The top goes first, as every switch in the field has always had it. */
static void write_top_and_unsure(struct lft_writer *writer, uint32_t sw)
{
	static const struct smp_handler handler = { fill_switch_info, .done = on_switch_info };
	struct survey *survey = survey_of(writer);
	uint32_t lifetime = field_get(survey->switches[sw].info, IB_SW_LIFE_TIME_F);

	held_resize(writer->held, sw, writer->plan->lft[sw]);
	if (has_top(writer, sw) && lifetime == survey->config->switch_lifetime)
		write_unsure(writer, sw);
	else
		survey_send(survey, &handler, writer, port0_of(writer, sw),
			    UMAD_SM_ATTR_SWITCH_INFO, 0);
}

static bool is_writable(const struct lft_writer *writer, uint32_t sw)
{
	return writer->plan->lft[sw] && survey_can_write(survey_of(writer), port0_of(writer, sw));
}

void lft_write_unused(struct lft_writer *writer)
{
	writer->switches_left = writer->plan->switch_count;
	lft_go_on(writer);
}

void lft_go_on(struct lft_writer *writer)
{
	const struct survey *survey = survey_of(writer);

	while (writer->switches_left && window_pending(survey->window) < MAX_CHAINS) {
		uint32_t sw = writer->plan->switch_count - writer->switches_left--;

		if (is_writable(writer, sw) &&
		    (!survey->switches[sw].live || !held_is_frozen(writer->held, sw)))
			write_top_and_unsure(writer, sw);
	}
}

void lft_write_frozen(struct lft_writer *writer)
{
	for (uint32_t sw = 0; sw < writer->plan->switch_count; sw++) {
		struct held_table *table = &writer->held->tables[sw];
		struct lft *planned = writer->plan->lft[sw];

		if (!is_writable(writer, sw) || !held_is_frozen(writer->held, sw))
			continue;
		held_resize(writer->held, sw, planned);
		for (uint32_t block = 0; block < planned->lid_count / LFT_BLOCK_SIZE; block++)
			if (memcmp(block_of(table->row, block), block_of(planned, block),
				   LFT_BLOCK_SIZE) != 0)
				bitset_add(table->unsure, block);
		/* Only a write can show that it takes them again. */
		if (held_is_sure(writer->held, sw))
			bitset_add(table->unsure, 0);
		write_top_and_unsure(writer, sw);
	}
}

bool lft_is_ready(const struct lft_writer *writer, uint32_t sw)
{
	return held_is_sure(writer->held, sw) && has_top(writer, sw);
}

bool lft_is_current(const struct lft_writer *writer, uint32_t sw)
{
	return lft_is_ready(writer, sw) && writer->held->tables[sw].row == writer->plan->lft[sw];
}
