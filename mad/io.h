/*
 * All that the manager's core knows of the world: a clock, a way to send, and a worker. weftd
 * supplies the real ones, and tests supply their own.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_DEADLINE UINT64_MAX
#define MILLISECONDS(n) ((uint64_t)(n)*1000)
#define SECONDS(n) ((uint64_t)(n)*1000000)

/* The far end of a MAD, in host byte order. A reply goes to its request's address, unchanged. */
struct mad_address {
	uint32_t lid, qpn, flow_label;
	uint16_t pkey_index;
	uint8_t sl, path_bits;
	bool has_grh;
	uint8_t gid_index, hop_limit, traffic_class;
	uint8_t gid[16];
};

/* Whoever is handed a packet only borrows `bytes` for that call. */
struct mad_packet {
	struct mad_address address;
	const uint8_t *bytes;
	size_t length; /* At least MAD_HEADER_SIZE; over MAD_SIZE only with RMPP. */

	/* Sending: how long the kernel waits for a reply; 0 if none is due. */
	uint32_t timeout_ms, retries;
	/* Receiving: this is one of our own, returned unanswered. Only its header is valid. */
	bool timed_out;
};

struct sm_job {
	void (*work)(struct sm_job *job); /* On a worker; may touch only what the job holds. */
	void (*done)(struct sm_job *job); /* On the loop, later. */
	atomic_bool cancelled; /* Its result is no longer wanted, so long work may end early. */
	/* Runs beside the other jobs, on a worker of its own, so that it delays no repair. */
	bool background;
};

struct sm_io {
	/* Monotonic. */
	uint64_t (*now_us)(struct sm_io *io);
	/* The class selects QP0 or QP1. Returns 0 or a negative errno, and never calls back. */
	int (*send)(struct sm_io *io, const struct mad_packet *packet);
	/*
	 * Every job gets both its calls, before its owner is destroyed. Each worker takes its jobs
	 * in the order in which they were given.
	 */
	void (*offload)(struct sm_io *io, struct sm_job *job);
	/* The same for a job that waits for the disk. Bulk has a worker apart from the rest. */
	void (*offload_write)(struct sm_io *io, struct sm_job *job, bool is_bulk);
};
