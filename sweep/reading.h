/*
 * One reading of the fabric by a standby, for the commands that a master answers from its view. A
 * standby gets no traps and knows no tables, so a reading starts from nothing. It is the reader of
 * `weftctl audit`, with a survey and a small window of its own: it sends only Gets, and a takeover
 * neither waits for it nor finds anything changed by it. Only the loop's thread may use a reading.
 */
#pragma once

#include "fabric/attr_cache.h"
#include "fabric/guid2lid.h"
#include "fabric/view.h"
#include "util/error.h"

enum { READING_MAX_ENDS = 128 };

struct mad_packet;
struct survey;

/* What a command needs besides the cabling, and what it gets. Starts zeroed but for the needs. */
struct reading_request {
	/* All LFTs and MFTs are read, and searched for holes and credit loops. */
	bool needs_tables;
	/*
	 * May be NULL. Lists at most READING_MAX_ENDS end ports of the fabric that was found, as
	 * pairs of a source and a destination. Their P_Key tables and the LFT blocks of their LIDs
	 * are read, and the SL2VL tables on the way from each source to its destination.
	 */
	size_t (*list_ends)(struct reading_request *request, const struct fabric *fabric,
			    uint32_t *ends);

	/* The rest is filled in by sweep/standby_reader.h. */
	enum { REQUEST_WAITING, REQUEST_READING, REQUEST_DONE } stage;
	struct fabric_reading
		*reading; /* When it is done: the result; or NULL, and `failure` says why. */
	struct error failure;

	uint32_t ends[READING_MAX_ENDS];
	size_t end_count;
	bool has_seen_fault;
	struct reading_request *next;
};

struct fabric_reading {
	struct view *cabling; /* Every link that is up. It has no plan. */
	/*
	 * The same fabric with only its Active links, and the tables that were asked for. The plan
	 * lacks the LFT of a switch that could not be read.
	 */
	struct view *view;
	struct attr_cache attr_cache; /* Has only vl() and mft_ports(). */
	struct guid2lid guid2lid; /* The LIDs of the ports that are in service. */
	uint32_t mlid_index_end; /* One past the highest MLID index in any MFT. */
	uint32_t stray_blocks; /* As in struct audit_reader. */
	struct error fault; /* The holes, credit loop or bad LIDs that were found; or empty. */
	struct error gap; /* What could not be read; or empty. */
	uint64_t gets;
};

/* Begins to read through the port of `standby`, with its M_Keys. Gives one reference. */
struct fabric_reading *reading_begin(const struct survey *standby);
struct fabric_reading *reading_get(struct fabric_reading *reading);
/* Accepts NULL. */
void reading_put(struct fabric_reading *reading);

void reading_receive(struct fabric_reading *reading, const struct mad_packet *packet);
/*
 * Reads for those requests of the list that are in REQUEST_READING. Returns whether the reading is
 * over. Otherwise `*deadline` is when to call it again. It must not be called once the standby's
 * configuration has changed.
 */
bool reading_run(struct fabric_reading *reading, struct reading_request *requests,
		 uint64_t *deadline);
/* Whether the reading, which is over, has what the request needs. If not, `err` says why. */
bool reading_serves(const struct fabric_reading *reading, const struct reading_request *request,
		    struct error *err);
