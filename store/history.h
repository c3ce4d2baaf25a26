/*
 * The history: the latest events, kept in memory and in history.db. All calls come from one thread,
 * and the module has its own thread that writes the file.
 *
 * The file is separate from weft.db, so that no SA response waits for an event to be written. If
 * the file cannot be used, the daemon goes on and keeps the events in memory.
 */
#pragma once

#include <stdbool.h>

#include "store/history_event.h"
#include "util/error.h"

enum { HISTORY_EVENTS = 100000 };

struct history;

/*
 * Keeps up to `capacity` events in `directory`, which the caller has locked. If `directory` is "",
 * the events are kept only in memory.
 */
struct history *history_open(const char *directory, size_t capacity);
/* Writes the events that are not yet stored. Accepts NULL. */
void history_close(struct history *history);

/*
 * Copies the event and gives it the next ID. If the history is full, the oldest event is dropped.
 * Never waits for the disk.
 */
void history_add(struct history *history, const struct history_event *event);
/*
 * Returns true, with the cause in `err`, if the file could not be opened or the last write failed.
 */
bool history_is_failing(struct history *history, struct error *err);
/* Returns the ID of the newest event, or 0 if there is none. */
uint64_t history_last_id(const struct history *history);
/* Returns the lowest ID that may still be in the history. */
uint64_t history_first_id(const struct history *history);
/*
 * Returns NULL if the history does not have that event. The result is valid until the next
 * history_add().
 */
const struct history_event *history_get(const struct history *history, uint64_t id);
