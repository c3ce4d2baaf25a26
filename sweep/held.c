#include "sweep/held.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

enum { CHAINS = 2, MAX_FAILURES = 2 };

void held_release(struct held *held)
{
	for (size_t sw = 0; sw < held->capacity; sw++)
		lft_put(held->tables[sw].row);
	free(held->tables);
}

bool held_is_sure(const struct held *held, uint32_t sw)
{
	const struct held_table *table = &held->tables[sw];

	return table->row && bitset_next(table->unsure, LFT_MAX_BLOCKS, 0) == LFT_MAX_BLOCKS;
}

bool held_is_failing(const struct held *held, uint32_t sw)
{
	return sw < held->capacity && held->tables[sw].failures >= MAX_FAILURES;
}

bool held_is_frozen(const struct held *held, uint32_t sw)
{
	const struct survey *survey = held->survey;

	return held_is_failing(held, sw) ||
	       survey->ports[fabric_switch_node(survey->fabric, sw)->first_port].mute ||
	       (survey->switches[sw].live && !held_is_sure(held, sw));
}

static void replace_row(struct held_table *table, struct lft *row)
{
	lft_put(table->row);
	table->row = row;
}

void held_set_block(struct held *held, uint32_t sw, uint32_t block, const uint8_t *ports)
{
	struct held_table *table = &held->tables[sw];
	size_t offset = (size_t)block * LFT_BLOCK_SIZE;

	bitset_remove(table->unsure, block);
	if (!memcmp(table->row->port + offset, ports, LFT_BLOCK_SIZE))
		return;
	if (table->row->references > 1)
		replace_row(table, lft_copy(table->row));
	memcpy(table->row->port + offset, ports, LFT_BLOCK_SIZE);
}

void held_resize(struct held *held, uint32_t sw, struct lft *like)
{
	struct held_table *table = &held->tables[sw];
	uint32_t old_count = table->row ? table->row->lid_count : 0;
	struct lft *row;

	if (old_count == like->lid_count)
		return;
	if (old_count) {
		row = lft_copy(like);
		memcpy(row->port, table->row->port, MIN(old_count, like->lid_count));
	} else {
		row = lft_get(like);
	}
	for (uint32_t lid = old_count; lid < like->lid_count; lid += LFT_BLOCK_SIZE)
		bitset_add(table->unsure, lid / LFT_BLOCK_SIZE);
	for (uint32_t lid = like->lid_count; lid < old_count; lid += LFT_BLOCK_SIZE)
		bitset_remove(table->unsure, lid / LFT_BLOCK_SIZE);
	replace_row(table, row);
}

bool held_share(struct held *held, const struct plan *plan)
{
	bool all = true;

	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		struct lft *row = held->tables[sw].row, *planned = plan->lft[sw];

		if (!row || !planned || row == planned)
			continue;
		if (row->lid_count == planned->lid_count &&
		    !memcmp(row->port, planned->port, row->lid_count))
			replace_row(&held->tables[sw], lft_get(planned));
		else if (held_is_sure(held, sw))
			all = false;
	}
	return all;
}

struct plan *held_snapshot(const struct held *held, uint32_t lid_count, bool with_frozen)
{
	struct plan *plan = plan_create(held->survey->fabric->switch_count, lid_count);

	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (held_is_sure(held, sw) && (with_frozen || !held_is_frozen(held, sw)))
			plan->lft[sw] = lft_get(held->tables[sw].row);
	return plan;
}

/* Reading */

static void read_next_block(struct held *held, uint32_t port0);

static void on_block(const struct smp_request *request, const struct smp_result *result)
{
	struct held *held = request->owner;

	if (!result->data) {
		survey_write_failed(held->survey, request->subject, result);
		return;
	}
	held_set_block(held, fabric_switch_of(held->survey->fabric, request->subject),
		       request->modifier, result->data);
	read_next_block(held, request->subject);
}

/* Each reply asks for the next block, so a table costs two queued requests, not hundreds. */
static void read_next_block(struct held *held, uint32_t port0)
{
	static const struct smp_handler handler = { .done = on_block };
	struct held_table *table = &held->tables[fabric_switch_of(held->survey->fabric, port0)];
	uint32_t block = bitset_next(table->unsure, LFT_MAX_BLOCKS, table->cursor);

	if (block == LFT_MAX_BLOCKS || !survey_can_write(held->survey, port0))
		return;
	table->cursor = block + 1;
	survey_send(held->survey, &handler, held, port0, UMAD_SM_ATTR_LINEAR_FT, block);
}

/* A switch forwards nothing above its top, so there is nothing to read there. */
static void start_row(struct held *held, uint32_t sw, uint32_t lid_count)
{
	uint32_t top = field_get(held->survey->switches[sw].info, IB_SW_LINEAR_FDB_TOP_F);
	uint32_t capacity = held->survey->fabric->switches[sw].lft_capacity;
	struct lft *blank =
		lft_create(roundup(MIN(MIN(top + 1, capacity), lid_count), LFT_BLOCK_SIZE));

	held_resize(held, sw, blank);
	lft_put(blank);
}

void held_read(struct held *held, uint32_t lid_count)
{
	const struct survey *survey = held->survey;

	GROW(held->tables, held->capacity, survey->fabric->switch_count);
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		const struct switch_record *record = &survey->switches[sw];
		struct held_table *table = &held->tables[sw];

		if (table->amnesias != record->amnesias || !record->known ||
		    (!record->live && !held_is_sure(held, sw))) {
			lft_put(table->row);
			*table = (struct held_table){ .amnesias = record->amnesias,
						      .failures = table->failures };
		}
		/* A switch without an Active link has no table worth reading. */
		if (!record->live || !record->known)
			continue;
		if (!table->row)
			start_row(held, sw, lid_count);
		table->cursor = 0;
		for (int i = 0; i < CHAINS; i++)
			read_next_block(held, fabric_switch_node(survey->fabric, sw)->first_port);
	}
}
