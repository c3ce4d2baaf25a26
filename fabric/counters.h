/* The port counters as the performance manager publishes them, for status, metrics and reports. */
#pragma once

#include <stdint.h>

enum counter {
	COUNTER_SYMBOL_ERRORS,
	COUNTER_LINK_RECOVERIES,
	COUNTER_LINK_DOWNS,
	COUNTER_RECEIVE_ERRORS,
	COUNTER_REMOTE_PHYSICAL_ERRORS,
	COUNTER_RELAY_ERRORS,
	COUNTER_TRANSMIT_DISCARDS,
	COUNTER_TRANSMIT_CONSTRAINT_ERRORS,
	COUNTER_RECEIVE_CONSTRAINT_ERRORS,
	COUNTER_LINK_INTEGRITY_ERRORS,
	COUNTER_BUFFER_OVERRUNS,
	COUNTER_VL15_DROPS,
	COUNTER_ERROR_KINDS,
	COUNTER_TRANSMIT_BYTES = COUNTER_ERROR_KINDS,
	COUNTER_RECEIVE_BYTES,
	COUNTER_TRANSMIT_PACKETS,
	COUNTER_RECEIVE_PACKETS,
	COUNTER_TRANSMIT_WAIT, /* PortXmitWait, in ticks whose length depends on the device. */
	COUNTER_KINDS
};

struct port_counters {
	uint64_t totals[COUNTER_KINDS];
	float rates[COUNTER_KINDS]; /* Per second, between the last two readings. */
	uint64_t read_us; /* When the port was last read; 0 for never. */
};

/* By port index, as in the views. Ports beyond `count` have never been read. */
struct counters {
	struct port_counters *ports;
	uint32_t count;
};

/* The counter's name in JSON and in metrics. */
static inline const char *counter_name(enum counter counter)
{
	static const char *const names[] = {
		"symbol_errors",
		"link_recoveries",
		"link_downs",
		"receive_errors",
		"remote_physical_errors",
		"relay_errors",
		"transmit_discards",
		"transmit_constraint_errors",
		"receive_constraint_errors",
		"link_integrity_errors",
		"buffer_overruns",
		"vl15_drops",
		"transmit_bytes",
		"receive_bytes",
		"transmit_packets",
		"receive_packets",
		"transmit_wait",
	};

	return names[counter];
}
