/*
 * The emulator's audit, on a ring of five switches with one host each, and faults planted in the
 * tables.
 */
#include <errno.h>
#include <stdlib.h>

#include "sim/audit/audit.h"
#include "sim/faults.h"
#include "sim/forwarding.h"
#include "sim/tables.h"
#include "tests/unit/sim/kernel_rig.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

enum { RING = 5, HOST_PORT = 1, MLID = 0xc002, PKEY = 0xffff };

static struct error err;

#define assert_fault(call, words)                 \
	do {                                      \
		assert_int_equal(call, -EINVAL);  \
		assert_contains(err.text, words); \
	} while (0)

static int subnet(void)
{
	return sim_audit_subnet(krig.sim, krig_host(0), &err);
}

static int loops(void)
{
	return sim_audit_loops(krig.sim, 0, &err);
}

/* The port of one switch that is cabled to another. */
static uint32_t towards(unsigned from, unsigned to)
{
	uint32_t port = fabric_switch_node(krig.fabric, from % RING)->first_port;

	while (fabric_switch_of(krig.fabric, krig.fabric->ports[port].peer) != to % RING)
		port++;
	return port;
}

static unsigned number_towards(unsigned from, unsigned to)
{
	return krig.fabric->ports[towards(from, to)].number;
}

static void route(unsigned from, unsigned lid, unsigned via)
{
	krig_set_route(from % RING, lid, number_towards(from, via));
}

/* No route uses the cable between the last switch and the first, so there is no credit loop. */
static int start(void **state)
{
	krig_start("torus:1,5");
	for (unsigned to = 0; to < RING; to++) {
		uint32_t port0 = fabric_switch_node(krig.fabric, to)->first_port;

		for (unsigned from = 0; from < RING; from++) {
			unsigned via = from < to ? from + 1 : from - 1;

			if (from == to)
				continue;
			route(from, krig_lid(to), via);
			route(from, fabric_lid_of(krig.fabric, port0), via);
		}
	}
	return 0;
}

/* Adds 3 -> 4 -> 0 and 4 -> 0 -> 1, the two turns that complete a credit loop. */
static void close_the_credit_loop(void)
{
	route(3, krig_lid(0), 4);
	route(4, krig_lid(0), 0);
	route(4, krig_lid(1), 0);
}

static void add_to_group(unsigned sw, unsigned number)
{
	unsigned index = MLID - FIRST_MLID;

	krig.sim->switches[sw % RING].mft_top = MLID;
	sim_mft_write(krig.sim, sw % RING, index, 0,
		      sim_mft_mask(krig.sim, sw % RING, index, 0) | 1U << number);
}

static void add_branch(unsigned from, unsigned to)
{
	add_to_group(from, number_towards(from, to));
}

/* Writes a multicast tree along the ring, starting at switch `first`. */
static void plant_tree(unsigned first)
{
	for (unsigned sw = first; sw < first + RING; sw++)
		add_to_group(sw, HOST_PORT);
	for (unsigned sw = first; sw < first + RING - 1; sw++) {
		add_branch(sw, sw + 1);
		add_branch(sw + 1, sw);
	}
}

static uint32_t copies_at(unsigned from, unsigned to)
{
	uint32_t *copies = xcalloc(krig.fabric->port_count, sizeof(*copies));

	sim_trace_multicast(krig.sim, krig_host(from), MLID, PKEY, 0, copies);

	uint32_t count = copies[krig_host(to)];

	free(copies);
	return count;
}

static uint32_t trace(unsigned from, unsigned to, uint16_t pkey)
{
	return sim_trace(krig.sim, krig_host(from), krig_lid(to), pkey, 0);
}

static void correct_tables_pass(void **state)
{
	plant_tree(0);
	assert_int_equal(subnet(), 0);
	assert_int_equal(loops(), 0);
	for (unsigned to = 0; to < RING; to++) {
		assert_int_equal(trace(2, to, PKEY), krig_host(to));
		assert_int_equal(copies_at(2, to), to != 2);
	}
}

