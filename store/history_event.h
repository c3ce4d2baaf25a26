/* One entry of the history. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct history_end {
	uint64_t guid; /* The node's; 0 if there is no such end. */
	uint64_t port_guid; /* 0 for a switch's outer ports. */
	const char *name;
	unsigned port;
};

struct history_event {
	uint64_t id; /* From 1, rising by one. */
	int64_t time_us; /* Since the epoch. */
	const char *kind, *message;
	const char *problem; /* The kind of the problem that came or went; or NULL. */
	struct history_end from, to;
	uint64_t blocks, took_us; /* Of a repair. */
};
