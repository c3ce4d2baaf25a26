/*
 * Turns readings of port counters, which saturate, wrap and get cleared, into totals that only
 * rise.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "fabric/counters.h"

/* The counters as a device reported them. Data is counted in words of 4 bytes. */
struct reading {
	uint64_t values[COUNTER_KINDS];
	/* A bit for each counter that was read, and for each that has 64 bits. */
	uint32_t known, wide;
};

/* What is stored of a port across a restart. `last` prevents counting anything twice. */
struct stored_counters {
	uint64_t node_guid;
	uint8_t number;
	uint64_t totals[COUNTER_KINDS];
	struct reading last;
};

struct port_readings {
	struct reading last;
	uint32_t gains[COUNTER_ERROR_KINDS]; /* The errors between the last two readings. */
	uint64_t span_us; /* The time between those readings; 0 while there is no rate. */
};

/* Starts zeroed. Both arrays are by port index. */
struct counter_totals {
	struct counters counters;
	struct port_readings *readings;
	size_t capacity;
	bool changed; /* The totals need storing. Whoever stores them resets this. */
};

void counter_totals_grow(struct counter_totals *counter_totals, uint32_t port_count);
/* Adds what was counted since the last reading, and computes the rates. */
void counter_totals_enter(struct counter_totals *counter_totals, uint32_t port,
			  const struct reading *reading, uint64_t now_us);
/*
 * Call it before the port's first reading is entered. The counters in the set `kinds` then gain
 * nothing by that reading, unless a stored reading shows that they have kept counting since.
 */
void counter_totals_start_from(struct counter_totals *counter_totals, uint32_t port,
			       const struct reading *reading, uint32_t kinds);
/* Takes a reading made right after the counters were cleared. The rates stay as they are. */
void counter_totals_amend(struct counter_totals *counter_totals, uint32_t port,
			  const struct reading *reading);
/* Zeroes the rates of a port that is no longer being read. */
void counter_totals_drop_rates(struct counter_totals *counter_totals, uint32_t port);
/* Resets the port's totals to 0. */
void counter_totals_clear(struct counter_totals *counter_totals, uint32_t port);
void counter_totals_release(struct counter_totals *counter_totals);
