/*
 * The latest events, in memory and in history.db. All calls come from one thread; another one
 * writes. The file is apart from weft.db, so that no answer to a host waits for the history, and
 * trouble with it never stops the daemon: events are then kept in memory.
 */
#pragma once

#include <stdbool.h>

#include "store/history_event.h"
#include "util/error.h"

enum { HISTORY_EVENTS = 100000 };

struct history;

/* Keeps `capacity` events in `directory`, which the caller has locked; in memory only for "". */
struct history *history_open(const char *directory, size_t capacity);
/* Writes what is left. Accepts NULL. */
void history_close(struct history *history);

/* Copies the event, numbers it, and forgets the oldest if need be. Never waits for the disk. */
void history_add(struct history *history, const struct history_event *event);
/* Whether the file could not be opened, or the last write failed; `err` then says why. */
bool history_is_failing(struct history *history, struct error *err);
/* Of the newest event; 0 if there is none. */
uint64_t history_last_id(const struct history *history);
/* No event before this one is kept. */
uint64_t history_first_id(const struct history *history);
/* Borrowed until the next history_add(); NULL if it is not kept. */
const struct history_event *history_get(const struct history *history, uint64_t id);
