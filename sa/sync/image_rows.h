/* Turns a standby's copy into rows, whatever kind of master it is from. */
#pragma once

#include "fabric/journal.h"
#include "sa/sync/image.h"

/*
 * For sa_restore(), which judges them. `view` is the first with a plan since the takeover. Groups
 * that only a PathRecord has told of get their MLIDs noted in `former_mlids`.
 */
struct journal image_rows(const struct master_tables *copy, const struct view *view,
			  const struct config *config, struct guid_map *former_mlids,
			  uint64_t now_us);
