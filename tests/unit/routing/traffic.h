/* Measures of balance for the routing tests. Host i is node i of a shape, and has one port. */
#pragma once

#include <stddef.h>

#include "fabric/fabric.h"
#include "fabric/plan.h"

enum { MAX_PATH = 8 };

/* As routes_walk(), to the LID at `offset` from the base. */
size_t walk_hosts(const struct fabric *fabric, const struct plan *plan, uint32_t from, uint32_t to,
		  unsigned offset, uint32_t *path);
/* The most flows that any shift among the first `hosts` puts on one link. */
unsigned worst_shift(const struct fabric *fabric, const struct plan *plan, uint32_t hosts,
		     unsigned offset);
/* Host pairs by port; the caller frees the result. */
unsigned *count_routes(const struct fabric *fabric, const struct plan *plan, uint32_t hosts);
/* The most host pairs on one link between switches. */
unsigned busiest_link(const struct fabric *fabric, const struct plan *plan, uint32_t hosts);
