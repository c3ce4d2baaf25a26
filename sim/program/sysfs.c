/*
 * No tree is built in memory. Each directory is a function that names its entries, and that gets
 * the `rest` of the path below the directory. If `rest` is "", the entries are listed. If it is
 * NULL, the path does not lead through this directory.
 */
#include "sim/program/sysfs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "mad/capabilities.h"
#include "mad/sa_records.h"
#include "mad/smp.h"
#include "sim/program/protocol.h"
#include "util/alloc.h"

/* Made from a locally administered MAC address. */
#define ETHERNET_GUID UINT64_C(0x020000fffe000001)

enum { ETHERNET_CAPABILITIES = 0x10000, PLANES = 4 };

struct name {
	char text[UMAD_CA_NAME_LEN];
};

struct device {
	struct name name;
	uint32_t node; /* NO_INDEX for the Ethernet device. */
	enum sim_qps qps;
	unsigned first_port, last_port;
	bool present;
	bool has_planes; /* Each port of the device is a plane of the adapter's first port. */
};

struct walk {
	const struct emulation *emulation;
	struct device devices[2 * HOST_MAX_ADAPTERS + 1];
	size_t device_count;
	int found;
	FILE *out;
	struct device_file *file;
};

struct port_facts {
	uint8_t info[SMP_DATA_SIZE];
	const uint16_t *pkeys;
	const uint64_t *guids;
	size_t pkey_count, guid_count;
	unsigned width, speed;
};

static struct name numbered(const char *prefix, unsigned number)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%s%u", prefix, number);
	return name;
}

static struct name grouped(uint64_t guid)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
		 (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
	return name;
}

/* Declares the entry `name`. Returns the rest of the path below it, or NULL. */
static const char *entry(struct walk *walk, const char *rest, const char *name)
{
	size_t length = strlen(name);

	if (rest && !*rest)
		fprintf(walk->out, "%s\n", name);
	if (!rest || *rest++ != '/' || strncmp(rest, name, length) != 0)
		return NULL;
	rest += length;
	if (!*rest)
		walk->found = ENTRY_DIRECTORY;
	return !*rest || *rest == '/' ? rest : NULL;
}

__attribute__((format(printf, 4, 5))) static void
attribute(struct walk *walk, const char *rest, const char *name, const char *format, ...)
{
	va_list args;

	rest = entry(walk, rest, name);
	if (!rest || *rest)
		return;
	walk->found = ENTRY_ATTRIBUTE;
	va_start(args, format);
	vfprintf(walk->out, format, args);
	va_end(args);
	fputc('\n', walk->out);
}

static uint32_t port_of(const struct walk *walk, const struct device *device, unsigned number)
{
	if (device->node == NO_INDEX)
		return NO_INDEX;
	return fabric_port_at(sim_fabric(walk->emulation->sim), device->node,
			      device->has_planes ? 1 : number);
}

static struct port_facts ethernet_facts(void)
{
	static const uint16_t pkey = 0xffff;
	static const uint64_t guid = ETHERNET_GUID;
	struct port_facts facts = { { 0 }, &pkey, &guid, 1, 1, 4, SPEED_EDR };

	field_set64(facts.info, IB_PORT_GID_PREFIX_F, LINK_LOCAL_PREFIX);
	field_set(facts.info, IB_PORT_STATE_F, PORT_ACTIVE);
	field_set(facts.info, IB_PORT_PHYS_STATE_F, PHYSICAL_LINK_UP);
	field_set(facts.info, IB_PORT_CAPMASK_F, ETHERNET_CAPABILITIES);
	return facts;
}

static struct port_facts infiniband_facts(const struct sim *sim, uint32_t index, enum sim_qps qps)
{
	const struct port *port = &sim_fabric(sim)->ports[index];
	struct port_facts facts = { .width = port->width ?: 4, .speed = port->speed ?: SPEED_SDR };

