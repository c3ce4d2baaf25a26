/*
 * The PortInfo attribute (IBA 14.2.5.6): its layout, and what a Set does. The module also
 * implements sim_port_info() of sim/port_software.h.
 */
#pragma once

#include "sim/agents/request.h"

/* Byte offsets. Where two fields share a byte, the one named first has the high bits. */
enum {
	PI_M_KEY = 0,
	PI_GID_PREFIX = 8,
	PI_LID = 16,
	PI_SM_LID = 18,
	PI_CAPABILITIES = 20,
	PI_LEASE = 26,
	PI_LOCAL_PORT = 28,
	PI_WIDTHS_ENABLED = 29,
	PI_WIDTHS_SUPPORTED = 30,
	PI_WIDTH_ACTIVE = 31,
	PI_SPEEDS_SUPPORTED_STATE = 32,
	PI_PHYSICAL_DOWN_DEFAULT = 33,
	PI_PROTECTION_LMC = 34,
	PI_SPEED_ACTIVE_ENABLED = 35,
	PI_MTU_SM_SL = 36,
	PI_VL_CAP = 37,
	PI_VL_HIGH_LIMIT = 38,
	PI_ARBITRATION_HIGH_CAP = 39,
	PI_ARBITRATION_LOW_CAP = 40,
	PI_MTU_CAP = 41,
	PI_STALL_LIFE = 42,
	PI_VLS_ENFORCEMENT = 43,
	PI_VIOLATIONS = 44,
	PI_GUID_CAP = 50,
	PI_REREGISTER_TIMEOUT = 51,
	PI_RESPONSE_TIME = 52,
	PI_THRESHOLDS = 53,
	PI_CAPABILITIES2 = 60,
	PI_EXTENDED_ACTIVE_SUPPORTED = 62,
	PI_EXTENDED_ENABLED = 63,
};

enum { PI_ENFORCE_INBOUND = 0x8, PI_ENFORCE_OUTBOUND = 0x4, PI_REREGISTER = 0x80 };

/* Applies or refuses a Set(PortInfo) for `port`. Returns whether it triggered ClientReregister. */
bool sim_port_info_set(struct sim_request *request, uint32_t port);
