/*
 * All that hosts have registered with the SA: memberships, services, subscriptions and alias GUIDs.
 * This module owns those tables, and updates them when the view or the policy changes.
 */
#pragma once

#include "sa/inform/reports.h"
#include "sa/mcast/join.h"
#include "sa/mcast/policy_groups.h"
#include "sa/records/guid_record.h"
#include "sa/records/service_record.h"

struct sa_state {
	struct multicast multicast;
	struct policy_groups policy_groups;
	struct service_table services;
	struct subscriptions subscriptions;
	struct alias_editor alias_editor;
	struct notices notices;
	struct reports reports;
	struct view *view; /* The latest view that had a plan, or NULL. Holds a reference. */
};

/* Borrows its arguments. The members point at each other, so `state` must not move. */
void state_init(struct sa_state *state, struct sm_io *io, struct groups *groups,
		struct aliases *aliases, struct problems *problems);
void state_release(struct sa_state *state);

/*
 * Adds all that the tables hold to `journal`, with the leases that are left at `now_us`. A
 * ServiceKey reads as 0 unless `shows_keys`.
 */
void state_write_rows(const struct sa_state *state, struct journal *journal, uint64_t now_us,
		      bool shows_keys);
/* Empties the tables, the policy's groups included. */
void state_clear(struct sa_state *state);

/* Call this when the policy or the configuration has changed. */
void state_configure(struct sa_state *state, const struct policy *policy,
		     const struct config *config);
/* Applies the changes to the policy's groups that had to wait until their members left. */
void state_settle(struct sa_state *state, const struct policy *policy, const struct config *config);
/*
 * Takes a new view with a plan: ends the registrations of endpoints that have left, and raises
 * traps 64 and 65 for the endpoints that came and went.
 */
void state_follow(struct sa_state *state, struct view *view);
/* Expires service leases and sends Reports. Returns when to call it again. */
uint64_t state_run(struct sa_state *state);
