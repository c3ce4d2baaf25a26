/* What a sweep is given to work with. */
#pragma once

#include "config/config.h"
#include "config/policy.h"
#include "fabric/aliases.h"
#include "fabric/drains.h"
#include "fabric/groups.h"
#include "fabric/guid2lid.h"
#include "fabric/view.h"
#include "sweep/dialect.h"
#include "util/problems.h"

/* All borrowed until sweep_destroy(). */
struct sweep_context {
	struct sm_io *io;
	const struct dialect *dialect;
	const struct config *config;
	struct groups *groups;
	struct aliases *aliases;
	struct policy *policy; /* The first; the sweep takes a reference. */
	struct guid2lid *guid2lid;
	const struct drains *drains; /* May be NULL. After a change, request steering. */
	struct problems *problems;
	/* The groups are as the last master, we, left them at a clean stop: nobody need rejoin. */
	bool hosts_are_known;
	uint64_t settings_digest; /* The status's at that stop, or 0. */
	const char *chosen_engine; /* As route_request.chosen; read at each routing run. */
	/* There is a new view, borrowed for the call. The groups may be edited in it. */
	void (*published)(void *listener, struct view *view);
	/* A trap came from that end port, with this Notice. */
	void (*trapped)(void *listener, uint32_t port, const struct trap_notice *notice);
	/*
	 * Before P_Keys are written: these adapters' and routers' tables have been read since the
	 * last call, and can be recalled. Returns the policy to write, borrowed; or NULL to hold
	 * the writes back, and be shown the same ports again in the next sweep.
	 */
	struct policy *(*keys_read)(void *listener, const struct fabric *fabric,
				    const uint32_t *ports, size_t count);
	void *listener;
};
