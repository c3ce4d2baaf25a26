/*
 * A thread that reads one umad descriptor and hands the packets to the loop in batches. A thread is
 * needed because ibsim's descriptors cannot be polled together with others. Only the event loop's
 * thread may call these functions.
 */
#pragma once

#include "mad/io.h"

/* A longer RMPP message is discarded. The longest real request, a MultiPathRecord, has 8 KiB. */
enum { MAD_RECEIVE_MAX = 64 * 1024 };

struct reader_policy {
	const char *thread_name;
	size_t backlog_bytes; /* The size of each of the two batches; above MAD_RECEIVE_MAX. */
	/* When the batch is full, discard packets instead of leaving them in the kernel. */
	bool sheds_load;
	unsigned packets_per_turn;
};

struct reader_health {
	int error; /* The negative errno that ended the reading, or 0. */
	uint64_t shed, oversized; /* Packets discarded since the last report. */
};

typedef void mad_receive_fn(void *context, const struct mad_packet *packet);

struct reader;

/* Borrows `umad_fd` and `policy`. NULL, with errno set, if there is no descriptor to spare. */
struct reader *reader_start(int umad_fd, const struct reader_policy *policy);
/* Asks the thread to end, without waiting for it. */
void reader_stop(struct reader *reader);
/*
 * Stops the thread and waits for it. The thread first reads until the descriptor is quiet, which
 * takes a fraction of a second unless packets keep arriving. Accepts NULL.
 */
void reader_destroy(struct reader *reader);

/* Readable for as long as packets wait. */
int reader_event_fd(const struct reader *reader);
/* Delivers up to packets_per_turn, oldest first. `receive` must not destroy the reader. */
void reader_deliver(struct reader *reader, mad_receive_fn *receive, void *context);
struct reader_health reader_report(struct reader *reader);
