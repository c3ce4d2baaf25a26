/* Attributes as their agents last gave or acknowledged them. For the loop's thread only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct attr_cache {
	/*
	 * Answers as an SMP Get to that end port would, without sending one: NodeInfo, SwitchInfo,
	 * PortInfo, GUIDInfo, P_KeyTable, SL2VL, VLArb, MulticastForwardingTable and SMInfo. An
	 * M_Key reads as 0, and so do SL2VL and VLArb tables that were never written. Returns false
	 * if the port has no such attribute or block, or it is not known. Indices are those of the
	 * views.
	 */
	bool (*get)(const struct attr_cache *attr_cache, uint32_t end_port, uint16_t attribute,
		    uint32_t modifier, uint8_t data[64]);
};
