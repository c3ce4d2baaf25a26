/*
 * NVIDIA's (Mellanox's) own subnet management attributes, as far as weft uses them. The layouts are
 * those of the open headers of NVIDIA's OpenSM; ExtendedPortInfo's is also in libibmad.
 */
#pragma once

#include "mad/wire.h"

/* Bull's devices have Mellanox's chips and firmware. */
enum { VENDOR_MELLANOX = 0x2c9, VENDOR_BULL = 0x119f };

enum {
	NVIDIA_PRIVATE_LFT_INFO = 0xff10,
	NVIDIA_GENERAL_INFO = 0xff17,
	NVIDIA_AR_INFO = 0xff20,
	NVIDIA_EXTENDED_PORT_INFO = 0xff90,
	NVIDIA_VIRTUALIZATION_INFO = 0xffb0,
	NVIDIA_VPORT_STATE = 0xffb3,
};

static inline bool nvidia_made(uint32_t vendor_id)
{
	return vendor_id == VENDOR_MELLANOX || vendor_id == VENDOR_BULL;
}

/* GeneralInfo: the modifier that asks for the capability mask, and bits of its first word. */
enum { GENERAL_INFO_CAPABILITIES = 4 };
enum { GENERAL_PRIVATE_LFT = 0x1, GENERAL_AR = 0x2, GENERAL_VIRTUALIZATION = 0x8000 };

/* ARInfo: two byte offsets, each followed by the bits there that mean "on". */
enum { AR_MODES = 3, AR_ON = 0x01, AR_FAULT_RECOVERY_ON = 0x10, AR_NOTIFICATIONS_ON = 0x20 };
enum { AR_MORE_MODES = 22, AR_PFRN_ON = 0x10, AR_HASHING_ON = 0x40 | 0x80 };
/* PrivateLFTInfo: the offset of the active mode, which is 0 while they are off. */
enum { PRIVATE_LFT_MODE = 3 };

/* What makes a switch forward by other tables than its linear one. */
enum adaptive_feature {
	ADAPTIVE_ROUTING = 1 << 0,
	ADAPTIVE_SHIELD = 1 << 1, /* Fault recovery. */
	ADAPTIVE_HASHING = 1 << 2,
	ADAPTIVE_PRIVATE_LFT = 1 << 3,
};

static inline unsigned ar_info_features(const uint8_t *info)
{
	bool shield = info[AR_MODES] & AR_FAULT_RECOVERY_ON || info[AR_MORE_MODES] & AR_PFRN_ON;

	return (info[AR_MODES] & (AR_ON | AR_NOTIFICATIONS_ON) ? ADAPTIVE_ROUTING : 0) |
	       (shield ? ADAPTIVE_SHIELD : 0) |
	       (info[AR_MORE_MODES] & AR_HASHING_ON ? ADAPTIVE_HASHING : 0);
}

/* VirtualizationInfo: byte offsets. The top index is inclusive, and 0 is the physical port. */
enum { VIRTUALIZATION_CAPACITY = 0, VIRTUALIZATION_TOP = 2, VIRTUALIZATION_FLAGS = 4 };
enum { VIRTUALIZATION_ENABLED = 0x80 };

/* VPortState: a PortState in each nibble, the even index in the high one. */
enum { VPORT_STATE_BLOCK_SIZE = 128 };

static inline unsigned vport_state_shift(unsigned index)
{
	return index % 2 ? 0 : 4;
}

static inline unsigned vport_state(const uint8_t *block, unsigned index)
{
	return block[index % VPORT_STATE_BLOCK_SIZE / 2] >> vport_state_shift(index) & 15;
}

/* ExtendedPortInfo: byte offsets, and the bit for FDR10 in each. A Set needs it in the first. */
enum { MLNX_CHANGE = 3, MLNX_SUPPORTED = 7, MLNX_ENABLED = 11, MLNX_ACTIVE = 15, MLNX_FDR10 = 1 };

/* ConnectX-3, SwitchX and what came after them. Older firmware may not answer at all. */
static inline bool nvidia_has_extended_port_info(uint32_t vendor_id, uint16_t device_id)
{
	if (vendor_id == VENDOR_BULL && device_id >> 8 == 0x1b)
		return true;
	return nvidia_made(vendor_id) && ((device_id >= 0x1003 && device_id <= 0x10ff) ||
					  device_id >> 4 == 0xa2d || device_id >= 0xc738);
}
