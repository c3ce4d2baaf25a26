/*
 * Keeps the managers' records the same. The master and each of the others read one another's, and
 * every request says which record its sender has, so a change is passed on at once. The master
 * merges what it reads; the others take its record once that has seen all of theirs.
 */
#pragma once

#include "daemon/record/record_keeper.h"
#include "sa/sync/pages.h"
#include "sweep/sweep.h"

struct record_peer {
	uint64_t guid;
	uint32_t lid;
	struct page_reader reader; /* Its generation is of the last record that we have weighed. */
	uint32_t tid;
	bool is_asking;
	bool must_ask; /* There is news on either side. */
	bool is_given_up; /* It has been waited for in vain, and is not again until it answers. */
	uint64_t met_us, asked_us, due_us;
	uint64_t silent_since_us; /* When the first request that is still unanswered left, or 0. */
	uint64_t heard_us; /* We have weighed the record that it had at this time; 0 if none. */
	uint64_t digest, flags; /* Of its record, as it last said. */
};

/* Starts zeroed, but for what it borrows. */
struct record_sync {
	struct sm_io *io;
	struct record_keeper *keeper;
	struct sweep *sweep;
	const struct config *config;

	struct record_peer peers[MAX_MANAGERS];
	size_t peer_count;
	bool is_master;
	uint16_t led_lid; /* Ours when we were last master; 0 if we have not been. */
	uint32_t tid;
	uint64_t told_digest, told_flags; /* Of our record, when the peers were last told. */
	uint64_t changed_us, next_port_poll_us;
	/* A manager had no record with a version, and so cannot explain the ports. Its reader
	 * clears it. */
	bool met_unversioned;
};

void record_sync_release(struct record_sync *sync);
/* Takes any packet of the SA class. Returns whether it was about the record. */
bool record_sync_receive(struct record_sync *sync, const struct mad_packet *packet);
/* Returns when to call it again. */
uint64_t record_sync_run(struct record_sync *sync);
/* Where a manager sends a request to the SA class at that LID. */
struct mad_address record_sync_address(const struct record_sync *sync, uint32_t lid);

/* As a standby: whether our record is the master's. */
bool record_sync_is_copy(const struct record_sync *sync);

/* As master. A manager is *known* if the record names it. */

/* Has every manager asked for its record at once. */
void record_sync_ask_all(struct record_sync *sync);
/* Whether a live manager, or only a known one, has yet to answer what was asked since then. */
bool record_sync_awaits(struct record_sync *sync, uint64_t since_us, bool only_known);
/* Those that record_sync_awaits() are not waited for any longer. */
void record_sync_give_up(struct record_sync *sync, uint64_t since_us);
/* Whether a live manager has been master at that LID, which it may have lost as two parts met. */
bool record_sync_has_led(const struct record_sync *sync, uint32_t lid);
/* A known manager whose record we have not weighed since then, or NULL. */
const struct record_item *record_sync_unheard(const struct record_sync *sync, uint64_t since_us);
/* Whether a peer is about to have stored the record, so that an answer should wait for it. */
bool record_sync_lags(const struct record_sync *sync);
/* The names of the known or live managers that have not stored it, for the caller to free; or NULL.
 */
char *record_sync_lacking(const struct record_sync *sync);
