/*
 * What an administrator has asked of several managers, and been told: the judge of the seeded runs
 * in tests/soak/faults/edit_run.h. It reads the ports from the emulator, and shares no logic with weftd.
 */
#pragma once

#include "tests/soak/harness/multi_sm.h"

/* The last tenant is in the managers' files, and the row after it stands for drains. */
enum { LEDGER_TENANTS = 3, FILE_TENANT = LEDGER_TENANTS - 1, DRAIN_ROW = LEDGER_TENANTS };
enum { LEDGER_HOSTS = 12, FIRST_LEDGER_PKEY = 0x30 };

/* The last word on one host in one tenant, or on the drain of one switch. */
struct ledger_entry {
	uint64_t request; /* Its number; 0 if there has been none. */
	bool grants; /* For a drain: it is to be drained. */
	bool is_open; /* Another request was under way, so either may count. */
	unsigned asked_of; /* Bits of the members that have had any request about it. */
	uint64_t answered_ns; /* 0 unless it was acknowledged. */
	unsigned stored_by; /* Bits of members, as the answer said. */

	bool is_held; /* The port's table has the key. */
	bool is_lost; /* It has lost it since the request, and has not been reset since. */
};

struct ledger {
	struct council *council;
	struct sim_observer observer;
	uint32_t hosts[LEDGER_HOSTS], switches[LEDGER_HOSTS]; /* Ports of the emulator. */
	size_t host_count, switch_count;
	struct ledger_entry entries[LEDGER_TENANTS + 1][LEDGER_HOSTS];
	unsigned redefined_by[LEDGER_TENANTS]; /* Bits of members that created or deleted it. */
	uint64_t requests;
	uint64_t under_way[MAX_MEMBERS]; /* The request that each member has not answered, or 0. */
	struct rider *stray; /* Borrowed; may be NULL. */
	bool has_seen_conflict; /* Some manager has listed the problem. */
	bool has_fault;
	struct error fault; /* The first. */
};

/* Borrows `council`, and takes its place as the emulator's observer. `ledger` must not move. */
void ledger_init(struct ledger *ledger, struct council *council);
/* The member is given a request. The next two calls say what it is about. */
void ledger_begin(struct ledger *ledger, const struct member *member);
void ledger_ask(struct ledger *ledger, const struct member *member, unsigned row, size_t column,
		bool grants);
/* The request may or may not change that entry. */
void ledger_blur(struct ledger *ledger, const struct member *member, unsigned row, size_t column,
		 bool grants);
/* `stored_by` is 0 if the request was never answered. */
void ledger_end(struct ledger *ledger, const struct member *member, unsigned stored_by);
/* The node has lost its tables. */
void ledger_reset(struct ledger *ledger, uint32_t node);
__attribute__((format(printf, 2, 3))) void ledger_fault(struct ledger *ledger, const char *format,
							...);

/*
 * For a part of the fabric that has come to rest under `master`, with the members in `present`:
 * every acknowledged removal that one of them stored is in force. With `is_whole`, nobody is
 * missing, and so is every acknowledged grant and drain, unless a conflict over it was reported.
 */
void ledger_check(struct ledger *ledger, const struct member *master, unsigned present,
		  bool is_whole);

static inline unsigned member_bit(const struct member *member)
{
	return 1U << (member - member->council->members);
}
