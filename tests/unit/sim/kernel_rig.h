/*
 * For tests of the emulated kernel: a fabric that is already Active and routed without an SM, its
 * kernels, and a tap that sees every packet that arrives.
 */
#pragma once

#include "mad/sa_records.h"
#include "sim/kernel/kernel.h"
#include "sim/state.h"

/* Each end port has routes to KRIG_LID_STRIDE LIDs, so that a test can raise its LMC. */
enum { KRIG_LID_STRIDE = 4, KRIG_MAX_FILES = 8, KRIG_MAD_ROOM = 40000 };

struct krig {
	struct sim_software tap, *behind_tap;
	struct sim *sim;
	struct fabric *fabric;
	struct sim_kernel *kernel;
	struct sim_file *files[KRIG_MAX_FILES];
	unsigned file_count;
	struct sim_reader reader;
	unsigned wakes;
	/* Sees each packet before the kernel. May change the packet, or return false to drop it. */
	bool (*filter)(uint32_t port, struct sim_packet *packet);
	struct sim_packet *packets; /* Every packet that arrived, including those dropped. */
	size_t packet_count, packet_capacity;
};

extern struct krig krig;

/* Makes every link Active, writes shortest routes, and sets the first host as MasterSMLID. */
void krig_start(const char *shape);
/* A cmocka teardown. Closes the files of krig_open(). */
int krig_stop(void **state);
void krig_run_ms(uint64_t ms);

/* The port of the nth host, and its LID. */
uint32_t krig_host(unsigned n);
uint16_t krig_lid(unsigned n);
void krig_set_route(uint32_t sw, unsigned lid, unsigned port_number);

struct sim_file *krig_open(unsigned host);
/* `methods` is the lower half of the mask. The SA class gets version 2 and RMPP. */
struct sim_registration krig_registration(uint8_t mgmt_class, uint64_t methods);
/* Opens a file, and registers krig_registration() as its agent 0. */
struct sim_file *krig_agent(unsigned host, uint8_t mgmt_class, uint64_t methods);

/* Repeats the fields of struct ib_user_mad, whose flexible array forbids a member after it. */
struct krig_message {
	uint32_t agent, status, timeout_ms, retries, length;
	ib_mad_addr_t addr;
	uint8_t mad[KRIG_MAD_ROOM];
};

#define METHOD(method) (UINT64_C(1) << (method))

/* A LID-routed request to that host, with a timeout of 100 ms and no retries. */
void krig_request(struct krig_message *message, unsigned to, uint8_t mgmt_class, uint8_t method,
		  uint32_t tid);
/* Sizes here count only the MAD's bytes. krig_write() returns 0 for success. */
int krig_write(struct sim_file *file, const struct krig_message *message, size_t size);
ssize_t krig_read(struct sim_file *file, struct krig_message *message);
