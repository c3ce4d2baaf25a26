/*
 * An SA on a small fabric with hand-made routes. Requests are built, and replies read, at the byte
 * offsets of Linux's drivers/infiniband/core/sa_query.c, and never through the SA's own tables.
 *
 *   host 0 -- 1         7 ==== 7         1 -- host 2
 *                left             right
 *   host 1 -- 2         8 ==== 8         2 -- host 3
 *
 * Every link is 4x EDR with MTU 4096, and all routes between the switches use port 7.
 */
#pragma once

#include "mad/wire.h"
#include "sa/sa.h"
#include "tests/unit/unit.h"

enum { LEFT, RIGHT, HOSTS = 4, RIG_LIDS = 1024, SILENT = -1 };
enum { GET = 0x01, SET = 0x02, GET_TABLE = 0x12, DELETE = 0x15 };

#define PREFIX UINT64_C(0xfe80000000000000)
#define HOST_GUID(host) (UINT64_C(0x0002c90300001001) + 0x10 * (uint64_t)(host))
#define HOST_LID(host) (128 * ((host) + 1))
#define SWITCH_LID(sw) ((sw) + 1)

/* Tests edit the members down to `pkey_tables`, and call rig_publish(). */
struct rig {
	struct config config;
	struct fabric *fabric;
	uint32_t host[HOSTS]; /* Port indices. */
	uint8_t routes[2][RIG_LIDS];
	uint64_t now_us;
	struct groups *groups;
	struct aliases aliases;
	struct attr_cache attr_cache; /* Knows nothing, until a test replaces `get`. */
	struct pkey_tables
		*pkey_tables; /* The rig's reference; NULL for one partition with everybody. */

	struct sm_io io;
	struct problems problems;
	struct sa *sa;

	uint8_t request[256];
	struct mad_address from;
	uint8_t *reply; /* NULL after silence. */
	size_t reply_length;
	unsigned warnings;
	char warning[2048]; /* The last one. */
};

extern struct rig rig;

int rig_setup(void **state);
int rig_teardown(void **state);
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

/* The default partition alone, with IPoIB. The caller gets a reference. */
struct policy *rig_default_policy(uint16_t mtu, uint32_t rate_mbps);

void rig_publish(void);
void rig_publish_without_plan(void);
uint32_t rig_switch_port(uint32_t sw, unsigned number);
/* Sets both ends of a cable. */
void rig_link(uint32_t port, unsigned lanes, enum link_speed speed, unsigned mtu);

/* Starts a request with a new TID, and returns its zeroed record. */
uint8_t *rig_request(unsigned host, uint8_t method, uint16_t attribute, uint64_t mask);
void rig_put_gid(uint8_t *at, unsigned host);
/* Delivers the request, checks what holds for every reply, and returns its status or SILENT. */
int rig_send(void);
int rig_send_packet(size_t length, bool timed_out);
/* The number of records in the last table, counted as clients do. */
size_t rig_table_size(void);
const uint8_t *rig_record(size_t index);
