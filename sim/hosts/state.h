/* The state of the emulated hosts. Only sim/hosts/ includes this header. */
#pragma once

#include <stdio.h>

#include "fabric/names.h"
#include "mad/smp.h"
#include "sim/hosts/sa_client.h"
#include "sim/hosts/types.h"
#include "util/error.h"
#include "util/rng.h"

enum { GROUP_BROADCAST, GROUP_ALL_HOSTS, GROUP_ALL_NODES, GROUP_SOLICITED, GROUP_KINDS };

struct host_group {
	struct host *host;
	struct host_query query; /* The join or leave. Once joined, it holds the SA's record. */
	uint64_t not_before_ns;
	int pkey_index; /* The index of the group's P_Key at the time of the join. */
	uint8_t backoff_s, leave_retries;
	bool joined;
	bool flushed; /* The interface was flushed during the join, so it will leave again. */
	bool lost; /* An event since the join means that the SA may have forgotten it. */
};

/* One IPoIB interface, parent or child. A reboot destroys it. */
struct host {
	struct sim_hosts *all;
	uint32_t port;
	uint16_t pkey; /* The interface's P_Key, always with the full member's bit. */
	int pkey_index; /* The index of a child's P_Key when the child was started. */
	struct host_client client;

	struct host_group groups[GROUP_KINDS];
	struct sim_timer join_timer;

	struct host_query class_query;
	struct sim_timer class_timer;
	unsigned class_retries;

	struct host_query path_query;
	uint32_t path_peer, paths_owed;
	uint64_t path_asked_at; /* sim_hosts.events when the query was sent. */
	/* The queries that follow a join have been queued since the last flush. */
	bool paths_granted;
};

/* An adapter port and its interfaces. */
struct host_slot {
	struct host *host; /* The parent interface; NULL until the port is first Active. */
	struct host *children[SIM_MAX_CHILDREN]; /* Each is NULL while the port lacks its P_Key. */
	uint32_t port;
	uint64_t changed_at; /* sim_hosts.events at this port's latest event. */
};

struct sim_hosts {
	struct sim_listener listener;
	struct sim *sim;
	struct sim_kernel *kernel;
	struct sim_host_options options;
	struct rng rng;
	struct host_slot *slots;
	uint32_t *slot_of; /* By port; NO_INDEX if the port is not a host's. */
	size_t slot_capacity;
	uint32_t port_count; /* The length of `slot_of`. */
	uint64_t events;
	struct sim_host_stats stats;
};

static inline bool host_port_is_active(const struct sim_hosts *all, uint32_t port)
{
	return sim_fabric(all->sim)->ports[port].state == PORT_ACTIVE;
}

static inline void host_put_gid(const struct sim_hosts *all, uint32_t port, uint8_t *gid)
{
	uint8_t info[SMP_DATA_SIZE];

	sim_port_info(all->sim, port, info);
	gid_put(gid, field_get64(info, IB_PORT_GID_PREFIX_F),
		fabric_guid_of(sim_fabric(all->sim), port));
}

static inline void host_complain(struct sim_hosts *all, uint32_t port, const char *query,
				 const char *fault)
{
	all->stats.wrong_answers++;
	snprintf(all->stats.last_wrong_answer, sizeof(all->stats.last_wrong_answer),
		 "%.100s, %.30s: %.260s", port_label(sim_fabric(all->sim), port).text, query,
		 fault);
}

/*
 * Whether the query succeeded. Linux takes any status but 0 as a failure, even "busy"
 * (recv_handler() in core/sa_query.c). A failure is counted as a timeout, or in `refusals`.
 */
static inline bool host_was_answered(struct host *host, const struct host_query *query,
				     const uint8_t *reply, uint64_t *refusals)
{
	uint8_t method = query->method == UMAD_METHOD_SET ? UMAD_METHOD_GET : query->method;

	if (!reply || get16(reply + MAD_STATUS)) {
		++*(reply ? refusals : &host->all->stats.timeouts);
		return false;
	}
	if (reply[MAD_METHOD] != (method | UMAD_METHOD_RESP_MASK) ||
	    get16(reply + MAD_ATTRIBUTE) != query->attribute)
		host_complain(host->all, host->port, "reply",
			      "not the request's method or attribute");
	return true;
}
