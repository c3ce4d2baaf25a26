/*
 * A small emulated fabric, driven with packets that are built byte by byte. The offsets here and in
 * the tests are written out on purpose, so that they share nothing with the emulator's.
 *
 *   A:1 --- 1:S1:3 === 3:S2:1 --- B:1      The switches are also joined by their ports 4.
 *   C:1 --- 2:S1       S2:2 --- C:2        S1 has an enhanced port 0, and S2 a base one.
 */
#pragma once

#include "sim/faults.h"
#include "sim/stats.h"
#include "tests/unit/unit.h"

enum { A, B, C, S1, S2, NODES, SWITCH_PORTS = 20 };
enum { LID_A = 1, LID_B, LID_C, LID_S1, LID_S2, LID_C2 };
enum { GET = 1, SET = 2, TRAP = 5, REPRESS = 7, GET_RESP = 0x81 };
enum { NOTICE = 2, DESCRIPTION = 0x10, NODE_INFO, SWITCH_INFO, GUIDS = 0x14, PORT_INFO, PKEYS };
enum { SL2VL = 0x17, VL_ARB, LFT, RANDOM_FT, MFT, SM_INFO = 0x20, VENDOR_DIAG = 0x30, LED };
enum { UNSUPPORTED = 0x0c, INVALID = 0x1c, SILENCE = -1, MAX_RECEIVED = 512 };

/* Directed routes from A:1, as strings of port numbers. */
#define TO_A ""
#define TO_S1 "\1"
#define TO_C "\1\2"
#define TO_S2 "\1\3"
#define TO_B "\1\3\1"
#define TO_C2 "\1\3\2"

struct wire {
	struct sim *sim;
	struct sim_software software;
	struct sim_stats *stats;
	uint64_t m_key; /* For the SMPs that are built. */
	uint8_t data[64]; /* The data for the next Set, and of the last response. */
	struct received {
		uint32_t port;
		uint64_t when_ns;
		struct sim_packet packet;
	} received[MAX_RECEIVED]; /* The packets received since wire_send() or wire_run(). */
	unsigned count;
	unsigned events[NODES][SIM_EVENT_REBOOT + 1];
};

extern struct wire wire;

/* Replaces the fabric. NULL for the default options. */
void wire_start(enum link_speed speed, uint32_t vendor_id, const struct sim_options *options);
/* For cmocka: an EDR fabric as it is at power-on, or with LIDs, routes and every port Active. */
int wire_cold(void **state);
int wire_active(void **state);
int wire_stop(void **state);

#define COLD_TEST(test) cmocka_unit_test_setup_teardown(test, wire_cold, wire_stop)
#define ACTIVE_TEST(test) cmocka_unit_test_setup_teardown(test, wire_active, wire_stop)

uint32_t port_of(unsigned node, unsigned number);
const struct port *truth(unsigned node, unsigned number);
const struct endpoint *true_endpoint(unsigned node, unsigned number);

/* Forgets what was received, and lets time pass. */
void wire_run(uint64_t ns);
/* Sends, and runs for a millisecond. Returns as sim_send(). */
int wire_send(uint32_t port, const struct sim_packet *packet);
/* Sends from A:1. Returns the response's status, with its data in wire.data; or SILENCE. */
int wire_ask(const struct sim_packet *packet);

/* A Set carries wire.data. */
struct sim_packet directed(const char *path, unsigned method, unsigned attribute,
			   uint32_t modifier);
struct sim_packet routed(uint16_t dlid, unsigned method, unsigned attribute, uint32_t modifier);
/* An SA query, which the agents pass to the software. */
struct sim_packet datagram(uint16_t dlid);
int smp_get(const char *path, unsigned attribute, uint32_t modifier);
int smp_set(const char *path, unsigned attribute, uint32_t modifier);

/* Puts in wire.data a PortInfo whose Set would change nothing, except to fill in missing LIDs. */
void edit_port(const char *path, unsigned number);
int set_state(const char *path, unsigned number, unsigned state);
void give_lids_and_routes(void);
void set_every_port(unsigned state);
/* Whether exactly one packet reaches that port when `from` sends this one. */
bool reaches(uint32_t from, const struct sim_packet *packet, uint32_t to);
/* Returns the only received trap of that number, or NULL. */
const struct sim_packet *received_trap(unsigned number);
