/* Makes a job of the names of its hosts. */
#pragma once

#include "fabric/jobs.h"
#include "fabric/name_index.h"

/* Finds hosts by name, for any number of jobs. */
struct host_finder {
	const struct fabric *fabric, *known;
	struct name_index *index;
	struct name_index *known_index; /* NULL unless `known` has a port that `fabric` lacks. */
};

/*
 * Borrows both fabrics. `known`, which may be NULL, is the cabling as it was last seen. It supplies
 * the adapters that have been away since before `fabric` was first discovered.
 */
struct host_finder host_finder_create(const struct fabric *fabric, const struct fabric *known);
void host_finder_release(struct host_finder *finder);

/*
 * Makes a job of the hosts that the hostlists name, in that order. A host brings those ports of its
 * adapters that have a link or have lost one, in the natural order of the adapters' names.
 *
 * Returns a reference in `*job`, and the number of names that are not those of one host. These keep
 * their ranks, and `err` names them. If they leave fewer than two hosts, there is no job, and the
 * result is -ENOENT, or -ENOTUNIQ if several machines have the first such name. It is -EINVAL for a
 * bad ID or hostlist, or a host that is named twice; or -E2BIG.
 */
int job_from_hostlists(struct job **job, const char *id, const char *const *hostlists, size_t count,
		       const struct host_finder *finder, struct error *err);
/* The same for a line of text, which it modifies: the ID, and then hostlists after white space. */
int job_from_line(struct job **job, char *line, const struct host_finder *finder,
		  struct error *err);
