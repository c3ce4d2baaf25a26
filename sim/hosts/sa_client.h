/* The SA client in a host's kernel: it claims no methods, so any program can share its port. */
#pragma once

#include "mad/sa_records.h"
#include "sim/kernel/kernel.h"

/* Starts zeroed but for `done`, and must outlast the client. */
struct host_query {
	/* `reply` is the whole MAD, or NULL after a timeout. The query may be sent again. */
	void (*done)(struct host_query *query, const uint8_t *reply);
	struct host_query *next;
	uint32_t tid;
	bool waiting;
	uint8_t method;
	uint16_t attribute;
	uint64_t mask;
	uint8_t record[CLASS_PORT_INFO_SIZE];
};

struct host_client {
	struct sim_reader reader;
	struct sim *sim;
	struct sim_file *file;
	uint32_t port, agent, next_tid;
	struct host_query *waiting;
};

/* The port's device must be there. */
void host_client_open(struct host_client *client, struct sim *sim, struct sim_kernel *kernel,
		      uint32_t port, uint32_t first_tid);
/* Waiting queries are never done. Does nothing to a zeroed client. */
void host_client_close(struct host_client *client);
/* Sends the query's record to the port's master, and again at each tenth of the timeout. */
void host_client_ask(struct host_client *client, struct host_query *query, uint32_t timeout_ms);

/* The index that Linux finds for a partition, a full member's if there is one; or -ENOENT. */
int host_find_pkey(const struct sim *sim, uint32_t port, uint16_t pkey);
