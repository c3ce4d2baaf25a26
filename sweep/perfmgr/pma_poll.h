/*
 * Reads the counters of one performance management agent (PMA), one request at a time: first
 * ClassPortInfo, then each cabled port. Nothing is remembered of an agent between readings, so new
 * firmware or a new redirection needs no special case.
 */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/fabric.h"
#include "mad/codec.h"

enum pma_poll_step {
	POLL_OVER,
	POLL_ASK_CAPABILITIES,
	POLL_READ_NARROW,
	POLL_READ_WIDE,
	POLL_CLEAR_NARROW,
	POLL_CLEAR_WIDE,
};

struct pma_poll {
	const struct codec *codec;
	enum pma_poll_step step;
	uint32_t agent, port; /* The agent's end port, and the port being read. */
	uint32_t only_port; /* The one port to read, or NO_INDEX for all of the agent's. */
	struct mad_address address; /* Without the P_Key index, which comes from `pkey`. */
	uint16_t pkey;
	uint8_t redirections;
	struct pma_capabilities capabilities;
	struct reading reading;
	bool reads_only; /* No counter is cleared, however full. */
	bool has_cleared; /* This port's counters were cleared, and are being read again. */
	bool has_read; /* The counters of at least one port have been read. */
};

void pma_poll_begin(struct pma_poll *poll, const struct codec *codec, const struct fabric *fabric,
		    uint32_t agent);
/* Builds the request of the present step, and returns its length. */
size_t pma_poll_request(const struct pma_poll *poll, const struct fabric *fabric, uint32_t tid,
			uint8_t mad[MAX_MAD_SIZE]);
/* Takes the packet with its TID, and moves on. Returns false if that is no whole response. */
bool pma_poll_answer(struct pma_poll *poll, const struct fabric *fabric,
		     const struct mad_packet *packet, struct counter_totals *totals,
		     uint64_t now_us);
