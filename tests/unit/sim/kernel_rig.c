#include "tests/unit/sim/kernel_rig.h"

#include <stdlib.h>

#include "fabric/topology/shape.h"
#include "sim/tables.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

_Static_assert(offsetof(struct krig_message, mad) == sizeof(struct ib_user_mad), "umad's layout");

struct krig krig;

static void tap_packet(struct sim_software *tap, uint32_t port, const struct sim_packet *packet)
{
	struct sim_packet copy = *packet;

	GROW(krig.packets, krig.packet_capacity, krig.packet_count + 1);
	krig.packets[krig.packet_count++] = copy;
	if (!krig.filter || krig.filter(port, &copy))
		krig.behind_tap->receive(krig.behind_tap, port, &copy);
}

static void tap_event(struct sim_software *tap, uint32_t port, enum sim_event event)
{
	krig.behind_tap->event(krig.behind_tap, port, event);
}

static void count_wake(struct sim_reader *reader)
{
	krig.wakes++;
}

void krig_set_route(uint32_t sw, unsigned lid, unsigned port_number)
{
	uint8_t block[SIM_LFT_BLOCK_SIZE];
	unsigned first = lid - lid % SIM_LFT_BLOCK_SIZE;

	for (unsigned i = 0; i < SIM_LFT_BLOCK_SIZE; i++)
		block[i] = sim_lft_entry(krig.sim, sw, first + i);
	block[lid - first] = port_number;
	sim_lft_write(krig.sim, sw, lid / SIM_LFT_BLOCK_SIZE, block);
}

/* A breadth-first search from the destination. The queue holds each switch's output port. */
static void route_to(uint32_t end)
{
	const struct fabric *fabric = krig.fabric;
	uint32_t *queue = xcalloc(fabric->port_count, sizeof(*queue)), count = 0;
	unsigned lid = fabric_lid_of(fabric, end);

	queue[count++] = fabric_is_switch_port(fabric, end) ? end : fabric->ports[end].peer;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t sw = fabric_switch_of(fabric, queue[i]);

		if (sw == NO_INDEX || sim_lft_entry(krig.sim, sw, lid) != SIM_NO_PORT)
			continue;
		for (unsigned offset = 0; offset < KRIG_LID_STRIDE; offset++)
			krig_set_route(sw, lid + offset, fabric->ports[queue[i]].number);
		krig.sim->switches[sw].lft_top = lid + KRIG_LID_STRIDE - 1;

		const struct node *node = fabric_switch_node(fabric, sw);

		for (unsigned number = 1; number <= node->port_count; number++)
			queue[count++] = fabric->ports[node->first_port + number].peer;
	}
	free(queue);
}

static void bring_up(void)
{
	unsigned lid = 0;

	for (uint32_t port = 0; port < krig.fabric->port_count; port++) {
		struct port *own = &krig.fabric->ports[port];
		bool is_end = fabric_is_live_end_port(krig.fabric, port);

		if (own->peer == NO_INDEX && !is_end)
			continue;
		own->state = PORT_ACTIVE;
		own->mtu = 2048;
		own->data_vls = 4;
		if (!is_end)
			continue;
		fabric_edit_endpoint(krig.fabric, port)->lid = lid += KRIG_LID_STRIDE;
		krig.sim->ports[port].set.sm_lid = KRIG_LID_STRIDE;
		krig.sim->ports[port].set.gid_prefix = LINK_LOCAL_PREFIX;
		route_to(port);
	}
}

void krig_start(const char *shape)
{
	struct sim_options options = sim_default_options();
	struct error err;
	struct fabric *fabric = shape_build(shape, &err);

	assert_non_null(fabric);
	options.blank_tables = true;
	krig = (struct krig){ .tap = { tap_packet, tap_event },
			      .reader = { count_wake },
			      .sim = sim_create(fabric, &options) };
	krig.fabric = krig.sim->fabric;
	krig.kernel = sim_kernel_create(krig.sim);
	krig.behind_tap = krig.sim->software;
	sim_attach(krig.sim, &krig.tap);
	bring_up();
}

int krig_stop(void **state)
{
	while (krig.file_count)
		sim_file_close(krig.files[--krig.file_count]);
	sim_kernel_destroy(krig.kernel);
	sim_destroy(krig.sim);
	free(krig.packets);
	return 0;
}

void krig_run_ms(uint64_t ms)
{
	sim_clock_run_until(&krig.sim->clock, krig.sim->clock.now_ns + SIM_MS(ms));
}

uint32_t krig_host(unsigned n)
{
	return fabric_port_at(krig.fabric, n, 1);
}

uint16_t krig_lid(unsigned n)
{
	return fabric_lid_of(krig.fabric, krig_host(n));
}

struct sim_file *krig_open(unsigned host)
{
	assert_true(krig.file_count < KRIG_MAX_FILES);
	return krig.files[krig.file_count++] =
		       sim_file_open(krig.kernel, krig_host(host), SIM_BOTH_QPS, &krig.reader);
}

struct sim_registration krig_registration(uint8_t mgmt_class, uint64_t methods)
{
	bool sa = mgmt_class == UMAD_CLASS_SUBN_ADM;

	return (struct sim_registration){ .qpn = (mgmt_class & 0x7f) != UMAD_CLASS_SUBN_LID_ROUTED,
					  .mgmt_class = mgmt_class,
					  .class_version = 1 + sa,
					  .rmpp_version = sa,
					  .method_mask = { methods } };
}

struct sim_file *krig_agent(unsigned host, uint8_t mgmt_class, uint64_t methods)
{
	struct sim_file *file = krig_open(host);
	struct sim_registration registration = krig_registration(mgmt_class, methods);

	assert_int_equal(sim_file_register(file, &registration), 0);
	return file;
}

void krig_request(struct krig_message *message, unsigned to, uint8_t mgmt_class, uint8_t method,
		  uint32_t tid)
{
	struct sim_registration like = krig_registration(mgmt_class, 0);

	*message = (struct krig_message){
		.timeout_ms = 100,
		.addr = { .lid = htobe16(krig_lid(to)), .qpn = htobe32(like.qpn) },
		.mad = { UMAD_BASE_VERSION, mgmt_class, like.class_version, method },
	};
	put32(message->mad + MAD_TID_LOW, tid);
}

int krig_write(struct sim_file *file, const struct krig_message *message, size_t size)
{
	ssize_t written = sim_file_write(file, message, sizeof(struct ib_user_mad) + size);

	return written < 0 ? written : (int)(written - sizeof(struct ib_user_mad) - size);
}

ssize_t krig_read(struct sim_file *file, struct krig_message *message)
{
	ssize_t size = sim_file_read(file, message, sizeof(*message));

	return size < 0 ? size : size - (ssize_t)sizeof(struct ib_user_mad);
}
