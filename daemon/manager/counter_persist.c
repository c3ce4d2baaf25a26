#include "daemon/manager/counter_persist.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/autosave.h"
#include "store/counter_file.h"
#include "util/alloc.h"
#include "util/log.h"

#define SAVE_EVERY_US SECONDS(900)
#define SLICE_US MILLISECONDS(5)

/* Hardware that has left for good must not fill the file. */
enum { MAX_UNSEEN = 1 << 18 };
enum { RECORDS_PER_SLICE = 2048 };

struct counter_persist {
	struct autosave autosave;
	struct counter_totals *counter_totals;
	struct counter_record *stored; /* Sorted. One that has found its port knows no counter. */
	size_t stored_count;
	uint32_t ports_seen;

	uint64_t due_us;
	uint32_t next, port_count; /* Of the copy: the ports come first, then what is stored. */
	struct counter_record *copy; /* NULL unless one is being made. */
	size_t copied;
};

static int compare(const void *left, const void *right)
{
	const struct counter_record *a = left, *b = right;

	if (a->node_guid != b->node_guid)
		return a->node_guid < b->node_guid ? -1 : 1;
	return a->number - b->number;
}

static struct store_write *collect_copy(struct autosave *autosave)
{
	struct counter_persist *keeper = CONTAINER_OF(autosave, struct counter_persist, autosave);
	struct store_write *write = store_counters(keeper->copy, keeper->copied);

	keeper->copy = NULL;
	return write;
}

struct counter_persist *counter_persist_create(struct store *store,
					       struct counter_totals *counter_totals,
					       struct sm_io *io, struct problems *problems)
{
	struct counter_persist *keeper = xcalloc(1, sizeof(*keeper));
	char *path = store_path(store, COUNTER_FILE);
	struct error err;

	keeper->autosave = (struct autosave){ io,
					      store,
					      problems,
					      UNSAVED_COUNTERS,
					      "the counters' totals",
					      .collect = collect_copy };
	keeper->counter_totals = counter_totals;
	if (counter_file_read(path, &keeper->stored, &keeper->stored_count, &err) < 0)
		log_warning("%s; totals that were lost start from the ports' own counters",
			    err.text);
	if (keeper->stored_count)
		qsort(keeper->stored, keeper->stored_count, sizeof(*keeper->stored), compare);
	free(path);
	return keeper;
}

static struct counter_record blank_record(const struct fabric *fabric, uint32_t port)
{
	return (struct counter_record){ .node_guid = fabric_node_of(fabric, port)->guid,
					.number = fabric->ports[port].number };
}

static void restore_port(struct counter_persist *keeper, const struct fabric *fabric, uint32_t port)
{
	struct counter_record key = blank_record(fabric, port);
	struct counter_record *record =
		bsearch(&key, keeper->stored, keeper->stored_count, sizeof(key), compare);

	if (!record || !record->last.known)
		return;
	memcpy(keeper->counter_totals->counters.ports[port].totals, record->totals,
	       sizeof(record->totals));
	keeper->counter_totals->tallies[port].last = record->last;
	record->last.known = 0;
	/* A copy that is under way would find it in neither place. */
	if (keeper->copy && keeper->next <= keeper->port_count + (record - keeper->stored)) {
		keeper->copy[keeper->copied] = *record;
		keeper->copy[keeper->copied++].last = keeper->counter_totals->tallies[port].last;
	}
}

static void begin_copy(struct counter_persist *keeper)
{
	keeper->autosave.is_due = true;
	keeper->counter_totals->changed = false;
	keeper->port_count = keeper->counter_totals->counters.count;
	keeper->copy = xcalloc(keeper->port_count + keeper->stored_count, sizeof(*keeper->copy));
	keeper->next = keeper->copied = 0;
}

/* Returns whether the copy is whole. */
static bool copy_slice(struct counter_persist *keeper, const struct fabric *fabric)
{
	const struct counter_totals *counter_totals = keeper->counter_totals;
	size_t end = keeper->port_count + keeper->stored_count;

	for (size_t stop = MIN(end, keeper->next + RECORDS_PER_SLICE); keeper->next < stop;) {
		uint32_t at = keeper->next++;
		struct counter_record record;

		if (at < keeper->port_count) {
			record = blank_record(fabric, at);
			record.last = counter_totals->tallies[at].last;
			memcpy(record.totals, counter_totals->counters.ports[at].totals,
			       sizeof(record.totals));
		} else {
			record = keeper->stored[at - keeper->port_count];
		}
		if (record.last.known && keeper->copied < keeper->port_count + MAX_UNSEEN)
			keeper->copy[keeper->copied++] = record;
	}
	return keeper->next == end;
}

uint64_t counter_persist_run(struct counter_persist *keeper, const struct fabric *fabric,
			     uint64_t now_us)
{
	if (keeper->stored_count)
		counter_totals_grow(keeper->counter_totals, fabric->port_count);
	while (keeper->stored_count && keeper->ports_seen < fabric->port_count)
		restore_port(keeper, fabric, keeper->ports_seen++);
	if (keeper->autosave.is_writing)
		return NO_DEADLINE;

	uint64_t due_us = keeper->autosave.is_due	    ? keeper->autosave.retry_us
			  : keeper->counter_totals->changed ? keeper->due_us
							    : NO_DEADLINE;

	if (!keeper->copy && now_us < due_us)
		return due_us;
	if (!keeper->copy) {
		keeper->due_us = now_us + SAVE_EVERY_US;
		begin_copy(keeper);
	}
	return copy_slice(keeper, fabric) ? autosave_run(&keeper->autosave) : now_us + SLICE_US;
}

void counter_persist_note_clearing(struct counter_persist *keeper, bool all)
{
	for (size_t i = 0; all && i < keeper->stored_count; i++)
		memset(keeper->stored[i].totals, 0, sizeof(keeper->stored[i].totals));
	keeper->counter_totals->changed = true;
	keeper->due_us = 0;
}

void counter_persist_flush(struct counter_persist *keeper, const struct fabric *fabric)
{
	if (keeper->autosave.is_writing ||
	    !(keeper->autosave.is_due || keeper->counter_totals->changed))
		return;
	free(keeper->copy);
	begin_copy(keeper);
	while (!copy_slice(keeper, fabric))
		;
	autosave_flush(&keeper->autosave);
}

void counter_persist_destroy(struct counter_persist *keeper)
{
	if (!keeper)
		return;
	free(keeper->copy);
	free(keeper->stored);
	free(keeper);
}
