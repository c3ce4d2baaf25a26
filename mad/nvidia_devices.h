/*
 * Which devices have NVIDIA's (Mellanox's) own subnet management attributes, and the IDs of those
 * that weft uses. Their decoded forms are in mad/sm_attributes.h, and their layouts in
 * mad/nvidia.h.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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

/* The block of GeneralInfo that has the capability mask. */
enum { GENERAL_INFO_CAPABILITIES = 4 };

/* Features that make a switch forward by other tables than its LFT. */
enum adaptive_feature {
	ADAPTIVE_ROUTING = 1 << 0,
	ADAPTIVE_SHIELD = 1 << 1, /* Fault recovery. */
	ADAPTIVE_HASHING = 1 << 2,
	ADAPTIVE_PRIVATE_LFT = 1 << 3,
};

/*
 * True for ConnectX-3, SwitchX and later devices. Older firmware may not answer at all, so OpenSM
 * also goes by device ID (osm_subnet.c).
 */
static inline bool nvidia_has_extended_port_info(uint32_t vendor_id, uint16_t device_id)
{
	if (vendor_id == VENDOR_BULL && device_id >> 8 == 0x1b)
		return true;
	return nvidia_made(vendor_id) && ((device_id >= 0x1003 && device_id <= 0x10ff) ||
					  device_id >> 4 == 0xa2d || device_id >= 0xc738);
}
