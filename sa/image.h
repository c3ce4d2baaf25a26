/*
 * A master's tables as they travel to a standby: the vendor attribute that doc/sa.md describes, and
 * the standby's copy of it, or of another manager's standard records.
 */
#pragma once

#include "mad/sa_registrations.h"
#include "util/rng.h"

enum { IMAGE_ATTRIBUTE = 0xff77, IMAGE_MAGIC = 0x77656674, IMAGE_VERSION = 1 };
enum { IMAGE_MAX_BYTES = 128 << 20, IMAGE_PAGE_BYTES = 60 << 10 };

/* Byte offsets in the record that a request is, and a page starts with. */
enum {
	PAGE_MAGIC = 0,
	PAGE_VERSION = 4,
	PAGE_GENERATION = 8,
	PAGE_OFFSET = 16,
	PAGE_TOTAL = 20,
	PAGE_CLOCK = 24,
	PAGE_HEADER_SIZE = 32,
};

enum section {
	/* An image holds these in this order, each after 4 bytes of length. */
	SECTION_POLICY,
	SECTION_MEMBERS,
	SECTION_ALIASES,
	SECTION_SERVICES,
	SECTION_SUBSCRIPTIONS,
	SECTION_DRAINS,
	IMAGE_SECTIONS,
	/* Tables of standard records, like SECTION_MEMBERS. */
	SECTION_GUID_RECORDS = IMAGE_SECTIONS,
	SECTION_SERVICE_RECORDS,
	SECTION_INFORM_RECORDS,
	SECTION_GROUP_PATHS, /* PathRecords to groups that SECTION_MEMBERS lacks. */
	SECTION_COUNT,
};

/* Byte offsets in the image's own records. */
enum { ALIAS_PORT = 0, ALIAS_GUID = 8, ALIAS_INDEX = 16, ALIAS_SIZE = 24 };
enum { LEASE_PORT = SERVICE_RECORD_SIZE, LEASE_END = LEASE_PORT + 8, LEASE_SIZE = LEASE_END + 8 };
enum {
	READER_LID = INFORM_RECORD_SIZE,
	READER_PKEY = READER_LID + 2,
	READER_FLOW_LABEL = READER_PKEY + 2,
	READER_SL = READER_FLOW_LABEL + 4,
	READER_HAS_GRH,
	READER_HOP_LIMIT,
	READER_TRAFFIC_CLASS,
	READER_TRUSTED,
	READER_GID = READER_LID + 16,
	READER_SIZE = READER_GID + GID_SIZE,
};

/* Owns its bytes. Starts zeroed. */
struct blob {
	uint8_t *bytes;
	size_t length, capacity;
};

/* Nothing in it has been checked. Starts zeroed. */
struct image_copy {
	struct blob sections[SECTION_COUNT];
	uint64_t clock_lead_us; /* Of the master's clock over ours, modulo 2^64. */
	uint64_t service_records_us; /* When that table came. */
};

/* Never 0. It notices change and damage, but not malice. */
static inline uint64_t image_generation(const struct blob *image)
{
	uint64_t digest = image->length;

	for (size_t at = 0; at < image->length; at += sizeof(digest)) {
		uint8_t word[sizeof(digest)] = { 0 };
		size_t left = image->length - at;

		memcpy(word, image->bytes + at, left < sizeof(word) ? left : sizeof(word));
		digest = rng_mix(digest ^ get64(word));
	}
	return digest | 1;
}
