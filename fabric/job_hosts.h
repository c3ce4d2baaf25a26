/* Converts between a job's ports and the names of its hosts. */
#pragma once

#include "fabric/jobs.h"
#include "fabric/name_index.h"
#include "util/hostlist.h"

/*
 * Makes a job of the hosts that the hostlists name, in that order. A host brings those ports of its
 * adapters that have a link, in the natural order of the adapters' names. `index` is for `fabric`.
 *
 * Returns 0 and a reference in `*job`. Otherwise returns -EINVAL for a bad ID or hostlist, or a
 * host that is named twice; -ENOENT for a name that is not a host with a link; -ENOTUNIQ for a name
 * that several machines have; or -E2BIG.
 */
int job_from_hostlists(struct job **job, const char *id, const char *const *hostlists, size_t count,
		       const struct fabric *fabric, const struct name_index *index,
		       struct error *err);
/* The same for a line of text, which it modifies: the ID, and then hostlists after white space. */
int job_from_line(struct job **job, char *line, const struct fabric *fabric,
		  const struct name_index *index, struct error *err);

/* Returns the job's hosts in rank order, as a hostlist for the caller to free. */
char *job_hostlist(const struct job *job, const struct fabric *fabric);
