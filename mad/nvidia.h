/*
 * The layouts of NVIDIA's (Mellanox's) own subnet management attributes, as far as weft uses them.
 * They are those of the open headers of NVIDIA's OpenSM. ExtendedPortInfo's is also in libibmad.
 */
#pragma once

#include "mad/nvidia_devices.h"
#include "mad/wire.h"

/* GeneralInfo: bits in the first word of the capability mask. */
enum { GENERAL_PRIVATE_LFT = 0x1, GENERAL_AR = 0x2, GENERAL_VIRTUALIZATION = 0x8000 };

/* ARInfo: each enum has a byte offset, and then the bits of that byte that mean "on". */
enum { AR_MODES = 3, AR_ON = 0x01, AR_FAULT_RECOVERY_ON = 0x10, AR_NOTIFICATIONS_ON = 0x20 };
enum { AR_MORE_MODES = 22, AR_PFRN_ON = 0x10, AR_HASHING_ON = 0x40 | 0x80 };
/* PrivateLFTInfo: the offset of the active mode, which is 0 while private LFTs are off. */
enum { PRIVATE_LFT_MODE = 3 };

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

/*
 * ExtendedPortInfo: four byte offsets, and the bit that stands for FDR10 in each. A Set takes
 * effect only with that bit at MLNX_CHANGE.
 */
enum { MLNX_CHANGE = 3, MLNX_SUPPORTED = 7, MLNX_ENABLED = 11, MLNX_ACTIVE = 15, MLNX_FDR10 = 1 };
