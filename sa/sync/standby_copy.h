/*
 * The standby's copy of the master's SA tables, which lets it take over without hosts joining
 * again. The standby reads the tables again and again, one request at a time: the image
 * (sa/sync/image.h) and the ServiceRecords from a weft master, and all standard records from any
 * other.
 */
#pragma once

#include "config/policy.h"
#include "fabric/problems.h"
#include "mad/io.h"
#include "sa/sync/image.h"

/* Starts zeroed, except for the two pointers, which it borrows. */
struct standby_copy {
	struct sm_io *io;
	struct problems *problems;

	struct master_tables copy;
	bool has_copy; /* At least the multicast groups have been copied. */
	bool is_current; /* They come from the present master, which answered the last request for
			    them. */
	bool is_from_weft, is_from_old_release;
	bool has_services;
	bool is_unready; /* Set by the caller while something else would prevent a takeover. */
	bool is_announced; /* The log has said that this master's tables are copied. */
	/* A 0.1.0 master's partitions or drains changed. The caller resets it. */
	bool has_old_texts;

	struct mad_address master;
	unsigned step; /* The table that is being read. */
	uint32_t tid;
	bool is_asking;
	/* When to send the next request or, if `is_asking`, to give up on this one. */
	uint64_t due_us;
	struct page_reader image; /* Its generation is that of the image in `copy`. */
	struct blob paths; /* The PathRecords received so far. */
	size_t pass_bytes;
	const char *failure; /* The first failure in this pass. */
	unsigned failed_passes, missed_images;
	uint64_t probe_us; /* When to ask for an image again. */
	bool must_ask_paths; /* This pass asks for PathRecords to groups that the master hides. */
	struct blob unasked; /* The MGIDs of those groups that are still to be asked for. */
};

/* Frees the copy. The struct can be used again. */
void standby_copy_reset(struct standby_copy *standby_copy);
/*
 * Copies from the master at that address. With LID 0 it pauses, and keeps the copy. The policy says
 * which groups to ask for by MGID. Returns when to call it again.
 */
uint64_t standby_copy_run(struct standby_copy *standby_copy, const struct mad_address *master,
			  uint64_t sa_key, const struct policy *policy);
/* Takes any packet of the SA class. Returns whether it answered our request. */
bool standby_copy_receive(struct standby_copy *standby_copy, const struct mad_packet *packet);
