/* An emulated fabric that is up without a manager, its kernels, and a tap on what reaches them. */
#pragma once

#include "mad/sa_records.h"
#include "sim/kernel/kernel.h"
#include "sim/state.h"

/* Each end port has routes to so many LIDs, so that a test may raise its LMC. */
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
	/* Sees each packet before the kernel does. It may change it, and returns false to lose it.
	 */
	bool (*filter)(uint32_t port, struct sim_packet *packet);
	struct sim_packet *packets; /* All that arrived, lost ones too. */
	size_t packet_count, packet_capacity;
};

extern struct krig krig;

/* All links are Active, routes are shortest, and the first host is named as the manager. */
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
/* Opens a file, and registers that as its agent 0. */
struct sim_file *krig_agent(unsigned host, uint8_t mgmt_class, uint64_t methods);

/* A struct ib_user_mad cannot have a member behind it, so this repeats it. */
struct krig_message {
	uint32_t agent, status, timeout_ms, retries, length;
	ib_mad_addr_t addr;
	uint8_t mad[KRIG_MAD_ROOM];
};

#define METHOD(method) (UINT64_C(1) << (method))

/* A LID-routed request to that host, with a timeout of 100 ms and no retries. */
void krig_request(struct krig_message *message, unsigned to, uint8_t mgmt_class, uint8_t method,
		  uint32_t tid);
/* These count MAD bytes only. A write returns 0 for success. */
int krig_write(struct sim_file *file, const struct krig_message *message, size_t size);
ssize_t krig_read(struct sim_file *file, struct krig_message *message);