	sim_port_info(sim, index, facts.info);
	facts.pkey_count = sim_pkeys(sim, index, &facts.pkeys);
	facts.guid_count = sim_guids(sim, index, &facts.guids);
	if (qps == SIM_QP1)
		field_set(facts.info, IB_PORT_CAPMASK_F,
			  field_get(facts.info, IB_PORT_CAPMASK_F) | CAP_SM_DISABLED);
	return facts;
}

static void walk_link(struct walk *walk, const char *rest, const struct port_facts *facts)
{
	static const char *const states[] = { "NOP", "DOWN", "INIT", "ARMED", "ACTIVE" };
	static const char *const physical_states[] = {
		"<unknown>", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp",
	};
	static const double lane_gbps[SPEED_COUNT] = { 0, 2.5, 5, 10, 10, 14, 25, 50, 100, 200 };
	unsigned state = field_get(facts->info, IB_PORT_STATE_F);
	unsigned physical = field_get(facts->info, IB_PORT_PHYS_STATE_F);

	attribute(walk, rest, "state", "%u: %s", state,
		  states[state < ARRAY_SIZE(states) ? state : 0]);
	attribute(walk, rest, "phys_state", "%u: %s", physical,
		  physical_states[physical < ARRAY_SIZE(physical_states) ? physical : 0]);
	attribute(walk, rest, "rate", "%g Gb/sec (%uX %s)", facts->width * lane_gbps[facts->speed],
		  facts->width, link_speed_name(facts->speed));
}

static void walk_port(struct walk *walk, const char *rest, uint32_t port, enum sim_qps qps)
{
	if (!rest)
		return;

	struct port_facts facts = port == NO_INDEX
					  ? ethernet_facts()
					  : infiniband_facts(walk->emulation->sim, port, qps);
	const char *gids = entry(walk, rest, "gids"), *pkeys = entry(walk, rest, "pkeys");

	walk_link(walk, rest, &facts);
	attribute(walk, rest, "link_layer", port == NO_INDEX ? "Ethernet" : "InfiniBand");
	attribute(walk, rest, "lid", "0x%x", field_get(facts.info, IB_PORT_LID_F));
	attribute(walk, rest, "lid_mask_count", "%u", field_get(facts.info, IB_PORT_LMC_F));
	attribute(walk, rest, "sm_lid", "0x%x", field_get(facts.info, IB_PORT_SMLID_F));
	attribute(walk, rest, "sm_sl", "%u", field_get(facts.info, IB_PORT_SMSL_F));
	attribute(walk, rest, "cap_mask", "0x%08x", field_get(facts.info, IB_PORT_CAPMASK_F));
	for (size_t i = 0; gids && i < facts.guid_count; i++)
		attribute(walk, gids, numbered("", i).text, "%s:%s",
			  grouped(field_get64(facts.info, IB_PORT_GID_PREFIX_F)).text,
			  grouped(facts.guids[i]).text);
	for (size_t i = 0; pkeys && i < facts.pkey_count; i++)
		attribute(walk, pkeys, numbered("", i).text, "0x%04x", facts.pkeys[i]);
}

static void walk_device(struct walk *walk, const char *rest, const struct device *device)
{
	static const char *const types[] = {
		[NODE_ADAPTER] = "CA", [NODE_SWITCH] = "switch", [NODE_ROUTER] = "router"
	};
	static const struct node ethernet = { ETHERNET_GUID, ETHERNET_GUID, .type = NODE_ADAPTER };
	const struct fabric *fabric = sim_fabric(walk->emulation->sim);
	const struct node *node =
		device->node == NO_INDEX ? &ethernet : &fabric->nodes[device->node];
	const char *ports = entry(walk, rest, "ports");

	attribute(walk, rest, "node_type", "%u: %s", node->type, types[node->type]);
	attribute(walk, rest, "node_guid", "%s", grouped(node->guid).text);
	attribute(walk, rest, "sys_image_guid", "%s", grouped(node->system_guid).text);
	attribute(walk, rest, "node_desc", "%.*s", NODE_DESCRIPTION_SIZE, node->description);
	attribute(walk, rest, "hca_type", "MT%u", node->device_id);
	attribute(walk, rest, "hw_rev", "0x0");
	attribute(walk, rest, "fw_ver", PACKAGE_VERSION);
	attribute(walk, rest, "board_id", "weftsim");
	for (unsigned number = device->first_port; number <= device->last_port; number++)
		walk_port(walk, entry(walk, ports, numbered("", number).text),
			  port_of(walk, device, number), device->qps);
}

