#include "tests/unit/sa/sa_rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "config/partition.h"
#include "mad/capabilities.h"
#include "util/alloc.h"
#include "util/log.h"

struct rig rig;

static uint64_t now_us(struct sm_io *io)
{
	return rig.now_us;
}

static void check_framing(const struct mad_packet *packet)
{
	const uint8_t *mad = packet->bytes;

	if ((mad[3] == 0x92 || mad[3] == 0x94) && !get16(mad + 4)) {
		size_t stride = (size_t)get16(mad + 44) * 8;

		assert_int_equal(mad[26] & 1, 1);
		assert_true(packet->retries > 0);
		assert_int_equal(stride ? (packet->length - 56) % stride : packet->length - 56, 0);
	} else {
		assert_int_equal(packet->length, 256);
		assert_int_equal(get64(mad + 24) | get32(mad + 32), 0);
	}
}

static int take_reply(struct sm_io *io, const struct mad_packet *packet)
{
	const struct mad_address *to = &packet->address;

	assert_null(rig.reply);
	assert_int_equal(packet->timeout_ms, 0);
	assert_true(to->lid == rig.from.lid && to->qpn == rig.from.qpn && to->sl == rig.from.sl &&
		    to->pkey_index == rig.from.pkey_index && to->path_bits == rig.from.path_bits &&
		    to->has_grh == rig.from.has_grh && to->gid_index == rig.from.gid_index);
	assert_memory_equal(to->gid, rig.from.gid, 16);
	assert_memory_equal(packet->bytes, rig.request, 3);
	assert_true(packet->bytes[3] & 0x80);
	/* The TID and the attribute, which a GetMulti's answer changes. */
	assert_memory_equal(packet->bytes + 8, rig.request + 8, packet->bytes[3] == 0x94 ? 8 : 10);
	assert_int_equal(get64(packet->bytes + 36), 0); /* SM_Key */
	check_framing(packet);
	rig.reply = xmemdup(packet->bytes, packet->length, 1);
	rig.reply_length = packet->length;
	return 0;
}

static void take_line(enum log_level level, const char *line)
{
	if (level > LEVEL_WARNING)
		return;
	rig.warnings++;
	snprintf(rig.warning, sizeof(rig.warning), "%s", line);
}

uint32_t rig_switch_port(uint32_t sw, unsigned number)
{
	return fabric_port_at(rig.fabric, rig.fabric->switches[sw].node, number);
}

void rig_link(uint32_t port, unsigned lanes, enum link_speed speed, unsigned mtu)
{
	for (int end = 0; end < 2; end++, port = rig.fabric->ports[port].peer) {
		rig.fabric->ports[port].width = lanes;
		rig.fabric->ports[port].speed = speed;
		rig.fabric->ports[port].mtu = mtu;
	}
}

static void cable(uint32_t a, uint32_t b)
{
	fabric_connect(rig.fabric, a, b);
	rig_link(a, 4, SPEED_EDR, 4096);
}

static void add_switch(uint32_t sw)
{
	fabric_add_node(rig.fabric, 0x100 + sw, NODE_SWITCH, 8);
	fabric_set_port_guid(rig.fabric, rig_switch_port(sw, 0), 0x100 + sw);
	fabric_edit_endpoint(rig.fabric, rig_switch_port(sw, 0))->lid = SWITCH_LID(sw);
	rig.fabric->ports[rig_switch_port(sw, 0)].capabilities = CAP_EXTENDED_SPEEDS;
	rig.fabric->switches[sw].mft_capacity = 1024;
	memset(rig.routes[sw], 7, RIG_LIDS);
	rig.routes[sw][SWITCH_LID(sw)] = 0;
}

static void add_host(unsigned host)
{
	uint32_t node = fabric_add_node(rig.fabric, HOST_GUID(host) - 1, NODE_ADAPTER, 1);

	snprintf((char *)rig.fabric->nodes[node].description, NODE_DESCRIPTION_SIZE, "host%u",
		 host);
	rig.host[host] = fabric_port_at(rig.fabric, node, 1);
	fabric_set_port_guid(rig.fabric, rig.host[host], HOST_GUID(host));
	fabric_edit_endpoint(rig.fabric, rig.host[host])->lid = HOST_LID(host);
	cable(rig.host[host], rig_switch_port(host / 2, 1 + host % 2));
	memset(&rig.routes[host / 2][HOST_LID(host)], (int)(1 + host % 2), 128);
}

static bool no_port_info(const struct attr_cache *cache, uint32_t port, struct cached_port *info)
{
	return false;
}

static bool no_switch_info(const struct attr_cache *cache, uint32_t port0,
			   struct cached_switch *info)
{
	return false;
}

static bool no_pkeys(const struct attr_cache *cache, uint32_t end_port, struct cached_pkeys *table)
{
	return false;
}

static bool no_sm(const struct attr_cache *cache, uint32_t end_port)
{
	return false;
}

static bool recall_nothing(const struct attr_cache *attr_cache, uint32_t end_port,
			   uint16_t attribute, uint32_t modifier, uint8_t data[64])
{
	memset(data, 0, 64);
	return false;
}

