/*
 * A standby's side of sa/sync/image.h. It reads the master's tables in rounds, one request at a
 * time: the image from a weft master, and standard records from any other.
 */
#pragma once

#include "config/policy.h"
#include "mad/io.h"
#include "sa/sync/image.h"
#include "util/problems.h"

/* Starts zeroed, but for the two that it borrows. */
struct standby_copy {
	struct sm_io *io;
	struct problems *problems;

	struct master_tables copy;
	bool has_copy; /* Of the groups, at least. */
	bool is_from_weft, is_from_old_release;
	bool has_services;
	bool is_unready; /* Something else stands in the way of a takeover. Its owner sets this. */
	bool is_announced; /* The log has said that this master's tables are copied. */
	bool has_old_texts; /* Its partitions or drains are new. Their reader clears it. */

	struct mad_address master;
	unsigned step; /* Of the round. */
	uint32_t tid;
	bool is_asking;
	uint64_t due_us; /* To ask or, while asking, to give up. */
	struct page_reader image; /* Its generation is of the one in `copy`. */
	struct blob paths; /* As they arrive. */
	size_t round_bytes;
	const char *failure; /* This round's first. */
	unsigned failed_rounds, missed_images;
	uint64_t probe_us; /* When to ask for an image again. */
	bool must_ask_paths; /* In this round, to the groups that the master hides. */
	struct blob unasked; /* Their MGIDs. */
};

/* Forgets the copy, and frees all. It can be used again. */
void standby_copy_reset(struct standby_copy *standby_copy);
/*
 * Follows the master at that address; with LID 0, rests and keeps the copy. The policy says which
 * groups to ask for by name. Returns when to call again.
 */
uint64_t standby_copy_run(struct standby_copy *standby_copy, const struct mad_address *master,
			  uint64_t sa_key, const struct policy *policy);
/* Takes any packet of the SA class. Returns whether it was for the mirror. */
bool standby_copy_receive(struct standby_copy *standby_copy, const struct mad_packet *packet);
