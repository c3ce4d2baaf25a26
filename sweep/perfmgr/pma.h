/* What is said to a performance management agent, and what its answers mean. */
#pragma once

#include "fabric/counter_totals.h"
#include "mad/wire.h"

enum { PMA_DATA = 64 };

/* What an agent offers beside PortCounters. */
struct pma_abilities {
	bool wide_traffic; /* PortCountersExtended. */
	bool wide_errors; /* That has all the other counters too. */
	bool transmit_wait;
};

struct pma_abilities pma_abilities_of(const uint8_t *class_port_info);
/* Fills in a whole MAD. With a bit in `clear` for any counter, it is a Set that clears those. */
void pma_request(uint8_t mad[MAD_SIZE], uint16_t attribute, uint32_t tid, uint8_t port,
		 uint32_t clear);
/* Adds PortCounters, or PortCountersExtended if `wide`, to the reading. */
void pma_decode(struct reading *reading, const uint8_t *data, bool wide,
		struct pma_abilities abilities);
/* A bit for each counter of that width that should be cleared now, lest it stick at its top. */
uint32_t pma_nearly_full(const struct reading *reading, bool wide);
