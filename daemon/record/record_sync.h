/*
 * Keeps the record the same on all managers, through a private SA attribute. The master reads each
 * standby's record, and each standby reads the master's. Every request carries the digest of its
 * sender's record, so the receiver learns of a change at once. The master merges what it reads. A
 * standby adopts the master's record once that includes all of the standby's edits.
 */
#pragma once

#include "daemon/record/record_keeper.h"
#include "sa/sync/pages.h"
#include "sweep/sweep.h"

struct record_peer {
	uint64_t guid;
	uint32_t lid;
	/* The reader's generation is the digest of the last record that we read from this peer. */
	struct page_reader reader;
	uint32_t tid;
	bool is_asking;
	bool must_ask; /* Our record or the peer's has changed. */
	bool is_given_up; /* We have given up waiting for this peer, until it answers again. */
	uint64_t met_us, asked_us, due_us;
	uint64_t silent_since_us; /* When the oldest unanswered request was sent, or 0. */
	/* We have processed the record that the peer had at this time. 0 if we have read none. */
	uint64_t heard_us;
	uint64_t digest, flags; /* The digest and flags that the peer last reported. */
};

/* The owner sets the four borrowed pointers, and zeroes the rest. */
struct record_sync {
	struct sm_io *io;
	struct record_keeper *keeper;
	struct sweep *sweep;
	const struct config *config;

	struct record_peer peers[MAX_MANAGERS];
	size_t peer_count;
	bool is_master;
	uint16_t led_lid; /* Our LID when we were last master, or 0 if we have never been master. */
	uint32_t tid;
	/* Our digest and flags when we last sent requests to all peers. */
	uint64_t told_digest, told_flags;
	uint64_t changed_us, next_port_poll_us;
	/*
	 * A known manager came back with an empty or unversioned record, which cannot explain the
	 * ports' P_Key tables. The takeover code reads and clears this.
	 */
	bool met_unversioned;
};

void record_sync_release(struct record_sync *sync);
/* Accepts any SA packet. Returns true if it was for this module. */
bool record_sync_receive(struct record_sync *sync, const struct mad_packet *packet);
/* Returns the time at which to call it again. */
uint64_t record_sync_run(struct record_sync *sync);
/* Returns the address for an SA request to the manager at that LID. */
struct mad_address record_sync_address(const struct record_sync *sync, uint32_t lid);

/* Returns whether we are a standby whose record equals the master's. */
bool record_sync_is_copy(const struct record_sync *sync);

/* The functions below are for a master. A manager is "known" if the record lists it. */

/* Asks every running manager for its record now. */
void record_sync_ask_all(struct record_sync *sync);
/*
 * Returns whether a running manager has not yet answered a request sent after `since_us`. With
 * `only_known`, only known managers count.
 */
bool record_sync_awaits(struct record_sync *sync, uint64_t since_us, bool only_known);
/* Stops waiting for the managers that have not answered since `since_us`. */
void record_sync_give_up(struct record_sync *sync, uint64_t since_us);
/*
 * Returns whether a running manager had that LID when it was last master. It may have been given
 * another LID since, when two parts of the subnet merged.
 */
bool record_sync_has_led(const struct record_sync *sync, uint32_t lid);
/* Returns a known manager whose record we have not read since `since_us`, or NULL. */
const struct record_item *record_sync_unheard(const struct record_sync *sync, uint64_t since_us);
/*
 * Returns whether a peer is still expected to store the current record. A command's answer waits
 * for that.
 */
bool record_sync_lags(const struct record_sync *sync);
/*
 * Returns the names of the known or running managers that have not stored the current record, or
 * NULL if all have. The caller frees the text.
 */
char *record_sync_lacking(const struct record_sync *sync);
