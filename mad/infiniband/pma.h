/*
 * InfiniBand's performance management MADs: ClassPortInfo, PortCounters and PortCountersExtended.
 * These declarations implement members of struct codec, which documents them.
 */
#pragma once

#include "mad/codec.h"

enum { PMA_DATA = 64 }; /* The byte offset of the attribute in the MAD. */

extern const uint8_t ib_counter_bits[PMA_COUNTER_KINDS];

size_t ib_build_pma(uint8_t *mad, const struct pma_request *request);
bool ib_parse_pma(const struct mad_packet *packet, enum pma_attribute asked,
		  struct pma_reply *reply);
