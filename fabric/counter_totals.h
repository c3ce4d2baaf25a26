/* From readings of counters that stick, wrap and get cleared, to totals that only rise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "fabric/counters.h"

/* What a device showed, in its own units: data is counted in words of 4 bytes. */
struct reading {
	uint64_t values[COUNTER_KINDS];
	uint32_t known, wide; /* A bit for each counter: it has a value; that is of 64 bits. */
};

/* All that is kept of a port across a restart. With `last`, nothing is counted twice. */
struct counter_record {
	uint64_t node_guid;
	uint8_t number;
	uint64_t totals[COUNTER_KINDS];
	struct reading last;
};

struct port_totals {
	struct reading last;
	uint32_t gains[COUNTER_ERROR_KINDS]; /* Between the last two readings. */
	uint64_t span_us; /* Between those; 0 while there is no rate. */
};

/* Starts zeroed. Both arrays are by port index. */
struct counter_totals {
	struct counters counters;
	struct port_totals *tallies;
	size_t capacity;
	bool changed; /* Since whoever stores it last reset this. */
};

void counter_totals_grow(struct counter_totals *counter_totals, uint32_t port_count);
/* Adds what has been counted since the last reading, and works the rates out. */
void counter_totals_enter(struct counter_totals *counter_totals, uint32_t port,
			  const struct reading *reading, uint64_t now_us);
/* For a reading that follows at once, after a clearing: it leaves the rates alone. */
void counter_totals_amend(struct counter_totals *counter_totals, uint32_t port,
			  const struct reading *reading);
/* The port is no longer being read. */
void counter_totals_drop_rates(struct counter_totals *counter_totals, uint32_t port);
/* The totals start again from 0. */
void counter_totals_clear(struct counter_totals *counter_totals, uint32_t port);
void counter_totals_release(struct counter_totals *counter_totals);
