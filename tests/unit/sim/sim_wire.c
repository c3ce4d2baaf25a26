#include "tests/unit/sim/sim_wire.h"

#include "fabric/topology/cabling.h"
#include "util/alloc.h"

struct wire wire;

static void receive(struct sim_software *software, uint32_t port, const struct sim_packet *packet)
{
	assert_in_range(wire.count, 0, MAX_RECEIVED - 1);
	wire.received[wire.count++] =
		(struct received){ port, sim_clock(wire.sim)->now_ns, *packet };
}

static void count_event(struct sim_software *software, uint32_t port, enum sim_event event)
{
	wire.events[sim_fabric(wire.sim)->ports[port].node][event]++;
}

static struct fabric *build(enum link_speed speed, uint32_t vendor_id)
{
	static const char *const names[NODES] = { "a", "b", "storage01", "s1", "s2" };
	static const uint8_t cables[][4] = { { A, 1, S1, 1 }, { B, 1, S2, 1 },	{ C, 1, S1, 2 },
					     { C, 2, S2, 2 }, { S1, 3, S2, 3 }, { S1, 4, S2, 4 } };
	struct fabric *fabric = fabric_create();

	for (unsigned node = 0; node < NODES; node++) {
		uint64_t guid = 0x1000 * (node + 1);
		unsigned ports = node >= S1 ? SWITCH_PORTS : node == C ? 2 : 1;

		cabling_add_node(fabric, guid, node >= S1 ? NODE_SWITCH : NODE_ADAPTER, ports);
		fabric->nodes[node].vendor_id = vendor_id;
		memcpy(fabric->nodes[node].description, names[node], strlen(names[node]));
		for (unsigned number = 0; number <= ports; number++)
			if (fabric_is_end_port(fabric, fabric_port_at(fabric, node, number)))
				fabric_set_port_guid(fabric, fabric_port_at(fabric, node, number),
						     guid + number);
	}
	fabric->switches[0].enhanced_port0 = true;
	for (size_t i = 0; i < ARRAY_SIZE(cables); i++)
		cabling_connect(fabric, fabric_port_at(fabric, cables[i][0], cables[i][1]),
				fabric_port_at(fabric, cables[i][2], cables[i][3]), 4, speed);
	return fabric;
}

void wire_start(enum link_speed speed, uint32_t vendor_id, const struct sim_options *options)
{
	struct sim_options defaults = sim_default_options();

	wire_stop(NULL);
	wire.sim = sim_create(build(speed, vendor_id), options ?: &defaults);
	wire.stats = sim_stats(wire.sim);
	wire.software = (struct sim_software){ receive, count_event };
	sim_attach(wire.sim, &wire.software);
}

int wire_cold(void **state)
{
	wire_start(SPEED_EDR, 0x2c9, NULL);
	return 0;
}

int wire_active(void **state)
{
	wire_cold(state);
	give_lids_and_routes();
	set_every_port(PORT_ARMED);
	set_every_port(PORT_ACTIVE);
	memset(wire.events, 0, sizeof(wire.events));
	return 0;
}

int wire_stop(void **state)
{
	sim_destroy(wire.sim);
	memset(&wire, 0, sizeof(wire));
	return 0;
}

uint32_t port_of(unsigned node, unsigned number)
{
	return fabric_port_at(sim_fabric(wire.sim), node, number);
}

const struct endpoint *true_endpoint(unsigned node, unsigned number)
{
	return fabric_endpoint_of(sim_fabric(wire.sim), port_of(node, number));
}

const struct port *truth(unsigned node, unsigned number)
{
	return &sim_fabric(wire.sim)->ports[port_of(node, number)];
}

void wire_run(uint64_t ns)
{
	struct sim_clock *clock = sim_clock(wire.sim);

	wire.count = 0;
	sim_clock_run_until(clock, clock->now_ns + ns);
}

int wire_send(uint32_t port, const struct sim_packet *packet)
{
	unsigned before = wire.count;
	int rc = sim_send(wire.sim, port, packet);

	assert_int_equal(wire.count, before);
	wire_run(SIM_MS(1));
	return rc;
}

int wire_ask(const struct sim_packet *packet)
{
	assert_int_equal(wire_send(port_of(A, 1), packet), 0);
	for (unsigned i = 0; i < wire.count; i++) {
		const uint8_t *mad = wire.received[i].packet.mad;

		if (mad[3] != GET_RESP)
			continue;
		assert_int_equal(wire.received[i].port, port_of(A, 1));
		assert_memory_equal(mad + 8, packet->mad + 8, 16);
		assert_int_equal(mad[4] >> 7, mad[1] == 0x81);
		memcpy(wire.data, mad + 64, 64);
		return get16(mad + 4) & 0x7fff;
	}
	return SILENCE;
}

