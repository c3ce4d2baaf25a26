/*
 * The master's SA tables as a standby holds them. A weft master sends an image, which is the same
 * rows that the store keeps. Any other master is asked for standard SA records.
 */
#pragma once

#include "mad/sa_registrations.h"
#include "sa/sync/pages.h"

/*
 * Release 0.1.0 sends version 1, which holds records instead of rows. A standby reads that too, so
 * that a pair of managers can be upgraded one at a time.
 */
enum { IMAGE_VERSION = 2, OLD_IMAGE_VERSION = 1 };

enum section {
	/* An image of version 1 holds these sections in order, each after a 4-byte length. */
	SECTION_OLD_POLICY,
	SECTION_MEMBERS, /* MCMemberRecords. Other masters fill this section too. */
	SECTION_OLD_ALIASES,
	SECTION_OLD_SERVICES,
	SECTION_OLD_SUBSCRIPTIONS,
	SECTION_OLD_DRAINS,
	OLD_IMAGE_SECTIONS,
	SECTION_ROWS = OLD_IMAGE_SECTIONS,
	/* Tables of standard records. */
	SECTION_GUID_RECORDS,
	SECTION_SERVICE_RECORDS,
	SECTION_INFORM_RECORDS,
	SECTION_GROUP_PATHS, /* PathRecords to groups that SECTION_MEMBERS lacks. */
	SECTION_COUNT,
};

/* The bytes as they arrived, unchecked. Starts zeroed. */
struct master_tables {
	struct blob sections[SECTION_COUNT];
	uint64_t clock_lead_us; /* How far the master's clock is ahead of ours, modulo 2^64. */
	/* When the ServiceRecords arrived; their leases count from then. */
	uint64_t service_records_us;
};
