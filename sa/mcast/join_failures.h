/*
 * Collects the ports that cannot join a group of their partition, by cause, and raises one problem
 * `join-refused` for each cause. A link that is too slow or has too small an MTU for a group is
 * known before its host tries to join, so such a failure is foreseen.
 */
#pragma once

#include "config/config.h"
#include "fabric/affected_ports.h"
#include "fabric/groups.h"
#include "sa/records/capacity.h"

#define JOIN_REFUSED "join-refused"

/* Why a port is kept out of a group. Ports with the same MGID and reason share a problem. */
struct join_cause {
	uint8_t mgid[16];
	const char *reason;
	const char *advice; /* A string constant, or NULL for that of the kind. */
};

/* Starts zeroed. */
struct join_failures {
	struct join_failure *list;
	size_t count, capacity, port_count;
	struct guid_map by_subject, listed;
};

/* Tells causes apart, and is the subject of the cause's problem. */
uint64_t join_cause_subject(const struct join_cause *cause);
/*
 * Returns whether the link can carry a group that needs `needed`. If not, `why` says so, with
 * `holder` as the words that introduce the group's value.
 */
bool link_fits_group(struct capacity link, struct capacity needed, const char *holder,
		     struct error *why);

/* Copies the cause. `was_refused` says that the port has tried, which makes the problem critical.
 */
void join_failures_add(struct join_failures *failures, const struct join_cause *cause,
		       uint32_t port, bool was_refused);
/*
 * Adds the hosts whose links cannot carry a group that one of their partitions lists.
 * `groups` are those in force, and may be NULL. `only` is one partition to look at, or NULL for
 * all.
 */
void join_failures_foresee(struct join_failures *failures, const struct fabric *fabric,
			   const struct policy *policy, const struct config *config,
			   const struct groups *groups, const struct partition *only);
/* Raises the problems, clears all others of their kind, and frees what `failures` holds. */
void join_failures_report(struct join_failures *failures, const struct fabric *fabric,
			  struct problems *problems);