struct policy *rig_default_policy(uint16_t mtu, uint32_t rate_mbps)
{
	struct partition_group broadcast =
		partition_broadcast_group(PKEY_DEFAULT, mtu, rate_mbps, 0);
	char name[] = POLICY_DEFAULT_NAME;

	return policy_create(&(struct partition){ name, PKEY_DEFAULT, .ipoib = true,
						  .groups = &broadcast, .group_count = 1 },
			     1, &(struct error){ 0 });
}

int rig_setup(void **state)
{
	rig = (struct rig){
		.config = { .subnet_prefix = PREFIX,
			    .max_rate_code = 63,
			    .subnet_timeout = 18,
			    .ipoib_mtu = 2048,
			    .ipoib_rate = 8000 },
		.fabric = fabric_create(),
		.groups = groups_create(),
		.io = { .now_us = now_us, .send = take_reply },
		.attr_cache = { recall_nothing, no_port_info, no_switch_info, no_pkeys,
				.has_sm = no_sm },
		.now_us = SECONDS(100),
	};
	log_set_sink(take_line);
	add_switch(LEFT);
	add_switch(RIGHT);
	cable(rig_switch_port(LEFT, 7), rig_switch_port(RIGHT, 7));
	cable(rig_switch_port(LEFT, 8), rig_switch_port(RIGHT, 8));
	for (unsigned host = 0; host < HOSTS; host++)
		add_host(host);
	rig.fabric->own_port = rig.host[0];
	rig.config.policy = rig_default_policy(rig.config.ipoib_mtu, rig.config.ipoib_rate);
	rig.sa = sa_create(&(struct sa_context){
		.io = &rig.io,
		.config = &rig.config,
		.policy = rig.config.policy,
		.groups = rig.groups,
		.aliases = &rig.aliases,
		.attr_cache = &rig.attr_cache,
		.problems = &rig.problems,
	});
	rig_publish();
	return 0;
}

int rig_teardown(void **state)
{
	sa_destroy(rig.sa);
	groups_destroy(rig.groups);
	aliases_release(&rig.aliases);
	pkey_tables_put(rig.pkey_tables);
	policy_put(rig.config.policy);
	fabric_destroy(rig.fabric);
	problems_release(&rig.problems);
	free(rig.reply);
	return 0;
}

static void publish(struct plan *plan)
{
	struct view *view = view_create(fabric_copy(rig.fabric), plan);

	view->pkey_tables = pkey_tables_get(rig.pkey_tables);
	sa_publish(rig.sa, view);
	view_put(view);
	plan_put(plan);
}

void rig_publish(void)
{
	struct plan *plan = plan_create(rig.fabric->switch_count, RIG_LIDS);

	for (uint32_t sw = 0; sw < plan->switch_count && sw < ARRAY_SIZE(rig.routes); sw++) {
		plan->lft[sw] = lft_create(RIG_LIDS);
		memcpy(plan->lft[sw]->port, rig.routes[sw], RIG_LIDS);
	}
	publish(plan);
}

void rig_publish_without_plan(void)
{
	publish(NULL);
}

uint8_t *rig_request(unsigned host, uint8_t method, uint16_t attribute, uint64_t mask)
{
	uint64_t tid = get64(rig.request + 8) + UINT64_C(0x0102030400000001);

	memset(rig.request, 0, sizeof(rig.request));
	rig.request[0] = 1;
	rig.request[1] = 3;
	rig.request[2] = 2;
	rig.request[3] = method;
	put64(rig.request + 8, tid);
	put16(rig.request + 16, attribute);
	put64(rig.request + 48, mask);
	rig.from = (struct mad_address){ .lid = HOST_LID(host),
					 .qpn = 1 + host,
					 .sl = 3,
					 .pkey_index = 2,
					 .has_grh = host % 2 };
	rig_put_gid(rig.from.gid, host);
	return rig.request + 56;
}

void rig_put_gid(uint8_t *at, unsigned host)
{
	put64(at, PREFIX);
	put64(at + 8, HOST_GUID(host));
}

int rig_send_packet(size_t length, bool timed_out)
{
	/* A buffer of the exact size, so that the sanitizer sees any read beyond it. */
	uint8_t *bytes = xmemdup(rig.request, length, 1);
	struct mad_packet packet = {
		.address = rig.from, .bytes = bytes, .length = length, .timed_out = timed_out
	};

	free(rig.reply);
	rig.reply = NULL;
	sa_receive(rig.sa, &packet);
	free(bytes);
	while (sa_run(rig.sa) <= rig.now_us)
		continue;
	return rig.reply ? get16(rig.reply + 4) : SILENT;
}

int rig_send(void)
{
	return rig_send_packet(sizeof(rig.request), false);
}

size_t rig_table_size(void)
{
	size_t stride = (size_t)get16(rig.reply + 44) * 8;

	assert_int_equal(rig.reply[3], rig.request[3] | 0x80);
	assert_int_equal(get16(rig.reply + 4), 0);
	return stride ? (rig.reply_length - 56) / stride : 0;
}

const uint8_t *rig_record(size_t index)
{
	assert_non_null(rig.reply);
	return rig.reply + 56 + index * get16(rig.reply + 44) * 8;
}
