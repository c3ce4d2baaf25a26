/* What the emulated hosts hold. Only sim/host*.c includes this. */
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
	struct host_query query; /* Its join or leave. Once joined, the record is the SA's. */
	uint64_t not_before_ns;
	int pkey_index; /* Where the group's P_Key was when it was joined. */
	uint8_t backoff_s, leave_retries;
	bool joined;
	bool flushed; /* While joining: the interface no longer wants what comes of it. */
	bool lost; /* Since the join was sent, an event has said that the SA forgot it. */
};

/* One IPoIB interface of a host. A reboot loses all of it. */
struct host {
	struct sim_hosts *all;
	uint32_t port;
	uint16_t pkey; /* The interface's, always with the full member's bit. */
	int pkey_index; /* Where a child's was when it last started to join. */
	struct host_client client;

	struct host_group groups[GROUP_KINDS];
	struct sim_timer join_timer;

	struct host_query class_query;
	struct sim_timer class_timer;
	unsigned class_retries;

	struct host_query path_query;
	uint32_t path_peer, paths_owed;
	uint64_t path_asked_at; /* The count of events then. */
	bool paths_granted; /* Those that follow joining, since the last flush. */
};

struct host_slot {
	struct host *host; /* NULL until its port is first Active. */
	struct host *children[SIM_MAX_CHILDREN]; /* NULL while the port lacks their keys. */
	uint32_t port;
	uint64_t changed_at; /* The count of events at its latest. */
};

struct sim_hosts {
	struct sim_listener listener;
	struct sim *sim;
	struct sim_kernel *kernel;
	struct sim_host_options options;
	struct rng rng;
	struct host_slot *slots;
	uint32_t *slot_of; /* By port; NO_INDEX for what is no host. */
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
		sim_fabric(all->sim)->ports[port].guid);
}

static inline void host_complain(struct sim_hosts *all, uint32_t port, const char *query,
				 const char *fault)
{
	all->stats.wrong_answers++;
	snprintf(all->stats.last_wrong_answer, sizeof(all->stats.last_wrong_answer),
		 "%.100s, %.30s: %.260s", port_label(sim_fabric(all->sim), port).text, query,
		 fault);
}

/* Linux takes any status but 0 as failure, even "busy". Counts a timeout, or adds to `refusals`. */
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
