/*
 * The SA client in a host's kernel, after Linux's core/sa_query.c. It registers for no methods, so
 * an SM or any other program can use the same port.
 */
#pragma once

#include "mad/sa_records.h"
#include "sim/kernel/kernel.h"

/* One SA request. It starts zeroed but for `done`, and must outlive the client. */
struct host_query {
	/* `reply` is the whole MAD, or NULL after a timeout. `done` may send the query again. */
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

/* The port's driver must be loaded. */
void host_client_open(struct host_client *client, struct sim *sim, struct sim_kernel *kernel,
		      uint32_t port, uint32_t first_tid);
/* Abandons waiting queries without calling `done`. Does nothing to a zeroed client. */
void host_client_close(struct host_client *client);
/*
 * Sends the query to the port's MasterSMLID. Like Linux's send_mad(), the client retries ten times,
 * at intervals of a tenth of `timeout_ms`.
 */
void host_client_ask(struct host_client *client, struct host_query *query, uint32_t timeout_ms);

/*
 * Returns the P_Key index of a partition, or -ENOENT. A full member's entry is preferred to a
 * limited one, as in ib_find_pkey() of Linux's core/device.c.
 */
int host_find_pkey(const struct sim *sim, uint32_t port, uint16_t pkey);
