/* The members of struct sa, for the files of sa/ alone. */
#pragma once

#include "fabric/problems.h"
#include "sa/query.h"
#include "sa/scheduler.h"
#include "sa/state.h"
#include "sa/sync/image_source.h"

struct sa {
	struct sm_io *io;
	const struct config *config;
	struct policy *policy; /* The SA holds a reference. */
	struct groups *groups;
	struct aliases *aliases;
	const struct attr_cache *attr_cache;
	struct problems *problems;
	struct view *view; /* The SA holds a reference. NULL until the first is published. */
	struct route_map *routes; /* For `view`. It is built when the first request needs it. */
	struct unknown_guids unknown_guids;
	struct scheduler scheduler;

	struct sa_state state;
	struct image_source image_source;
};
