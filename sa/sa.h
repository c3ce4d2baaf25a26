/*
 * The subnet administrator (SA). It answers hosts from the published view, and edits the multicast
 * groups and alias GUIDs, which the sweep then programs. It never sends an SMP. It runs on the
 * loop's thread.
 */
#pragma once

#include "config/config.h"
#include "fabric/aliases.h"
#include "fabric/attr_cache.h"
#include "fabric/groups.h"
#include "fabric/problems.h"
#include "fabric/view.h"
#include "mad/io.h"

struct refusal;
struct sa;

/* The SA borrows all of these until sa_destroy(). */
struct sa_context {
	struct sm_io *io;
	const struct config *config;
	struct policy *policy; /* The initial policy. The SA takes a reference. */
	struct groups *groups;
	struct aliases *aliases;
	const struct attr_cache *attr_cache;
	struct problems *problems;
};

/* Also creates the policy's multicast groups, such as the IPoIB broadcast groups. */
struct sa *sa_create(const struct sa_context *context);
void sa_destroy(struct sa *sa);
/* Borrows `config` in place of the old one, which is still valid during the call. */
void sa_configure(struct sa *sa, const struct config *config);
/* Takes a reference. The policy decides groups and SLs; the view decides who holds which key. */
void sa_set_policy(struct sa *sa, struct policy *policy);

/*
 * Takes a reference to the view. While the view has no plan, the SA answers nothing and keeps its
 * registrations. A view with a plan ends the registrations of endpoints that have left or restarted
 * since the previous one. All views are copies of one fabric, so their indices agree. A view may
 * hold ports that are not Active yet.
 */
void sa_publish(struct sa *sa, struct view *view);
/* Takes any packet of the SA class, however malformed. */
void sa_receive(struct sa *sa, const struct mad_packet *packet);
/* Does what is due, and returns when to call it again. It may edit the groups and aliases. */
uint64_t sa_run(struct sa *sa);

struct sa_load {
	/* The requests received since the start, and those dropped because a queue was full. */
	uint64_t requests, dropped;
	size_t queue_bytes;
	uint64_t joins_without_group; /* Routine joins of groups that have no listener. */
};

struct sa_load sa_load(const struct sa *sa);

/* Passes a trap on to its subscribers. `notice` is the 64 bytes that the end port sent. */
void sa_forward_trap(struct sa *sa, uint32_t port, const uint8_t *notice);
/* When sa_run() next has a Report to send. Publishing a view may bring that forward. */
uint64_t sa_reports_due(const struct sa *sa);
/* Why the port's latest multicast join was refused, or NULL; see refusals_latest(). */
const struct refusal *sa_latest_refusal(const struct sa *sa, uint64_t port_guid);
