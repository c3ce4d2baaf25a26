/*
 * What the manager knows beyond the view, collected for `weftctl why`, `path` and other commands
 * that explain a fault.
 */
#pragma once

#include "fabric/aliases.h"
#include "fabric/attr_cache.h"
#include "fabric/counters.h"
#include "fabric/duplicates.h"
#include "fabric/guid2lid.h"
#include "fabric/problems.h"
#include "fabric/view.h"
#include "sweep/status.h"

/*
 * The last link that a port had. Unlike a port's `last_peer`, it is kept even if the other end gets
 * a new link.
 */
struct last_link {
	uint64_t lost_us; /* If `is_lost`, the time of the first view without the link. */
	uint32_t peer;
	bool is_lost, was_cabled;
};

/* Indexed by port. Starts zeroed, and the owner frees `ports`. */
struct last_links {
	struct last_link *ports;
	size_t capacity;
};

/* Everything here is valid until the next call into the manager. */
struct evidence {
	const struct view *view;
	const struct sweep_status *status;
	const struct problems *problems;
	uint64_t now_us;
	/* Each of these may be NULL. */
	const struct counters *counters;
	const struct last_links *last_links;
	const struct attr_cache *attr_cache;
	const struct sa *sa;
	const struct guid2lid *guid2lid;
	const struct aliases *aliases;
	const struct duplicates *duplicates;
	const struct master_tables *master_tables; /* A standby's copy, while that is current. */
	/*
	 * Every node and cable as it was last seen, by this manager or an earlier master, whether
	 * or not it is there now. A port's `peer` is where its cable last led, and only nodes that
	 * have a cable are `present`. Names and lookups work on it. It has no LIDs, states or
	 * rates, and its indices are not the view's, so go from one to the other by GUID.
	 */
	const struct fabric *known_cabling;
	/* The same for the cabling that is expected. Its GUIDs need not be those of real nodes. */
	const struct fabric *expected_cabling;
};

/* Call it with every published fabric. */
void last_links_follow(struct last_links *last_links, const struct fabric *fabric, uint64_t now_us);
/* Returns the link that the port has lost, or NULL if it has a link or never had one. */
const struct last_link *evidence_lost_cable(const struct evidence *evidence, uint32_t port);
/* Counts the lost links that are not disabled, and gives a port of the one lost last. */
uint32_t evidence_count_lost_links(const struct evidence *evidence, uint32_t *latest_port);
/* Returns whether the port's last PortInfo had the physical state Disabled. */
bool evidence_is_disabled(const struct evidence *evidence, uint32_t port);
