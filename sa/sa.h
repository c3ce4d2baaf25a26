/*
 * The subnet administrator. It answers hosts from the published view, and edits the multicast
 * groups; it never sends an SMP. It runs on the loop's thread.
 */
#pragma once

#include "config/config.h"
#include "fabric/aliases.h"
#include "fabric/attr_cache.h"
#include "fabric/groups.h"
#include "fabric/view.h"
#include "mad/io.h"
#include "util/problems.h"

struct refusal;
struct sa;

/* All borrowed until sa_destroy(). */
struct sa_context {
	struct sm_io *io;
	const struct config *config;
	struct policy *policy; /* The first; the SA takes a reference. */
	struct groups *groups;
	struct aliases *aliases;
	const struct attr_cache *attr_cache;
	struct problems *problems;
};

/* Makes the IPoIB broadcast groups. */
struct sa *sa_create(const struct sa_context *context);
void sa_destroy(struct sa *sa);
/* Borrows `config` in place of the old one, which is still valid during the call. */
void sa_configure(struct sa *sa, const struct config *config);
/* Takes a reference. Who holds which key is decided by the view, not by this. */
void sa_set_policy(struct sa *sa, struct policy *policy);

/*
 * Takes a reference. Without a plan in it the SA is silent, and forgets nothing. With one, it
 * drops the memberships of ports that are gone, or have restarted since the last such view.
 * All views come from one fabric, so indices agree. Ports may be about to turn Active.
 */
void sa_publish(struct sa *sa, struct view *view);
/* Any packet of the SA class, whatever it holds. */
void sa_receive(struct sa *sa, const struct mad_packet *packet);
/* Does what is due, and returns when to call it again. It may edit the groups and aliases. */
uint64_t sa_run(struct sa *sa);

struct sa_load {
	uint64_t requests, dropped; /* Since the start; the second, for want of room. */
	size_t queue_bytes;
};

struct sa_load sa_load(const struct sa *sa);

/* Passes a trap on to its subscribers: the 64 bytes of Notice that this end port sent. */
void sa_forward_trap(struct sa *sa, uint32_t port, const uint8_t *notice);
/* When sa_run() next has a Report to send. Publishing a view may bring that forward. */
uint64_t sa_reports_due(const struct sa *sa);
/* As refusals_latest() in sa/mcast/refusals.h: why the port was last refused a join, or NULL. */
const struct refusal *sa_latest_refusal(const struct sa *sa, uint64_t port_guid);
