/* Finds the links that later jobs will want: those on the way up from hosts that are in no job. */
#pragma once

#include "routing/jobs/column.h"

/*
 * Returns a bit set of ports, with both ends of each such link, for the caller to free. `holders`
 * is by LID, and is 0 for a host that is in no job.
 */
uint64_t *idle_hosts_find_links(const struct job_links *links, const uint64_t *holders);
