/*
 * Keeps track of refused multicast joins. It logs them, remembers each port's latest for `weftctl
 * why`, and keeps the problems of sa/mcast/join_failures.h up to date.
 */
#pragma once

#include "fabric/problems.h"
#include "sa/mcast/join_failures.h"
#include "sa/query.h"
#include "util/log.h"

struct refusal {
	uint8_t mgid[GID_SIZE];
	uint64_t at_us; /* By the clock of struct sm_io. */
	char *reason; /* Printable ASCII. */
};

/* Starts zeroed, but for `problems`, which it borrows. */
struct refusals {
	struct problems *problems;
	struct refused_port *ports; /* Every port that was ever refused. */
	size_t count, capacity;
	struct guid_map by_guid;
	uint32_t cut_off_count; /* The ports that a refusal has left without IPoIB. */
	bool is_stale; /* The problems must be worked out again. */
	uint64_t rest_until_us;
	uint64_t last_subject; /* The latest cause, which may not be a problem yet. */
	uint64_t without_group; /* Counts the joins of refusals_count_routine(). */

	struct guid_map logged; /* Hashes of the refusals that are in the log. */
	uint32_t logged_count;
	struct log_limit log_limit;
};

void refusals_release(struct refusals *refusals);
/*
 * Notes that the requester's join was refused. `cut_off` says that the refusal keeps the requester
 * out of its IPoIB broadcast group.
 */
void refusals_add(struct refusals *refusals, const struct query *query,
		  const struct join_cause *cause, bool cut_off);
/*
 * Notes a join of a group that does not exist, by a host that did not try to create it. Linux asks
 * so whenever it has a packet for a group that has no listener, as with IGMP and MLD.
 */
void refusals_count_routine(struct refusals *refusals, const struct query *query,
			    const uint8_t *mgid);
/* Brings the problems up to date, if they are stale. Returns when to call it again. */
uint64_t refusals_report(struct refusals *refusals, const struct view *view,
			 const struct policy *policy, const struct config *config,
			 const struct groups *groups, uint64_t now_us);
void refusals_note_join(struct refusals *refusals, uint64_t port_guid, const uint8_t *mgid);
/*
 * Ends the problems of ports that have left, restarted or got other P_Keys. A NULL view ends all.
 */
void refusals_prune(struct refusals *refusals, const struct view *view);
/* NULL if the port was never refused, or has since joined that group. Valid until the next edit. */
const struct refusal *refusals_latest(const struct refusals *refusals, uint64_t port_guid);