static void missing_and_wrong_lft_entries_are_found(void **state)
{
	krig_set_route(2, krig_lid(4), SIM_NO_PORT);
	assert_fault(subnet(), "has no route at sw2");
	assert_int_equal(trace(0, 4, PKEY), NO_INDEX);
	assert_int_equal(loops(), 0);
	krig_set_route(2, krig_lid(4), HOST_PORT);
	assert_fault(subnet(), "ends at h00002");
	assert_int_equal(trace(0, 4, PKEY), NO_INDEX);
	route(2, krig_lid(4), 1);
	assert_fault(subnet(), "loops through");
	route(2, krig_lid(4), 3);
	krig.sim->switches[1].lft_top = krig_lid(3);
	assert_fault(subnet(), "has no route at sw1");
}

static void bad_ports_are_found(void **state)
{
	struct port *port = &krig.fabric->ports[krig_host(3)];
	const struct port sound = *port;
	uint16_t lid = krig_lid(3);

	port->state = PORT_ARMED;
	assert_fault(subnet(), "is not Active");
	*port = sound;
	port->mtu = 1024;
	assert_fault(subnet(), "MTU");
	*port = sound;
	port->data_vls = 1;
	assert_fault(subnet(), "VLs");
	*port = sound;
	fabric_edit_endpoint(krig.fabric, krig_host(3))->lid = 0;
	assert_fault(subnet(), "invalid LID 0");
	fabric_edit_endpoint(krig.fabric, krig_host(3))->lid = krig_lid(2);
	assert_fault(subnet(), "both have LID");
	fabric_edit_endpoint(krig.fabric, krig_host(3))->lid = lid;
	krig.sim->ports[krig_host(3)].set.sm_lid = krig_lid(1);
	assert_fault(subnet(), "names h00001");
	assert_int_equal(sim_unlink(krig.sim, krig_host(3)), 0);
	assert_int_equal(subnet(), 0);
}

static void a_forwarding_loop_counts_only_for_a_lid_in_use(void **state)
{
	for (unsigned sw = 0; sw < RING; sw++)
		route(sw, krig_lid(2), sw + 1);
	assert_fault(loops(), "forwarding loop: LID 12");
	assert_int_equal(trace(0, 2, PKEY), NO_INDEX);
	krig.fabric->ports[krig_host(2)].state = PORT_INIT;
	assert_int_equal(loops(), 0);
}

static void a_credit_loop_is_spelled_out(void **state)
{
	close_the_credit_loop();
	assert_int_equal(subnet(), 0);
	assert_fault(loops(), "credit loop:");
	for (char name[] = "sw0:"; name[2] < '0' + RING; name[2]++)
		assert_contains(err.text, name);
	krig.fabric->ports[towards(1, 2)].state = PORT_ARMED;
	assert_int_equal(loops(), 0);
}

static void set_vl(unsigned from, unsigned at, unsigned to, uint64_t vl)
{
	uint64_t other_sls = sim_sl2vl(krig.sim, towards(at, to), 0) << 4 >> 4;

	sim_sl2vl_write(krig.sim, towards(at, to), number_towards(at, from), vl << 60 | other_sls);
}

static void vls_are_followed_for_each_destination(void **state)
{
	close_the_credit_loop();
	/* Packets that turn at switch 0 are delivered at switch 1, so VL 1 waits for nothing. */
	set_vl(4, 0, 1, 1);
	assert_int_equal(loops(), 0);
	assert_fault(sim_audit_loops(krig.sim, 1, &err), "VL1");
	/* Now some packets go further, and return to VL 0. */
	route(4, krig_lid(2), 0);
	assert_fault(loops(), "VL1 -> sw1");
	set_vl(4, 0, 1, 15);
	assert_int_equal(loops(), 0);
}

static void multicast_duplicates_and_loops_are_found(void **state)
{
	plant_tree(0);
	add_branch(0, 4);
	assert_fault(loops(), "twice");
	assert_true(copies_at(0, 4) >= 2);
	krig.sim->switches[0].mft_top = MLID - 1;
	assert_int_equal(loops(), 0);
}

static void a_multicast_duplicate_is_found_without_a_loop(void **state)
{
	add_branch(0, 1);
	add_branch(1, 2);
	add_branch(0, 4);
	add_branch(4, 3);
	add_to_group(2, HOST_PORT);
	assert_int_equal(loops(), 0);
	add_branch(3, 2);
	assert_int_equal(copies_at(0, 2), 2);
	assert_fault(loops(), "is copied to sw2:1");
}

