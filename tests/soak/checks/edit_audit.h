/*
 * The checks for the seeded runs of tests/soak/faults/admin_edits.h. This module notes each edit
 * that the administrator asks of an SM, and each acknowledgement, and compares them with the P_Key
 * tables in the emulated ports. It shares no logic with weftd.
 */
#pragma once

#include "tests/soak/harness/multi_sm.h"

/*
 * The rows of edit_audit.entries. The last tenant is defined in the SMs' configuration files, and
 * one more row holds the drains.
 */
enum {
	EDIT_AUDIT_TENANTS = 3,
	FILE_TENANT = EDIT_AUDIT_TENANTS - 1,
	DRAIN_ROW = EDIT_AUDIT_TENANTS
};
enum { EDIT_AUDIT_HOSTS = 12, FIRST_EDIT_AUDIT_PKEY = 0x30 };

/* The latest request about one host in one tenant, or about draining one switch. */
struct edit_audit_entry {
	uint64_t request; /* The request's serial number; 0 if there has been none. */
	bool grants; /* The host is to be a member, or the switch is to be drained. */
	bool is_ambiguous; /* Another request was in progress, so either outcome is right. */
	unsigned asked_of; /* A bit for each SM that has had a request about this entry. */
	uint64_t answered_ns; /* When the request was acknowledged, or 0. */
	unsigned stored_by; /* A bit for each SM that the answer said has stored the edit. */

	bool has_key; /* The port's P_Key table has the tenant's key now. */
	bool has_lost_key; /* The port has lost the key since the request, and has not rebooted. */
};

struct edit_audit {
	struct multi_sm *multi_sm;
	struct sim_observer observer;
	uint32_t hosts[EDIT_AUDIT_HOSTS], switches[EDIT_AUDIT_HOSTS]; /* Ports of the emulator. */
	size_t host_count, switch_count;
	struct edit_audit_entry entries[EDIT_AUDIT_TENANTS + 1][EDIT_AUDIT_HOSTS];
	/* A bit for each SM that created or deleted the tenant. */
	unsigned redefined_by[EDIT_AUDIT_TENANTS];
	uint64_t requests;
	uint64_t under_way[MAX_SMS]; /* The request that each SM has yet to answer, or 0. */
	/* An unconfigured SM that comes and goes. Borrowed; may be NULL. */
	struct sm_harness *stray;
	bool has_seen_conflict; /* Some SM has reported a conflict between records. */
	bool has_fault;
	struct error fault; /* The first failed check. */
};

/* Borrows `multi_sm`, and replaces it as the emulator's observer. `edit_audit` must not move. */
void edit_audit_init(struct edit_audit *edit_audit, struct multi_sm *multi_sm);
/* Starts a request to `sm`. The next two functions say which entries the request changes. */
void edit_audit_begin(struct edit_audit *edit_audit, const struct sm_instance *sm);
void edit_audit_ask(struct edit_audit *edit_audit, const struct sm_instance *sm, unsigned row,
		    size_t column, bool grants);
/* Like edit_audit_ask(), for an entry that the request may or may not change. */
void edit_audit_ask_maybe(struct edit_audit *edit_audit, const struct sm_instance *sm, unsigned row,
			  size_t column, bool grants);
/* Ends the request to `sm`. `stored_by` is 0 if the request was never answered. */
void edit_audit_end(struct edit_audit *edit_audit, const struct sm_instance *sm,
		    unsigned stored_by);
/* Notes that the node has rebooted and lost its P_Key tables. */
void edit_audit_reset(struct edit_audit *edit_audit, uint32_t node);
__attribute__((format(printf, 2, 3))) void edit_audit_fault(struct edit_audit *edit_audit,
							    const char *format, ...);

/*
 * Checks a part of the fabric that has settled under `master`. `present` has a bit for each SM in
 * that part. Every acknowledged removal that any of those SMs has stored must be in force.
 * `is_whole` says that no SM is missing. Every acknowledged grant and drain must then be in force
 * too, unless a conflict was reported.
 */
void edit_audit_check(struct edit_audit *edit_audit, const struct sm_instance *master,
		      unsigned present, bool is_whole);

static inline unsigned instance_bit(const struct sm_instance *sm)
{
	return 1U << (sm - sm->multi_sm->sms);
}
