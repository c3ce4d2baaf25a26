/*
 * The layout of InfiniBand's SMPs (IBA 14.2.1.1 and 14.2.1.2), and access to attribute fields
 * through libibmad. The sweep does not use this header; see mad/codec.h.
 */
#pragma once

#include <infiniband/mad.h>
#include <infiniband/umad_sm.h>

#include "mad/wire.h"

/* Byte offsets. */
enum {
	SMP_HOP_POINTER = 6,
	SMP_HOP_COUNT = 7,
	SMP_M_KEY = 24,
	SMP_DR_SLID = 32,
	SMP_DR_DLID = 34,
	SMP_DATA = 64,
	SMP_INITIAL_PATH = 128,
	SMP_RETURN_PATH = 192,
};

enum { SMP_DATA_SIZE = 64 };

/* In PortInfo's modifier: the sender understands extended link speeds. */
#define PORT_INFO_EXTENDED UINT32_C(0x80000000)

enum { MFT_BLOCK_SIZE = 32, MFT_MASK_PORTS = 16, MFT_POSITION_SHIFT = 28 };

/* The block of MLIDs that a MulticastForwardingTable's modifier names, without the position. */
static inline uint32_t mft_block_of(uint32_t modifier)
{
	return modifier & ((1u << MFT_POSITION_SHIFT) - 1);
}

enum { PKEY_BLOCK_SIZE = 32, GUID_BLOCK_SIZE = 8, VLARB_BLOCK_SIZE = 32 };

/* Where a Notice's DataDetails start. */
enum { NOTICE_DETAILS = 10 };

/* Builds a request that is directed all the way, with zeroed data. */
void smp_build(uint8_t mad[MAD_SIZE], uint8_t method, uint16_t attribute, uint32_t modifier,
	       uint32_t tid, const struct dr_path *path);
/* Turns such a request, if it has no hops, into a LID-routed MAD of that class. */
void smp_route_by_lid(uint8_t mad[MAD_SIZE], uint8_t class);
/* Whether `reply` is a GetResp with the attribute, modifier and route of `request`. */
bool smp_answers(const uint8_t *reply, const uint8_t *request);
/* Turns a LID-routed or directed-route request into its response, in place. */
void smp_turn_around(uint8_t mad[MAD_SIZE], uint16_t status);
/* The status, without the direction bit of a directed-route SMP. */
uint16_t smp_status(const uint8_t *mad);
/* Describes a status other than 0. Never returns NULL. */
const char *smp_status_text(uint16_t status);

/* These wrappers add the const that libibmad's field functions lack. */
static inline uint32_t field_get(const uint8_t *data, enum MAD_FIELDS field)
{
	return mad_get_field((void *)data, 0, field);
}

static inline uint64_t field_get64(const uint8_t *data, enum MAD_FIELDS field)
{
	return mad_get_field64((void *)data, 0, field);
}

static inline void field_set(uint8_t *data, enum MAD_FIELDS field, uint32_t value)
{
	mad_set_field(data, 0, field, value);
}

static inline void field_set64(uint8_t *data, enum MAD_FIELDS field, uint64_t value)
{
	mad_set_field64(data, 0, field, value);
}

/* Debian 12's libibmad predates XDR: LinkSpeedExtActive2, Supported2 and Enabled2 share a byte. */
enum { PORT_INFO_SPEEDS2 = 56, SPEEDS2_ACTIVE_SHIFT = 5, SPEEDS2_SUPPORTED_SHIFT = 3 };
