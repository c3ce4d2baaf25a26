#include "sweep/lft.h"

#include <stdlib.h>
#include <sys/param.h>

#include "sweep/attributes.h"
#include "util/alloc.h"
#include "util/bitset.h"

enum { MAX_BLOCKS = (MAX_UNICAST_LID + 1) / LFT_BLOCK_SIZE, CHAINS = 2 };

struct lft_state {
	struct lft *row; /* What the switch holds, but for the blocks below; NULL if unknown. */
	uint64_t differing[BITSET_WORDS(MAX_BLOCKS)];
	uint64_t unread[BITSET_WORDS(MAX_BLOCKS)]; /* Those of them that may be right after all. */
	uint32_t amnesias; /* The switch's count when `row` was taken. */
	uint32_t cursor;
};

void lft_release(struct lft_writer *writer)
{
	for (size_t sw = 0; sw < writer->capacity; sw++)
		lft_put(writer->switches[sw].row);
	free(writer->switches);
}

static uint32_t block_count(const struct lft *row)
{
	return row ? row->lid_count / LFT_BLOCK_SIZE : 0;
}

static const uint8_t *block_of(const struct lft *row, uint32_t block)
{
	return row->port + (size_t)block * LFT_BLOCK_SIZE;
}

static struct lft_state *state_of(const struct lft_writer *writer, uint32_t port0)
{
	return &writer->switches[fabric_switch_of(writer->survey->fabric, port0)];
}

/* Blocks */

static void send_next_block(struct lft_writer *writer, uint32_t port0);

static void fill_block(const struct smp_request *request, uint8_t *data)
{
	memcpy(data, block_of(state_of(request->owner, request->subject)->row, request->modifier),
	       LFT_BLOCK_SIZE);
}

static void on_block_written(const struct smp_request *request, const struct smp_result *result)
{
	struct lft_writer *writer = request->owner;

	if (!result->data) {
		survey_write_failed(writer->survey, request->subject, result);
		return;
	}
	writer->blocks_written++;
	bitset_remove(state_of(writer, request->subject)->differing, request->modifier);
	send_next_block(writer, request->subject);
}

static void write_block(struct lft_writer *writer, uint32_t port0, uint32_t block)
{
	static const struct smp_handler handler = { fill_block, .done = on_block_written };

	survey_send(writer->survey, &handler, writer, port0, UMAD_SM_ATTR_LINEAR_FT, block);
}

static void on_block_read(const struct smp_request *request, const struct smp_result *result)
{
	struct lft_writer *writer = request->owner;
	struct lft_state *state = state_of(writer, request->subject);
	uint32_t block = request->modifier;

	if (!result->data) {
		survey_write_failed(writer->survey, request->subject, result);
		return;
	}
	bitset_remove(state->unread, block);
	if (memcmp(result->data, block_of(state->row, block), LFT_BLOCK_SIZE) != 0) {
		write_block(writer, request->subject, block);
		return;
	}
	bitset_remove(state->differing, block);
	send_next_block(writer, request->subject);
}

/* Each reply sends the next block, so a table costs two queued requests, not hundreds. */
static void send_next_block(struct lft_writer *writer, uint32_t port0)
{
	static const struct smp_handler read = { .done = on_block_read };
	struct lft_state *state = state_of(writer, port0);
	uint32_t block = bitset_next(state->differing, MAX_BLOCKS, state->cursor);

	if (block == MAX_BLOCKS || !survey_can_write(writer->survey, port0))
		return;
	state->cursor = block + 1;
	if (bitset_has(state->unread, block))
		survey_send(writer->survey, &read, writer, port0, UMAD_SM_ATTR_LINEAR_FT, block);
	else
		write_block(writer, port0, block);
}

static void send_blocks(struct lft_writer *writer, uint32_t port0)
{
	state_of(writer, port0)->cursor = 0;
	for (int i = 0; i < CHAINS; i++)
		send_next_block(writer, port0);
}

/* SwitchInfo */

static uint32_t top_of(const struct lft_writer *writer, uint32_t sw)
{
	uint32_t capacity = writer->survey->fabric->switches[sw].lft_capacity;

	return MIN(writer->switches[sw].row->lid_count, capacity) - 1;
}

