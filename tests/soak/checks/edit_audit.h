/*
 * What an administrator has asked of several managers, and been told: the judge of the seeded runs
 * in tests/soak/faults/admin_edits.h. It reads the ports from the emulator, and shares no logic
 * with weftd.
 */
#pragma once

#include "tests/soak/harness/multi_sm.h"

/* The last tenant is in the managers' files, and the row after it stands for drains. */
enum {
	EDIT_AUDIT_TENANTS = 3,
	FILE_TENANT = EDIT_AUDIT_TENANTS - 1,
	DRAIN_ROW = EDIT_AUDIT_TENANTS
};
enum { EDIT_AUDIT_HOSTS = 12, FIRST_EDIT_AUDIT_PKEY = 0x30 };

/* The last word on one host in one tenant, or on the drain of one switch. */
struct edit_audit_entry {
	uint64_t request; /* Its number; 0 if there has been none. */
	bool grants; /* For a drain: it is to be drained. */
	bool is_open; /* Another request was under way, so either may count. */
	unsigned asked_of; /* Bits of the members that have had any request about it. */
	uint64_t answered_ns; /* 0 unless it was acknowledged. */
	unsigned stored_by; /* Bits of members, as the answer said. */

	bool is_held; /* The port's table has the key. */
	bool is_lost; /* It has lost it since the request, and has not been reset since. */
};

struct edit_audit {
	struct multi_sm *multi_sm;
	struct sim_observer observer;
	uint32_t hosts[EDIT_AUDIT_HOSTS], switches[EDIT_AUDIT_HOSTS]; /* Ports of the emulator. */
	size_t host_count, switch_count;
	struct edit_audit_entry entries[EDIT_AUDIT_TENANTS + 1][EDIT_AUDIT_HOSTS];
	unsigned redefined_by[EDIT_AUDIT_TENANTS]; /* Bits of members that created or deleted it. */
	uint64_t requests;
	uint64_t under_way[MAX_SMS]; /* The request that each member has not answered, or 0. */
	struct sm_harness *stray; /* Borrowed; may be NULL. */
	bool has_seen_conflict; /* Some manager has listed the problem. */
	bool has_fault;
	struct error fault; /* The first. */
};

/* Borrows `council`, and takes its place as the emulator's observer. `ledger` must not move. */
void edit_audit_init(struct edit_audit *edit_audit, struct multi_sm *multi_sm);
/* The member is given a request. The next two calls say what it is about. */
void edit_audit_begin(struct edit_audit *edit_audit, const struct sm_instance *sm);
void edit_audit_ask(struct edit_audit *edit_audit, const struct sm_instance *sm, unsigned row,
		    size_t column, bool grants);
/* The request may or may not change that entry. */
void edit_audit_ask_maybe(struct edit_audit *edit_audit, const struct sm_instance *sm, unsigned row,
			  size_t column, bool grants);
/* `stored_by` is 0 if the request was never answered. */
void edit_audit_end(struct edit_audit *edit_audit, const struct sm_instance *sm,
		    unsigned stored_by);
/* The node has lost its tables. */
void edit_audit_reset(struct edit_audit *edit_audit, uint32_t node);
__attribute__((format(printf, 2, 3))) void edit_audit_fault(struct edit_audit *edit_audit,
							    const char *format, ...);

/*
 * For a part of the fabric that has come to rest under `master`, with the members in `present`:
 * every acknowledged removal that one of them stored is in force. With `is_whole`, nobody is
 * missing, and so is every acknowledged grant and drain, unless a conflict over it was reported.
 */
void edit_audit_check(struct edit_audit *edit_audit, const struct sm_instance *master,
		      unsigned present, bool is_whole);

static inline unsigned instance_bit(const struct sm_instance *sm)
{
	return 1U << (sm - sm->multi_sm->sms);
}
