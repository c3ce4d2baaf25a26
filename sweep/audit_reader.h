/*
 * Reads a whole fabric once, for `weftctl audit` and for a standby's commands. It runs the sweep's
 * discovery on a survey that is never master, and so sends only Gets. Each audit_reader_ask_*()
 * begins a step, which is over when audit_reader_run() returns true.
 */
#pragma once

#include "routing/verify/audit.h"
#include "sweep/discover/adaptive_routing.h"
#include "sweep/discover/virtual_ports.h"
#include "sweep/status.h"
#include "util/bitset.h"

enum { LFT_BLOCK_WORDS = BITSET_WORDS((MAX_UNICAST_LID + 1) / LFT_BLOCK_SIZE) };

struct audit_reader {
	struct survey survey;
	struct adaptive_search adaptive;
	struct vport_search vports;
	struct manager_info managers[MAX_MANAGERS]; /* The SMs that answered. */
	size_t manager_count;

	/* As in struct found_tables. The lane of a turn is the VL that it gives SL 0. */
	struct plan *tables;
	uint64_t lft_blocks[LFT_BLOCK_WORDS]; /* The blocks that are read. */
	struct multicast_entry *multicast;
	size_t multicast_count, multicast_capacity;
	uint32_t multicast_blocks; /* The number of MFT blocks asked for so far. */
	size_t block_start; /* Where the last block's entries begin in `multicast`. */
	/* MFT blocks that were left out, because their entries formed no trees. */
	uint32_t stray_blocks;
	struct table_read *reads; /* By switch. */
};

/*
 * Copies `m_keys` and borrows the other pointers. Queues the Get(NodeInfo) to our own port that
 * starts discovery.
 */
void audit_reader_init(struct audit_reader *reader, struct sm_io *io, const struct codec *codec,
		       const struct config *config, struct problems *problems,
		       const struct m_keys *m_keys);
void audit_reader_release(struct audit_reader *reader);
/* Returns whether the step is over. Otherwise `*deadline` is when to call it again. */
bool audit_reader_run(struct audit_reader *reader, uint64_t *deadline);

/* After discovery: a copy of the fabric as it was found, for the caller to own. */
struct fabric *audit_reader_cabling(const struct audit_reader *reader);
/*
 * The same, but with only the Active links, and with the LIDs that the ports reported. Raises a
 * problem for each link or LID that it leaves out.
 */
struct fabric *audit_reader_fabric_in_service(struct audit_reader *reader);

/* After discovery: reads SMInfo, and asks for the features that NVIDIA's SM turns on. */
void audit_reader_ask_managers(struct audit_reader *reader);
/*
 * Reads the LFTs of the switches in service, for LIDs below `lid_count`. `blocks` is the set of
 * blocks to read, in LFT_BLOCK_WORDS words, or NULL for all.
 */
void audit_reader_ask_tables(struct audit_reader *reader, uint32_t lid_count,
			     const uint64_t *blocks);
/* After the LFTs: reads the next block of each MFT. Returns false if none is worth reading. */
bool audit_reader_ask_multicast(struct audit_reader *reader, const struct fabric *fabric);
/*
 * Routes that form no credit loop on a single VL form none on several, so SL2VL tables are read
 * only once a loop is found. There are many tables, so this reads those of the loop's links first.
 * It does nothing if there is no loop.
 */
void audit_reader_ask_lanes_of(struct audit_reader *reader, const struct credit_loop *loop);
/*
 * The step after that. If each link of the loop carries SL 0 on one VL, whatever the input port,
 * the loop is real, and this returns false. Otherwise it reads all SL2VL tables, after which the
 * search must be repeated with lanes.
 */
bool audit_reader_ask_lanes_if_needed(struct audit_reader *reader, const struct credit_loop *loop);

/*
 * Returns the tables that were read, borrowed. Lanes are included only `with_lanes`, and a turn
 * that was not read has VL 0.
 */
struct found_tables audit_reader_tables(struct audit_reader *reader, const struct fabric *fabric,
					bool with_lanes);
/*
 * Raises a problem for each table that is unread, and for what the search has found. `census` holds
 * the results for TRAFFIC_OF_HOSTS and TRAFFIC_WITH_SWITCHES, in that order.
 */
void audit_reader_check_tables(struct audit_reader *reader, const struct route_census census[2],
			       const struct credit_loop *loop);
/* The capabilities that the node has reported, in the form that a capture stores. */
struct device_caps audit_reader_device_caps(const struct audit_reader *reader, uint32_t index);