static void fill_switch_info(const struct smp_request *request, uint8_t *data)
{
	const struct lft_writer *writer = request->owner;
	uint32_t sw = fabric_switch_of(writer->survey->fabric, request->subject);

	switch_info_copy(writer->survey, request->subject, data);
	field_set(data, IB_SW_LINEAR_FDB_TOP_F, top_of(writer, sw));
	field_set(data, IB_SW_LIFE_TIME_F, writer->survey->config->switch_lifetime);
}

static void on_switch_info(const struct smp_request *request, const struct smp_result *result)
{
	struct lft_writer *writer = request->owner;

	if (!result->data) {
		survey_write_failed(writer->survey, request->subject, result);
		return;
	}
	switch_info_take(writer->survey, request->subject, result->data);
	send_blocks(writer, request->subject);
}

static bool has_top(const struct lft_writer *writer, uint32_t sw)
{
	return field_get(writer->survey->switches[sw].info, IB_SW_LINEAR_FDB_TOP_F) ==
	       top_of(writer, sw);
}

static void start_switch(struct lft_writer *writer, uint32_t sw)
{
	static const struct smp_handler handler = { fill_switch_info, .done = on_switch_info };
	struct survey *survey = writer->survey;
	uint32_t port0 = fabric_switch_node(survey->fabric, sw)->first_port;
	uint32_t lifetime = field_get(survey->switches[sw].info, IB_SW_LIFE_TIME_F);

	if (!survey_can_write(survey, port0))
		return;
	/* The top goes first, as every switch in the field has always had it. */
	if (has_top(writer, sw) && lifetime == survey->config->switch_lifetime)
		send_blocks(writer, port0);
	else
		survey_send(survey, &handler, writer, port0, UMAD_SM_ATTR_SWITCH_INFO, 0);
}

/* What to write */

static bool is_known(const struct lft_writer *writer, uint32_t sw)
{
	return sw < writer->capacity && writer->switches[sw].row &&
	       writer->switches[sw].amnesias == writer->survey->switches[sw].amnesias;
}

/* A switch without an Active link has no table worth reading, and none has one above its top. */
static void distrust(struct lft_writer *writer, uint32_t sw)
{
	const struct switch_record *record = &writer->survey->switches[sw];
	struct lft_state *state = &writer->switches[sw];
	uint32_t top = field_get(record->info, IB_SW_LINEAR_FDB_TOP_F);

	lft_put(state->row);
	*state = (struct lft_state){ .amnesias = record->amnesias };
	for (uint32_t block = 0;
	     record->live && block <= top / LFT_BLOCK_SIZE && block < MAX_BLOCKS; block++)
		bitset_add(state->unread, block);
}

static void aim_at(struct lft_writer *writer, uint32_t sw, struct lft *row)
{
	struct lft_state *state = &writer->switches[sw];
	uint32_t capacity = writer->survey->fabric->switches[sw].lft_capacity;
	uint32_t blocks = MIN(block_count(row), howmany(capacity, LFT_BLOCK_SIZE));

	if (state->row == row)
		return;
	for (uint32_t block = 0; block < blocks; block++)
		if (block >= block_count(state->row) ||
		    memcmp(block_of(row, block), block_of(state->row, block), LFT_BLOCK_SIZE) != 0)
			bitset_add(state->differing, block);
	for (uint32_t block = blocks; block < block_count(state->row); block++)
		bitset_remove(state->differing, block);
	lft_put(state->row);
	state->row = lft_get(row);
}

void lft_write(struct lft_writer *writer, const struct plan *plan, enum lft_step step)
{
	const struct fabric *fabric = writer->survey->fabric;

	GROW(writer->switches, writer->capacity, fabric->switch_count);
	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		if (!plan->lft[sw] || !fabric_switch_node(fabric, sw)->present ||
		    lft_is_ready(writer, sw) != (step == LFT_KNOWN))
			continue;
		if (!is_known(writer, sw))
			distrust(writer, sw);
		aim_at(writer, sw, plan->lft[sw]);
		start_switch(writer, sw);
	}
}

bool lft_is_ready(const struct lft_writer *writer, uint32_t sw)
{
	return is_known(writer, sw) && has_top(writer, sw) &&
	       bitset_next(writer->switches[sw].differing, MAX_BLOCKS, 0) == MAX_BLOCKS;
}

bool lft_is_current(const struct lft_writer *writer, const struct plan *plan, uint32_t sw)
{
	return lft_is_ready(writer, sw) && writer->switches[sw].row == plan->lft[sw];
}
