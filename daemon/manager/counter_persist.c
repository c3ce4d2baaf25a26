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

/*
 * Limits the stored ports that are not in the fabric, so that retired hardware cannot fill the
 * file.
 */
enum { MAX_UNSEEN = 1 << 18 };
enum { RECORDS_PER_SLICE = 2048 };

struct counter_persist {
	struct autosave autosave;
	struct counter_totals *counter_totals;
	/*
	 * The file's content, sorted. `last.known` is cleared once an entry has been given to its
	 * port.
	 */
	struct stored_counters *stored;
	size_t stored_count;
	uint32_t ports_seen;

	uint64_t due_us;
	/*
	 * Progress of the copy, which takes the fabric's ports first and then the `stored` entries.
	 */
	uint32_t next, port_count;
	struct stored_counters *copy; /* NULL unless a copy is being made. */
	size_t copied;
};

static int compare(const void *left, const void *right)
{
	const struct stored_counters *a = left, *b = right;

	if (a->node_guid != b->node_guid)
		return a->node_guid < b->node_guid ? -1 : 1;
	return a->number - b->number;
}

static struct store_write *collect_copy(struct autosave *autosave)
{
	struct counter_persist *persist = CONTAINER_OF(autosave, struct counter_persist, autosave);
	struct store_write *write = store_counters(persist->copy, persist->copied);

	persist->copy = NULL;
	return write;
}

struct counter_persist *counter_persist_create(struct store *store,
					       struct counter_totals *counter_totals,
					       struct sm_io *io, struct problems *problems)
{
	struct counter_persist *persist = xcalloc(1, sizeof(*persist));
	char *path = store_path(store, COUNTER_FILE);
	struct error err;

	persist->autosave = (struct autosave){ io,
					       store,
					       problems,
					       UNSAVED_COUNTERS,
					       "the counters' totals",
					       .collect = collect_copy };
	persist->counter_totals = counter_totals;
	if (counter_file_read(path, &persist->stored, &persist->stored_count, &err) < 0)
		log_warning("%s; totals that were lost start from the ports' own counters",
			    err.text);
	if (persist->stored_count)
		qsort(persist->stored, persist->stored_count, sizeof(*persist->stored), compare);
	free(path);
	return persist;
}

static struct stored_counters blank_record(const struct fabric *fabric, uint32_t port)
{
	return (struct stored_counters){ .node_guid = fabric_node_of(fabric, port)->guid,
					 .number = fabric->ports[port].number };
}

static void restore_port(struct counter_persist *persist, const struct fabric *fabric,
			 uint32_t port)
{
	struct stored_counters key = blank_record(fabric, port);
	struct stored_counters *record =
		bsearch(&key, persist->stored, persist->stored_count, sizeof(key), compare);

	if (!record || !record->last.known)
		return;
	memcpy(persist->counter_totals->counters.ports[port].totals, record->totals,
	       sizeof(record->totals));
	persist->counter_totals->readings[port].last = record->last;
	record->last.known = 0;
	/*
	 * A copy in progress does not cover this new port, and will now skip its stored entry, so
	 * the entry is added here.
	 */
	if (persist->copy && persist->next <= persist->port_count + (record - persist->stored)) {
		persist->copy[persist->copied] = *record;
		persist->copy[persist->copied++].last =
			persist->counter_totals->readings[port].last;
	}
}

static void begin_copy(struct counter_persist *persist)
{
	persist->autosave.is_due = true;
	persist->counter_totals->changed = false;
	persist->port_count = persist->counter_totals->counters.count;
	persist->copy =
		xcalloc(persist->port_count + persist->stored_count, sizeof(*persist->copy));
	persist->next = persist->copied = 0;
}

/* Copies the next slice. Returns whether the copy is complete. */
static bool copy_slice(struct counter_persist *persist, const struct fabric *fabric)
{
	const struct counter_totals *counter_totals = persist->counter_totals;
	size_t end = persist->port_count + persist->stored_count;

	for (size_t stop = MIN(end, persist->next + RECORDS_PER_SLICE); persist->next < stop;) {
		uint32_t at = persist->next++;
		struct stored_counters record;

		if (at < persist->port_count) {
			record = blank_record(fabric, at);
			record.last = counter_totals->readings[at].last;
			memcpy(record.totals, counter_totals->counters.ports[at].totals,
			       sizeof(record.totals));
		} else {
			record = persist->stored[at - persist->port_count];
		}
		if (record.last.known && persist->copied < persist->port_count + MAX_UNSEEN)
			persist->copy[persist->copied++] = record;
	}
	return persist->next == end;
}

uint64_t counter_persist_run(struct counter_persist *persist, const struct fabric *fabric,
			     uint64_t now_us)
{
	if (persist->stored_count)
		counter_totals_grow(persist->counter_totals, fabric->port_count);
	while (persist->stored_count && persist->ports_seen < fabric->port_count)
		restore_port(persist, fabric, persist->ports_seen++);
	if (persist->autosave.is_writing)
		return NO_DEADLINE;

	uint64_t due_us = persist->autosave.is_due	     ? persist->autosave.retry_us
			  : persist->counter_totals->changed ? persist->due_us
							     : NO_DEADLINE;

	if (!persist->copy && now_us < due_us)
		return due_us;
	if (!persist->copy) {
		persist->due_us = now_us + SAVE_EVERY_US;
		begin_copy(persist);
	}
	return copy_slice(persist, fabric) ? autosave_run(&persist->autosave) : now_us + SLICE_US;
}

void counter_persist_note_clearing(struct counter_persist *persist, bool all)
{
	for (size_t i = 0; all && i < persist->stored_count; i++)
		memset(persist->stored[i].totals, 0, sizeof(persist->stored[i].totals));
	persist->counter_totals->changed = true;
	persist->due_us = 0;
}

void counter_persist_flush(struct counter_persist *persist, const struct fabric *fabric)
{
	if (persist->autosave.is_writing ||
	    !(persist->autosave.is_due || persist->counter_totals->changed))
		return;
	free(persist->copy);
	begin_copy(persist);
	while (!copy_slice(persist, fabric))
		;
	autosave_flush(&persist->autosave);
}

void counter_persist_destroy(struct counter_persist *persist)
{
	if (!persist)
		return;
	free(persist->copy);
	free(persist->stored);
	free(persist);
}
