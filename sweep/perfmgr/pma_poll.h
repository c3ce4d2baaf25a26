/*
 * One round's talk with one performance agent, a request at a time: ClassPortInfo, then each cabled
 * port in turn. Nothing is remembered of an agent between rounds, so new firmware or a new
 * redirection needs no special case.
 */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/fabric.h"
#include "mad/codec.h"

enum pma_poll_step {
	POLL_OVER,
	POLL_ASK_ABILITIES,
	POLL_READ_NARROW,
	POLL_READ_WIDE,
	POLL_CLEAR_NARROW,
	POLL_CLEAR_WIDE,
};

struct pma_poll {
	const struct codec *codec;
	enum pma_poll_step step;
	uint32_t agent, port; /* Its end port, and the port being read. */
	struct mad_address address; /* But for the index of the P_Key. */
	uint16_t pkey;
	uint8_t redirections;
	struct pma_abilities abilities;
	struct reading reading;
	bool reads_only; /* No counter is cleared, however full. */
	bool has_cleared; /* This port, which is now read once more. */
	bool has_read; /* Any port. */
};

void pma_poll_begin(struct pma_poll *poll, const struct codec *codec, const struct fabric *fabric,
		    uint32_t agent);
/* The request of the present step. Returns its length. */
size_t pma_poll_request(const struct pma_poll *poll, const struct fabric *fabric, uint32_t tid,
			uint8_t mad[MAX_MAD_SIZE]);
/* Takes the packet with its TID, and moves on. Returns false if that is no whole response. */
bool pma_poll_answer(struct pma_poll *poll, const struct fabric *fabric,
		     const struct mad_packet *packet, struct counter_totals *totals,
		     uint64_t now_us);
