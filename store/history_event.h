/* One event of the history, as `weftctl events` shows it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A switch, or one end of a link, that an event is about. */
struct history_end {
	uint64_t guid; /* The node GUID, or 0 if the event has no such end. */
	uint64_t port_guid; /* 0 for a switch's external ports, which have no GUID. */
	const char *name;
	unsigned port;
};

struct history_event {
	uint64_t id; /* Consecutive, starting at 1. */
	int64_t time_us; /* Since the epoch. */
	const char *kind, *message;
	const char *problem; /* The kind of the problem that was raised or resolved, or NULL. */
	struct history_end from, to;
	uint64_t blocks, took_us; /* For a repair: the LFT blocks written, and the time taken. */
	const char *details; /* Further fields, as the text of a JSON object; or NULL. */
	const char *subjects; /* As store/event_subjects.h writes them; or NULL. */
	bool is_of_partitions; /* It is shown only to those who may see the partitions. */
};
