#include "sweep/program/lft_shadow.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

enum { CHAINS = 2, MAX_FAILURES = 2 };

void lft_shadow_release(struct lft_shadow *shadow)
{
	for (size_t sw = 0; sw < shadow->capacity; sw++)
		lft_put(shadow->tables[sw].row);
	free(shadow->tables);
}

bool lft_shadow_is_sure(const struct lft_shadow *shadow, uint32_t sw)
{
	const struct lft_shadow_table *table = &shadow->tables[sw];

	return table->row && bitset_next(table->unsure, LFT_MAX_BLOCKS, 0) == LFT_MAX_BLOCKS;
}

bool lft_shadow_is_failing(const struct lft_shadow *shadow, uint32_t sw)
{
	return sw < shadow->capacity && MAX(shadow->tables[sw].failed_writes,
					    shadow->tables[sw].failed_reads) >= MAX_FAILURES;
}

void lft_shadow_forget_failures(struct lft_shadow *shadow)
{
	for (size_t sw = 0; sw < shadow->capacity; sw++)
		shadow->tables[sw].failed_writes = shadow->tables[sw].failed_reads = 0;
}

bool lft_shadow_is_frozen(const struct lft_shadow *shadow, uint32_t sw)
{
	const struct survey *survey = shadow->survey;

	return lft_shadow_is_failing(shadow, sw) ||
	       survey->ports[survey_port0(survey, sw)].health.mute || survey->switches[sw].lossy ||
	       (survey->switches[sw].live && !lft_shadow_is_sure(shadow, sw));
}

bool lft_shadow_must_rest(const struct lft_shadow *shadow, uint32_t sw)
{
	return lft_shadow_is_failing(shadow, sw) &&
	       shadow->survey->ports[survey_port0(shadow->survey, sw)].writes.failed & FAILED_LFT;
}

static void replace_row(struct lft_shadow_table *table, struct lft *row)
{
	lft_put(table->row);
	table->row = row;
}

void lft_shadow_set_block(struct lft_shadow *shadow, uint32_t sw, uint32_t block,
			  const uint8_t *ports)
{
	struct lft_shadow_table *table = &shadow->tables[sw];
	size_t offset = (size_t)block * LFT_BLOCK_SIZE;

	bitset_remove(table->unsure, block);
	bitset_add(table->unchecked, block);
	if (!memcmp(table->row->port + offset, ports, LFT_BLOCK_SIZE))
		return;
	if (table->row->references > 1)
		replace_row(table, lft_copy(table->row));
	memcpy(table->row->port + offset, ports, LFT_BLOCK_SIZE);
}

void lft_shadow_void(struct lft_shadow *shadow, uint32_t sw)
{
	uint8_t no_such_port[LFT_BLOCK_SIZE];

	memset(no_such_port, NODE_MAX_PORTS, sizeof(no_such_port));
	for (uint32_t block = 0;
	     shadow->tables[sw].row && block < shadow->tables[sw].row->lid_count / LFT_BLOCK_SIZE;
	     block++)
		lft_shadow_set_block(shadow, sw, block, no_such_port);
}

void lft_shadow_resize(struct lft_shadow *shadow, uint32_t sw, struct lft *like)
{
	struct lft_shadow_table *table = &shadow->tables[sw];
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

bool lft_shadow_share(struct lft_shadow *shadow, const struct plan *plan)
{
	bool all = true;

	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		struct lft *row = shadow->tables[sw].row, *planned = plan->lft[sw];

		if (!row || !planned || row == planned)
			continue;
		if (row->lid_count == planned->lid_count &&
		    !memcmp(row->port, planned->port, row->lid_count))
			replace_row(&shadow->tables[sw], lft_get(planned));
		else if (lft_shadow_is_sure(shadow, sw))
			all = false;
	}
	return all;
}

struct plan *lft_shadow_snapshot(const struct lft_shadow *shadow, uint32_t switch_count,
				 uint32_t lid_count)
{
	struct plan *plan = plan_create(switch_count, lid_count);

	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (lft_shadow_is_sure(shadow, sw))
			plan->lft[sw] = lft_get(shadow->tables[sw].row);
	return plan;
}

static uint8_t port_for(const struct lft_shadow *shadow, uint32_t sw, uint32_t lid)
{
	const struct lft *row = sw < shadow->capacity ? shadow->tables[sw].row : NULL;

	return row && lid < row->lid_count ? row->port[lid] : NO_ROUTE;
}

/* Where the block was voided, the switch does not forward by what it shows. */
static bool knows_block(const struct lft_shadow *shadow, uint32_t sw, uint32_t block)
{
	const struct lft_shadow_table *table = &shadow->tables[sw];
	uint32_t first = block * LFT_BLOCK_SIZE;

	if (!table->row || table->table_epoch != shadow->survey->switches[sw].table_epoch)
		return false;
	/* A row that has been read whole ends at the switch's LinearFDBTop. */
	if (first >= table->row->lid_count)
		return lft_shadow_is_sure(shadow, sw);
	return !bitset_has(table->unsure, block) && table->row->port[first] != NODE_MAX_PORTS;
}

struct held_lft lft_shadow_held(const struct lft_shadow *shadow, uint32_t sw,
				const struct lft *planned)
{
	struct held_lft held = { .row = lft_copy(planned) };
	uint32_t top = shadow->survey->switches[sw].info.lft_top;

	for (uint32_t block = 0; block < planned->lid_count / LFT_BLOCK_SIZE; block++) {
		if (!knows_block(shadow, sw, block)) {
			bitset_add(held.unknown, block);
			continue;
		}
		for (uint32_t lid = block * LFT_BLOCK_SIZE; lid < (block + 1) * LFT_BLOCK_SIZE;
		     lid++)
			held.row->port[lid] = lid <= top ? port_for(shadow, sw, lid) : NO_ROUTE;
	}
	return held;
}

