/* Converts a standby's copy of the master's tables into rows, whichever kind of master sent it. */
#pragma once

#include "config/config.h"
#include "fabric/aliases.h"
#include "fabric/groups.h"
#include "fabric/journal.h"
#include "fabric/view.h"
#include "sa/sync/image.h"

/*
 * The rows are not checked here; sa_inherit() does that. `view` is the first view with a plan since
 * the takeover. The MLIDs of groups that are known only from a PathRecord are added to
 * `former_mlids`.
 */
struct journal image_rows(const struct master_tables *copy, const struct view *view,
			  const struct config *config, struct guid_map *former_mlids,
			  uint64_t now_us);
/*
 * Returns the groups whose members the master has shown, for the caller to destroy, and adds the
 * alias GUIDs to `aliases`. The copy does not say which groups are permanent, so those of `own`
 * that are permanent count as such.
 */
struct groups *image_groups(const struct master_tables *copy, const struct view *view,
			    const struct config *config, const struct groups *own,
			    struct aliases *aliases);