struct sim_packet routed(uint16_t dlid, unsigned method, unsigned attribute, uint32_t modifier)
{
	struct sim_packet packet = { .dlid = dlid, .pkey = 0xffff, .mad = { 1, 1, 1, method } };

	put64(packet.mad + 8, 0x0102030405060708);
	put16(packet.mad + 16, attribute);
	put32(packet.mad + 20, modifier);
	put64(packet.mad + 24, wire.m_key);
	if (method == SET)
		memcpy(packet.mad + 64, wire.data, 64);
	return packet;
}

struct sim_packet directed(const char *path, unsigned method, unsigned attribute, uint32_t modifier)
{
	struct sim_packet packet = routed(0xffff, method, attribute, modifier);

	packet.mad[1] = 0x81;
	packet.mad[7] = strlen(path);
	put32(packet.mad + 32, 0xffffffff);
	memcpy(packet.mad + 129, path, packet.mad[7]);
	return packet;
}

struct sim_packet datagram(uint16_t dlid)
{
	return (struct sim_packet){ .dlid = dlid,
				    .pkey = 0xffff,
				    .source_qp = 1,
				    .destination_qp = 1,
				    .qkey = 0x80010000,
				    .mad = { 1, 3, 2, GET } };
}

int smp_get(const char *path, unsigned attribute, uint32_t modifier)
{
	struct sim_packet packet = directed(path, GET, attribute, modifier);

	return wire_ask(&packet);
}

int smp_set(const char *path, unsigned attribute, uint32_t modifier)
{
	struct sim_packet packet = directed(path, SET, attribute, modifier);

	return wire_ask(&packet);
}

void edit_port(const char *path, unsigned number)
{
	assert_int_equal(smp_get(path, PORT_INFO, number), 0);
	wire.data[32] &= 0xf0;
	wire.data[33] = 0;
	put16(wire.data + 16, get16(wire.data + 16) ?: 64);
	put16(wire.data + 18, get16(wire.data + 18) ?: LID_A);
}

int set_state(const char *path, unsigned number, unsigned state)
{
	edit_port(path, number);
	wire.data[32] |= state;
	return smp_set(path, PORT_INFO, number);
}

static void give_routes(const char *path, const uint8_t ports[LID_C2 + 1])
{
	memset(wire.data, 255, 64);
	memcpy(wire.data, ports, LID_C2 + 1);
	assert_int_equal(smp_set(path, LFT, 0), 0);
	assert_int_equal(smp_get(path, SWITCH_INFO, 0), 0);
	put16(wire.data + 6, 63);
	assert_int_equal(smp_set(path, SWITCH_INFO, 0), 0);
}

void give_lids_and_routes(void)
{
	static const char *const paths[] = { TO_A, TO_B, TO_C, TO_S1, TO_S2, TO_C2 };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		edit_port(paths[i], 0);
		put16(wire.data + 16, LID_A + i);
		wire.data[51] = 18;
		assert_int_equal(smp_set(paths[i], PORT_INFO, 0), 0);
	}
	give_routes(TO_S1, (uint8_t[]){ 255, 1, 3, 2, 0, 3, 3 });
	give_routes(TO_S2, (uint8_t[]){ 255, 3, 1, 3, 3, 0, 2 });
}

void set_every_port(unsigned state)
{
	static const char *const ends[] = { TO_A, TO_B, TO_C, TO_C2, TO_S1 };

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		assert_int_equal(set_state(ends[i], 0, state), 0);
	for (unsigned number = 1; number <= 4; number++) {
		assert_int_equal(set_state(TO_S1, number, state), 0);
		assert_int_equal(set_state(TO_S2, number, state), 0);
	}
}

bool reaches(uint32_t from, const struct sim_packet *packet, uint32_t to)
{
	unsigned copies = 0;

	assert_int_equal(wire_send(from, packet), 0);
	for (unsigned i = 0; i < wire.count; i++)
		copies += wire.received[i].port == to &&
			  wire.received[i].packet.mad[3] == packet->mad[3];
	return copies == 1;
}

const struct sim_packet *received_trap(unsigned number)
{
	const struct sim_packet *trap = NULL;

	for (unsigned i = 0; i < wire.count; i++) {
		const struct sim_packet *packet = &wire.received[i].packet;

		if (packet->mad[3] == TRAP && get16(packet->mad + 68) == number) {
			assert_null(trap);
			assert_int_equal(wire.received[i].port, port_of(A, 1));
			trap = packet;
		}
	}
	return trap;
}
