/* The state of the emulated kernels. Only sim/kernel/ includes this header. */
#pragma once

#include <sys/queue.h>

#include "mad/sa_records.h"
#include "sim/kernel/umad_file.h"
#include "util/rng.h"

/* Byte offsets that mad/sa_records.h lacks: in the RMPP header, and of a vendor MAD's OUI. */
enum { RMPP_STATUS = 27, RMPP_SEGMENT = 28, RMPP_LENGTH = 32, RMPP_PAYLOAD = 36, VENDOR_OUI = 36 };
enum { RMPP_WINDOW_END = RMPP_LENGTH, RMPP_PAYLOAD_SIZE = MAD_SIZE - RMPP_PAYLOAD };
enum { RMPP_ACTIVE = 1, RMPP_FIRST = 2, RMPP_LAST = 4 };

LIST_HEAD(send_list, kernel_send);
LIST_HEAD(assembly_list, kernel_assembly);

/* An RMPP message that is being received. Only sim/kernel/rmpp.c changes it. */
struct kernel_assembly {
	struct kernel_agent *agent;
	struct sim_timer timer;
	LIST_ENTRY(kernel_assembly) in_agent, in_bucket;
	struct sim_packet first;
	uint8_t (*segments)[MAD_SIZE]; /* A segment that has not arrived is all zero. */
	size_t capacity;
	uint32_t in_order, acknowledged, window_end;
	uint32_t response_window; /* How many segments of a response may be sent before an ACK. */
	bool complete; /* A finished transfer is kept for a while, to acknowledge repeats. */
};

struct kernel_agent {
	struct sim_file *file;
	struct sim_registration registration;
	uint32_t id, high_tid;
	struct send_list sends;
	uint32_t awaited; /* The sends that count against the limit on awaited responses. */
	TAILQ_HEAD(, kernel_send) backlog;
	struct assembly_list assemblies;
	LIST_ENTRY(kernel_agent) in_port;
};

struct sim_file {
	struct sim_kernel *kernel;
	struct sim_reader *reader;
	uint32_t port;
	enum sim_qps qps; /* 0 for an issm file. */
	bool dead;
	struct kernel_agent *agents[UMAD_CA_MAX_AGENTS];
	STAILQ_HEAD(, kernel_message) queue;
	size_t queued;
	/* In the port's list, or in sim_kernel.dead once disconnected. */
	LIST_ENTRY(sim_file) link;
};

LIST_HEAD(file_list, sim_file);

struct kernel_port {
	struct file_list files;
	LIST_HEAD(, kernel_agent) agents;
	/* Counts from 0 on every port, so different hosts send equal TIDs. */
	uint32_t last_high_tid;
	bool issm_open;
};

/* Transactions of all hosts, hashed by port and TID. */
struct kernel_bucket {
	struct send_list sends;
	struct assembly_list assemblies;
};

struct sim_kernel {
	struct sim_software software;
	struct sim *sim;
	struct sim_listener *listener;
	struct kernel_port **ports; /* NULL until a file is opened there. */
	uint64_t *removed; /* A bitset of the nodes whose driver is unloaded. */
	size_t port_capacity, removed_capacity;
	struct file_list dead;
	struct kernel_bucket *buckets;
	size_t bucket_count;
};

static inline struct kernel_bucket *kernel_bucket_of(const struct sim_file *file,
						     const uint8_t *mad)
{
	uint64_t hash = rng_mix(get64(mad + MAD_TID) + rng_mix(file->port));

	return &file->kernel->buckets[hash % file->kernel->bucket_count];
}

static inline struct sim_clock *kernel_clock_of(const struct kernel_agent *agent)
{
	return sim_clock(agent->file->kernel->sim);
}

static inline bool class_has_oui(unsigned mgmt_class)
{
	return mgmt_class >= UMAD_CLASS_VENDOR_RANGE2_START &&
	       mgmt_class <= UMAD_CLASS_VENDOR_RANGE2_END;
}

/* The size of the headers that every RMPP segment of a class repeats; 0 if it has no RMPP. */
static inline unsigned rmpp_header_size(unsigned mgmt_class)
{
	if (mgmt_class == UMAD_CLASS_SUBN_ADM)
		return SA_DATA;
	if (mgmt_class == UMAD_CLASS_DEVICE_MGMT || mgmt_class == UMAD_CLASS_DEVICE_ADM ||
	    mgmt_class == UMAD_CLASS_BIS)
		return MAD_SIZE - UMAD_LEN_DM_DATA;
	return class_has_oui(mgmt_class) ? MAD_SIZE - UMAD_LEN_VENDOR_DATA : 0;
}

static inline bool rmpp_is_active(const uint8_t *mad)
{
	return rmpp_header_size(mad[MAD_CLASS]) && mad[RMPP_FLAGS] & RMPP_ACTIVE;
}

/* If this is false, the program gets single segments and must send its own ACKs. */
static inline bool kernel_does_rmpp(const struct kernel_agent *agent)
{
	return agent->registration.rmpp_version && !(agent->registration.flags & UMAD_USER_RMPP);
}
