/* What the manager gives the sweep when it creates it: shared data, and callbacks. */
#pragma once

#include "config/config.h"
#include "config/policy.h"
#include "fabric/aliases.h"
#include "fabric/drains.h"
#include "fabric/groups.h"
#include "fabric/guid2lid.h"
#include "fabric/problems.h"
#include "fabric/view.h"
#include "sweep/dialect.h"

/* All borrowed until sweep_destroy(). */
struct sweep_context {
	struct sm_io *io;
	const struct dialect *dialect;
	const struct config *config;
	struct groups *groups;
	struct aliases *aliases;
	struct policy *policy; /* The initial policy; the sweep takes a reference. */
	struct guid2lid *guid2lid;
	/* May be NULL. After a change, call sweep_request_replan(). */
	const struct drains *drains;
	struct problems *problems;
	/*
	 * We were the last master and stopped cleanly, so the stored groups are right and no host
	 * needs ClientReregister.
	 */
	bool hosts_are_known;
	uint64_t settings_digest; /* sweep_status.settings_digest at that stop, or 0. */
	const char *chosen_engine; /* As route_request.chosen; read at each routing run. */
	/*
	 * Announces a new view, which is borrowed for the call. The callback may edit the groups.
	 */
	void (*published)(void *listener, struct view *view);
	/* A trap came from that end port, with this Notice. */
	void (*trapped)(void *listener, uint32_t port, const struct trap_notice *notice);
	/*
	 * Called before P_Keys are written. The P_Key tables of these adapters and routers have
	 * been read since the last call, and are in the attribute cache. Returns the policy to
	 * write, borrowed. NULL holds the writes back, and the next round then passes the same
	 * ports again.
	 */
	struct policy *(*keys_read)(void *listener, const struct fabric *fabric,
				    const uint32_t *ports, size_t count);
	void *listener;
};
