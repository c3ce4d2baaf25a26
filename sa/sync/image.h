/*
 * A master's tables as they travel to a standby, and the standby's copy. From weft they come as an
 * image: the rows that the store keeps. From any other master they come as standard records.
 */
#pragma once

#include "mad/sa_registrations.h"
#include "sa/sync/pages.h"

/* Release 0.1.0 sent records in place of rows. A standby reads those, so that it can be upgraded.
 */
enum { IMAGE_VERSION = 2, OLD_IMAGE_VERSION = 1 };

enum section {
	/* An old image holds these in this order, each after 4 bytes of length. */
	SECTION_OLD_POLICY,
	SECTION_MEMBERS, /* MCMemberRecords, also from any other master. */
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

/* Nothing in it has been checked. Starts zeroed. */
struct master_tables {
	struct blob sections[SECTION_COUNT];
	uint64_t clock_lead_us; /* Of the master's clock over ours, modulo 2^64. */
	uint64_t service_records_us; /* When that table came. */
};
