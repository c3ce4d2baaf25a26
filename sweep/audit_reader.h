/*
 * Reads a whole fabric once, for `weftctl audit`. It runs the sweep's discovery on a survey that is
 * never master, and so sends only Gets. Each audit_reader_ask_*() begins a step, which is over when
 * audit_reader_run() returns true.
 */
#pragma once

#include "routing/verify/audit.h"
#include "sweep/discover/adaptive_routing.h"
#include "sweep/discover/virtual_ports.h"
#include "sweep/status.h"

struct audit_reader {
	struct survey survey;
	struct adaptive_search adaptive;
	struct vport_search vports;
	struct manager_info managers[MAX_MANAGERS]; /* The SMs that answered. */
	size_t manager_count;

	/* As in struct found_tables. The lane of a turn is the VL that it gives SL 0. */
	struct plan *tables;
	struct multicast_entry *multicast;
	size_t multicast_count, multicast_capacity;
	uint32_t multicast_blocks; /* The number of MFT blocks asked for so far. */
	size_t block_start; /* Where the last block's entries begin in `multicast`. */
	/* MFT blocks that were left out, because their entries formed no trees. */
	uint32_t stray_blocks;
	struct table_read *reads; /* By switch. */
};

/* Borrows its pointers, and sends the Get(NodeInfo) to our own port that starts discovery. */
void audit_reader_init(struct audit_reader *reader, struct sm_io *io, const struct codec *codec,
		       const struct config *config, struct problems *problems, uint64_t m_key);
void audit_reader_release(struct audit_reader *reader);
/* Returns whether the step is over. Otherwise `*deadline` is when to call it again. */
bool audit_reader_run(struct audit_reader *reader, uint64_t *deadline);

/* After discovery: reads SMInfo, and asks for the features that NVIDIA's SM turns on. */
void audit_reader_ask_managers(struct audit_reader *reader);
/* Reads the LFTs of the switches in service, for LIDs below `lid_count`. */
void audit_reader_ask_tables(struct audit_reader *reader, uint32_t lid_count);
/* After the LFTs: reads the next block of each MFT. Returns false if none is worth reading. */
bool audit_reader_ask_multicast(struct audit_reader *reader, const struct fabric *fabric);
/* Reads the SL2VL tables of the turns into `exits`; with NULL, into every link between switches. */
void audit_reader_ask_lanes(struct audit_reader *reader, const uint32_t *exits, size_t count);

/*
 * Returns the tables that were read, borrowed. Lanes are included only `with_lanes`, and a turn
 * that was not read has VL 0.
 */
struct found_tables audit_reader_tables(struct audit_reader *reader, const struct fabric *fabric,
					bool with_lanes);
/*
 * Whether every turn into that port puts SL 0 on the same VL. Its SL2VL tables must have been read.
 */
bool audit_reader_has_one_lane(const struct audit_reader *reader, uint32_t exit);
/* Whether the switch is in service, and has not given all that it was asked for. */
bool audit_reader_is_unread(const struct audit_reader *reader, uint32_t sw);
/* The capabilities that the node has reported, in the form that a capture stores. */
struct device_caps audit_reader_device_caps(const struct audit_reader *reader, uint32_t index);