/* Whether a host, or a neighbour's table, hands the switch packets for that LID. */
static bool is_fed(const struct lft_shadow *shadow, uint32_t sw, uint32_t lid)
{
	const struct fabric *fabric = shadow->survey->fabric;
	const struct node *node = fabric_switch_node(fabric, sw);

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		uint32_t peer = fabric->ports[port].peer, far = fabric_switch_of(fabric, peer);

		if (fabric->ports[port].state == PORT_ACTIVE && peer != NO_INDEX &&
		    (far == NO_INDEX || (port_for(shadow, far, lid) == fabric->ports[peer].number &&
					 !fabric->switches[far].avoided)))
			return true;
	}
	return false;
}

bool lft_shadow_has_dead_route(const struct lft_shadow *shadow, const struct view *planned,
			       uint32_t sw)
{
	const struct fabric *fabric = shadow->survey->fabric;
	const struct node *node = fabric_switch_node(fabric, sw);

	for (uint32_t lid = 1; lid < planned->lid_count; lid++) {
		uint32_t host = view_port_by_lid(planned, lid);
		uint8_t number = port_for(shadow, sw, lid);

		if (host == NO_INDEX || fabric_is_switch_port(fabric, host) ||
		    fabric->ports[host].state != PORT_ACTIVE || number > node->port_count)
			continue;

		const struct port *out = &fabric->ports[node->first_port + number];

		if ((out->peer == NO_INDEX || out->state != PORT_ACTIVE) && is_fed(shadow, sw, lid))
			return true;
	}
	return false;
}

/* Reading */

static void read_next_block(struct lft_shadow *shadow, uint32_t port0);

static void on_block(const struct smp_request *request, const struct smp_result *result)
{
	struct lft_shadow *shadow = request->owner;
	uint32_t sw = fabric_switch_of(shadow->survey->fabric, request->subject);
	struct lft_shadow_table *table = &shadow->tables[sw];

	if (!result->data) {
		table->failed_reads +=
			survey_is_first_table_failure(shadow->survey, sw, FAILED_LFT, result);
		survey_write_failed(shadow->survey, request->subject, FAILED_LFT, result);
		return;
	}
	lft_shadow_set_block(shadow, sw, request->modifier.block, result->data->lft);
	bitset_remove(table->unchecked, request->modifier.block);
	if (lft_shadow_is_sure(shadow, sw))
		table->failed_reads = 0;
	read_next_block(shadow, request->subject);
}

/* Each reply asks for the next block, so a table costs two queued requests, not hundreds. */
static void read_next_block(struct lft_shadow *shadow, uint32_t port0)
{
	static const struct smp_handler handler = { .done = on_block, .queue = QUEUE_TABLES };
	struct lft_shadow_table *table =
		&shadow->tables[fabric_switch_of(shadow->survey->fabric, port0)];
	uint32_t block = bitset_next(table->unsure, LFT_MAX_BLOCKS, table->cursor);

	if (block == LFT_MAX_BLOCKS ||
	    !survey_can_write_tables(shadow->survey,
				     fabric_switch_of(shadow->survey->fabric, port0)))
		return;
	table->cursor = block + 1;
	survey_send(shadow->survey, &handler, shadow, port0, UMAD_SM_ATTR_LINEAR_FT,
		    MODIFIER(.block = block));
}

/* A switch forwards nothing above its LinearFDBTop, so there is nothing to read there. */
static void start_row(struct lft_shadow *shadow, uint32_t sw, uint32_t lid_count)
{
	uint32_t top = shadow->survey->switches[sw].info.lft_top;
	uint32_t capacity = shadow->survey->fabric->switches[sw].lft_capacity;
	struct lft *blank =
		lft_create(roundup(MIN(MIN(top + 1, capacity), lid_count), LFT_BLOCK_SIZE));

	lft_shadow_resize(shadow, sw, blank);
	lft_put(blank);
}

bool lft_shadow_begin_round(struct lft_shadow *shadow)
{
	struct survey *survey = shadow->survey;
	bool dropped = false;

	GROW(shadow->tables, shadow->capacity, survey->round_switch_count);
	for (uint32_t sw = 0; sw < survey->round_switch_count; sw++) {
		struct survey_switch *entry = &survey->switches[sw];
		struct lft_shadow_table *table = &shadow->tables[sw];

		entry->skipped =
			window_pending_at(survey->window, QUEUE_TABLES, survey_port0(survey, sw));
		if (table->table_epoch == entry->table_epoch && survey_is_admitted(survey, sw))
			continue;
		dropped |= table->row != NULL;
		lft_put(table->row);
		*table = (struct lft_shadow_table){ .table_epoch = entry->table_epoch,
						    .failed_writes = table->failed_writes,
						    .failed_reads =
							    entry->live ? table->failed_reads : 0 };
	}
	return dropped;
}

void lft_shadow_read(struct lft_shadow *shadow, uint32_t lid_count)
{
	const struct survey *survey = shadow->survey;

	for (uint32_t sw = 0; sw < survey->round_switch_count; sw++) {
		struct lft_shadow_table *table = &shadow->tables[sw];

		/* A switch without an Active link has no table worth reading. */
		if (!survey_is_in_service(survey, sw) || lft_shadow_is_sure(shadow, sw) ||
		    lft_shadow_must_rest(shadow, sw))
			continue;
		if (!table->row)
			start_row(shadow, sw, lid_count);
		table->cursor = 0;
		for (int i = 0; i < CHAINS; i++)
			read_next_block(shadow, survey_port0(survey, sw));
	}
}
