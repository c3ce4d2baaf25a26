/* The SA's state, for the rows of the services table and the files behind them. */
#pragma once

#include "sa/query.h"
#include "sa/scheduler.h"
#include "sa/state.h"
#include "sa/sync/image_source.h"
#include "util/problems.h"

struct sa {
	struct sm_io *io;
	const struct config *config;
	struct policy *policy; /* Our reference. */
	struct groups *groups;
	struct aliases *aliases;
	const struct attr_cache *attr_cache;
	struct problems *problems;
	struct view *view; /* Our reference; NULL before the first. */
	struct route_map *routes; /* The view's; NULL until a request meets it. */
	struct unknown_guids unknown_guids;
	struct scheduler scheduler;

	struct sa_state state;
	struct image_source image_source;
};
