/*
 * Access to big-endian fields, and the layout of the header that every MAD starts with (IBA
 * 13.4.2). Nothing here checks a length: callers do that first.
 */
#pragma once

#include <endian.h>
#include <infiniband/umad_types.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "mad/sm_attributes.h"

enum { MAD_SIZE = 256, MAD_HEADER_SIZE = 24 };

/* Byte offsets in the common header. */
enum {
	MAD_BASE_VERSION = 0,
	MAD_CLASS = 1,
	MAD_CLASS_VERSION = 2,
	MAD_METHOD = 3,
	MAD_STATUS = 4,
	MAD_TID = 8,
	MAD_TID_LOW = 12, /* The kernel overwrites the upper half (Linux, user_mad.c). */
	MAD_ATTRIBUTE = 16,
	MAD_MODIFIER = 20,
};

static inline uint16_t get16(const uint8_t *at)
{
	return (uint16_t)(at[0] << 8 | at[1]);
}

static inline uint32_t get32(const uint8_t *at)
{
	return (uint32_t)get16(at) << 16 | get16(at + 2);
}

static inline uint64_t get64(const uint8_t *at)
{
	return (uint64_t)get32(at) << 32 | get32(at + 4);
}

static inline void put16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value & 0xff;
}

static inline void put32(uint8_t *at, uint32_t value)
{
	put16(at, value >> 16);
	put16(at + 2, value & 0xffff);
}

static inline void put64(uint8_t *at, uint64_t value)
{
	put32(at, value >> 32);
	put32(at + 4, value & 0xffffffff);
}

static inline bool mad_is_response(const uint8_t *mad)
{
	return mad[MAD_METHOD] & UMAD_METHOD_RESP_MASK ||
	       mad[MAD_METHOD] == UMAD_METHOD_TRAP_REPRESS;
}

static inline bool mad_is_smp(const uint8_t *mad)
{
	return mad[MAD_CLASS] == UMAD_CLASS_SUBN_LID_ROUTED ||
	       mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}
