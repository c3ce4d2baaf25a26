/*
 * The expected cabling, from `expected_topology` or else from the record, and the problems for what
 * differs from it.
 *
 * It is compared with the known cabling and not with the view. So the comparison is repeated only
 * when something is recabled, and an expected cable that goes down is lost and not also missing.
 */
#pragma once

#include "daemon/cabling/loss_problems.h"
#include "fabric/cabling/cabling_diff.h"
#include "fabric/cabling/known_cabling.h"

/* Starts zeroed. */
struct expected_cabling {
	struct fabric *fabric; /* NULL if no cabling is expected. */
	bool is_from_file;
	struct stamp accepted; /* The edit of the record from which `fabric` came. */
	uint64_t changes;

	/* The rest is the last comparison. */
	uint64_t *hosts;
	struct cabling_diff diff;
	uint64_t compared_changes; /* The known cabling's count of changes at that time. */
	struct guid_map unexpected; /* The fault_key_hash() of each cable that is not expected. */
};

/*
 * Reads the file that `expected_topology` names, on any thread. Returns a fabric for the caller to
 * destroy, or NULL with `err` filled in.
 */
struct fabric *expected_topology_read(const char *path, struct error *err);

void expected_cabling_release(struct expected_cabling *expected);
/* Copies the fabric of `expected_topology`, which is NULL if that is not set. */
void expected_cabling_configure(struct expected_cabling *expected, const struct fabric *fabric);

/*
 * Brings the comparison up to date. A trunk that is not expected and has been pulled is forgotten,
 * since that mends the cabling.
 */
void expected_cabling_compare(struct expected_cabling *expected, const struct record *record,
			      struct known_cabling *known, const struct fabric *live);
/*
 * Part of an inspection. Raises the problems for extra and miswired cables, and excuses those that
 * are down. `is_excused` says by known port what is drained or disabled. Returns the state of the
 * expected cabling, whose `states` the caller frees.
 */
struct cabling_state expected_cabling_raise(const struct expected_cabling *expected,
					    struct faults *faults, struct cabling_state *known,
					    const bool *is_excused);
