/*
 * The manager's only access to the outside: a clock, a way to send MADs, and worker threads. weftd
 * supplies the real ones. Tests supply their own, and so run the manager in virtual time.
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

/* A function that is given a packet may use `bytes` only during that call. */
struct mad_packet {
	struct mad_address address;
	const uint8_t *bytes;
	size_t length; /* At least MAD_HEADER_SIZE; over MAD_SIZE only with RMPP. */

	/* When sending: how long the kernel waits for a reply. 0 if none is expected. */
	uint32_t timeout_ms, retries;
	/*
	 * When receiving: the packet is one that we sent, which the kernel returns because it was
	 * not answered. Only its header is valid (Linux, user_mad.c).
	 */
	bool timed_out;
};

struct sm_job {
	void (*work)(struct sm_job *job); /* On a worker; may touch only what the job holds. */
	void (*done)(struct sm_job *job); /* Runs on the event loop, after `work`. */
	atomic_bool cancelled; /* The result is no longer wanted, so `work` may return early. */
	/* The job runs on a worker of its own, so that it cannot delay a repair. */
	bool background;
};

struct sm_io {
	/* A monotonic clock. */
	uint64_t (*now_us)(struct sm_io *io);
	/*
	 * The MAD's management class selects QP0 or QP1. Returns 0 or a negative errno, and never
	 * calls back into the manager.
	 */
	int (*send)(struct sm_io *io, const struct mad_packet *packet);
	/*
	 * Both `work` and `done` are always called, before the job's owner is destroyed. Each
	 * worker takes its jobs in the order in which they were given.
	 */
	void (*offload)(struct sm_io *io, struct sm_job *job);
	/* As offload(), for a job that waits for the disk. Bulk writes have their own worker. */
	void (*offload_write)(struct sm_io *io, struct sm_job *job, bool is_bulk);
	/* Microseconds since 1970, for times that are shown or stored. It may jump. */
	int64_t (*time_of_day_us)(struct sm_io *io);
};