/* Declares a umad or issm device, in both /sys/class/infiniband_mad and /dev/infiniband. */
static void walk_file(struct walk *walk, const char *class, const char *dev, const char *name,
		      const struct device *device, unsigned number)
{
	class = entry(walk, class, name);
	attribute(walk, class, "ibdev", "%s", device->name.text);
	attribute(walk, class, "port", "%u", number);
	dev = entry(walk, dev, name);
	if (!dev || *dev)
		return;
	walk->found = ENTRY_DEVICE;
	*walk->file = (struct device_file){ port_of(walk, device, number), device->qps,
					    .is_issm = *name == 'i' };
}

static void walk_root(struct walk *walk, const char *path)
{
	const char *devices = entry(walk, path, "sys/class/infiniband");
	const char *class = entry(walk, path, "sys/class/infiniband_mad");
	const char *dev = entry(walk, path, "dev/infiniband");
	unsigned id = 0;

	attribute(walk, class, "abi_version", "%d", IB_UMAD_ABI_VERSION);
	for (size_t i = 0; i < walk->device_count; i++) {
		const struct device *device = &walk->devices[i];

		if (device->present)
			walk_device(walk, entry(walk, devices, device->name.text), device);
		for (unsigned port = device->first_port; port <= device->last_port; port++, id++) {
			if (device->present)
				walk_file(walk, class, dev, numbered("umad", id).text, device,
					  port);
			if (device->present && device->qps & SIM_QP0)
				walk_file(walk, class, dev, numbered("issm", id).text, device,
					  port);
		}
	}
}

static void add_device(struct walk *walk, struct name name, uint32_t index, enum sim_qps qps)
{
	struct device *device = &walk->devices[walk->device_count++];

	*device = (struct device){ name, index, qps, 1, 1, .present = true };
	if (index == NO_INDEX)
		return;

	const struct node *node = &sim_fabric(walk->emulation->sim)->nodes[index];

	device->present = sim_kernel_has_device(walk->emulation->kernel, index);
	device->last_port = node->port_count;
	if (node->type == NODE_SWITCH)
		device->first_port = device->last_port = 0;
}

static int add_devices(struct walk *walk, const char *host)
{
	char *end;
	unsigned long flags = strtoul(host, &end, 10);
	unsigned number = 0;

	if (flags & HOST_ETHERNET_FIRST)
		add_device(walk, numbered("mlx5_", number++), NO_INDEX, SIM_QP1);
	for (unsigned adapter = 0; *end == ',' && adapter < HOST_MAX_ADAPTERS; adapter++) {
		unsigned long node = strtoul(end + 1, &end, 10);

		if (node >= sim_fabric(walk->emulation->sim)->node_count)
			return -EINVAL;
		add_device(walk, numbered("mlx5_", number++), node,
			   flags & HOST_SPLIT ? SIM_QP1 : SIM_BOTH_QPS);
		if (flags & HOST_SPLIT)
			add_device(walk, numbered("smi", adapter), node, SIM_QP0);
		if (flags & HOST_PLANES && walk->devices[walk->device_count - 1].first_port) {
			walk->devices[walk->device_count - 1].has_planes = true;
			walk->devices[walk->device_count - 1].last_port = PLANES;
		}
	}
	return *end ? -EINVAL : 0;
}

int sysfs_lookup(const struct emulation *emulation, const char *host, const char *path, FILE *out,
		 struct device_file *file)
{
	struct walk walk = { .emulation = emulation, .found = -ENOENT, .out = out, .file = file };

	if (add_devices(&walk, host))
		return -EINVAL;
	walk_root(&walk, path);
	return walk.found;
}