static void multicast_can_close_a_credit_loop(void **state)
{
	plant_tree(2);
	assert_fault(loops(), "credit loop:");
}

static void traces_obey_pkeys(void **state)
{
	uint32_t edge = krig.fabric->ports[krig_host(0)].peer;

	plant_tree(0);
	sim_pkey_table(krig.sim, krig_host(3))[0] = 0x7fff;
	assert_int_equal(trace(0, 3, 0xffff), krig_host(3));
	assert_int_equal(trace(0, 3, 0x7fff), NO_INDEX);
	sim_pkey_table(krig.sim, edge)[0] = 0x8001;
	krig.sim->ports[edge].set.enforce_inbound = true;
	assert_int_equal(trace(0, 3, PKEY), NO_INDEX);
	assert_int_equal(copies_at(0, 3), 0);
}

/* A slow reference for the audit: follows each packet alone, and keeps a matrix of channels. */
enum { VLS = 4, CHANNELS = 64 * VLS };

static bool waits[CHANNELS][CHANNELS];

static void note_waits(uint32_t from, uint16_t lid)
{
	uint32_t in =
		fabric_is_switch_port(krig.fabric, from) ? from : krig.fabric->ports[from].peer;
	uint32_t held = NO_INDEX;

	for (unsigned hop = 0; hop < 3 * RING && fabric_is_switch_port(krig.fabric, in); hop++) {
		uint32_t out = sim_unicast_exit(krig.sim, in, lid);

		if (out == NO_INDEX || sim_may_leave(krig.sim, in, out, PKEY, 0) != SIM_PASSES)
			return;

		uint32_t channel = out * VLS + sim_vl(krig.sim, in, out, 0);

		if (held != NO_INDEX)
			waits[held][channel] = true;
		held = channel;
		in = krig.fabric->ports[out].peer;
	}
}

static bool has_cycle(void)
{
	const struct fabric *fabric = krig.fabric;
	unsigned count = fabric->port_count * VLS;

	assert_true(count <= CHANNELS);
	memset(waits, 0, sizeof(waits));
	for (uint32_t from = 0; from < fabric->port_count; from++)
		for (uint32_t to = 0; to < fabric->port_count && fabric_lid_of(fabric, from); to++)
			if (fabric_lid_of(fabric, to))
				note_waits(from, fabric_lid_of(fabric, to));
	for (unsigned via = 0; via < count; via++)
		for (unsigned a = 0; a < count; a++)
			for (unsigned b = 0; b < count && waits[a][via]; b++)
				waits[a][b] |= waits[via][b];
	for (unsigned a = 0; a < count; a++)
		if (waits[a][a])
			return true;
	return false;
}

static void on_random_tables_the_audit_agrees_with_a_slow_reference(void **state)
{
	struct rng rng = { 1 };
	unsigned cycles = 0, rounds = 1500;

	for (unsigned round = 0; round < rounds; round++) {
		unsigned at = RING + rng_below(&rng, RING),
			 step = rng_chance(&rng, 0.75) ? 1 : RING - 1;

		route(at, KRIG_LID_STRIDE * (1 + rng_below(&rng, 2 * RING)), at + step);
		set_vl(at - 1, at, at + 1, rng_chance(&rng, 0.1) ? 15 : rng_below(&rng, 2));

		bool expected = has_cycle();

		assert_int_equal(loops(), expected ? -EINVAL : 0);
		cycles += expected;
	}
	assert_in_range(cycles, rounds / 10, rounds - rounds / 10);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, krig_stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(correct_tables_pass),
		TEST(missing_and_wrong_lft_entries_are_found),
		TEST(bad_ports_are_found),
		TEST(a_forwarding_loop_counts_only_for_a_lid_in_use),
		TEST(a_credit_loop_is_spelled_out),
		TEST(vls_are_followed_for_each_destination),
		TEST(multicast_duplicates_and_loops_are_found),
		TEST(a_multicast_duplicate_is_found_without_a_loop),
		TEST(multicast_can_close_a_credit_loop),
		TEST(traces_obey_pkeys),
		TEST(on_random_tables_the_audit_agrees_with_a_slow_reference),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
