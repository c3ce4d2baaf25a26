#include "fabric/topology/shape.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/topology/cabling.h"
#include "fabric/topology/shape_families.h"
#include "util/alloc.h"
#include "util/text.h"

enum { HOSTS_NEVER_ABSENT = 4, VENDOR_MELLANOX = 0x2c9, CONNECTX_5 = 0x1017, SWITCH_IB2 = 0xcf08 };
enum cable_state { CABLE_HEALTHY, CABLE_SLOW, CABLE_FAILED };

#define FIRST_GUID UINT64_C(0x0002c90300000010)
#define SPACES " \t\r\n"

struct options {
	const char *shape;
	double fail, slow, absent;
	uint64_t spine_hosts, seed;
	bool scramble;
};

struct builder {
	struct options options;
	struct rng rng;
	struct shape_layout layout;
	uint32_t host_count;
	uint32_t *host_switch; /* By host: the index of its switch. */
	bool *absent; /* By host. */
	uint8_t *cable_states; /* By cable: enum cable_state. */
	uint32_t *guid_order; /* The serial number in each GUID: hosts first, then switches. */
	struct fabric *fabric;
};

static int parse_share(const char *name, const char *text, double *share, struct error *err)
{
	char *end = NULL;

	if (text)
		*share = strtod(text, &end);
	if (end == text || *end || !(*share >= 0 && *share <= 1))
		return error_set(err, -EINVAL, "%s needs a share from 0 to 1", name);
	return 0;
}

static int parse_count(const char *name, const char *text, uint64_t *count, struct error *err)
{
	char *end = NULL;

	errno = 0;
	if (text && isdigit((unsigned char)*text))
		*count = strtoull(text, &end, 10);
	if (!end || *end || errno)
		return error_set(err, -EINVAL, "%s needs a whole number below 2^64", name);
	return 0;
}

static int parse_option(struct options *options, const char *name, const char *value,
			struct error *err)
{
	if (!strcmp(name, "--fail"))
		return parse_share(name, value, &options->fail, err);
	if (!strcmp(name, "--slow"))
		return parse_share(name, value, &options->slow, err);
	if (!strcmp(name, "--absent"))
		return parse_share(name, value, &options->absent, err);
	if (!strcmp(name, "--spine-hosts"))
		return parse_count(name, value, &options->spine_hosts, err);
	if (!strcmp(name, "--seed"))
		return parse_count(name, value, &options->seed, err);
	return error_set(err, -EINVAL,
			 "unexpected \"%s\"; the options are --fail, --slow, --absent, "
			 "--spine-hosts, --scramble and --seed",
			 name);
}

/* The options point into `text`, which is cut into words. */
static int parse_description(struct options *options, char *text, struct error *err)
{
	char *rest, *word;

	for (; (word = strtok_r(text, SPACES "=", &rest)); text = NULL) {
		if (!strcmp(word, "--scramble"))
			options->scramble = true;
		else if (*word != '-' && !options->shape)
			options->shape = word;
		else if (parse_option(options, word, strtok_r(NULL, SPACES, &rest), err))
			return -EINVAL;
	}
	return options->shape ? 0 : error_set(err, -EINVAL, "expected one such as tree:18,36,18");
}

static uint32_t share_of(double share, uint32_t count)
{
	double rounded = share * count + 0.5;

	return (uint32_t)rounded;
}

static int place_spine_hosts(struct builder *b, struct error *err)
{
	struct shape_layout *layout = &b->layout;
	uint32_t *hostless = xcalloc(layout->switch_count, sizeof(*hostless));
	uint32_t hostless_count = 0;

	for (uint32_t sw = 0; sw < layout->switch_count; sw++)
		if (!layout->switches[sw].hosts)
			hostless[hostless_count++] = sw;
	for (uint64_t i = 0; hostless_count && i < b->options.spine_hosts; i++) {
		uint32_t sw = hostless[rng_below(&b->rng, hostless_count)];

		b->host_switch[b->host_count++] = sw;
		layout->switches[sw].hosts++;
	}
	free(hostless);
	if (b->options.spine_hosts && !hostless_count)
		return error_set(err, -EINVAL, "--spine-hosts needs switches that have no hosts");
	return 0;
}

static int place_hosts(struct builder *b, struct error *err)
{
	const struct shape_layout *layout = &b->layout;
	uint64_t count = MIN(b->options.spine_hosts, FABRIC_MAX_NODES + 1);

	for (uint32_t sw = 0; sw < layout->switch_count; sw++)
		count += layout->switches[sw].hosts;
	if (count + layout->switch_count > FABRIC_MAX_NODES)
		return error_set(err, -EINVAL, "more than %d nodes", FABRIC_MAX_NODES);
	if (!count && layout->switch_count)
		return error_set(err, -EINVAL, "it has no host");
	b->host_switch = xcalloc(count, sizeof(*b->host_switch));
	for (uint32_t sw = 0; sw < layout->switch_count; sw++)
		for (uint32_t i = 0; i < layout->switches[sw].hosts; i++)
			b->host_switch[b->host_count++] = sw;
	return place_spine_hosts(b, err);
}

static unsigned ports_with_spare(const struct shape_switch *sw)
{
	return MIN(sw->hosts + sw->cables + 1, NODE_MAX_PORTS);
}

static int check_ports(const struct builder *b, struct error *err)
{
	uint64_t total = 2 * b->host_count;

	for (uint32_t i = 0; i < b->layout.switch_count; i++) {
		const struct shape_switch *sw = &b->layout.switches[i];

		if (sw->hosts + sw->cables > NODE_MAX_PORTS)
			return error_set(err, -EINVAL, "%s would need %u ports; the limit is %d",
					 sw->name, sw->hosts + sw->cables, NODE_MAX_PORTS);
		total += ports_with_spare(sw) + 1;
	}
	if (total > FABRIC_MAX_PORTS)
		return error_set(err, -EINVAL, "more than %d ports", FABRIC_MAX_PORTS);
	return 0;
}

static void choose_absent_hosts(struct builder *b)
{
	uint32_t count = b->host_count - MIN(b->host_count, HOSTS_NEVER_ABSENT);
	uint32_t *order = shape_permutation(count, &b->rng);

	b->absent = xcalloc(b->host_count, sizeof(*b->absent));
	for (uint32_t i = 0; i < MIN(count, share_of(b->options.absent, b->host_count)); i++)
		b->absent[HOSTS_NEVER_ABSENT + order[i]] = true;
	free(order);
}

static uint32_t component_of(uint32_t *parent, uint32_t sw)
{
	while (parent[sw] != sw)
		sw = parent[sw] = parent[parent[sw]];
	return sw;
}

/*
 * Chooses the cables for --fail without splitting the fabric. A union-find pass over the shuffled
 * cables builds a random spanning tree, and only cables outside that tree may fail.
 */
static int choose_failed_cables(struct builder *b, struct error *err)
{
	const struct shape_layout *layout = &b->layout;
	uint32_t *order = shape_permutation(layout->cable_count, &b->rng);
	uint32_t *parent = shape_permutation(layout->switch_count, NULL);
	uint32_t components = layout->switch_count, spare = 0;

	b->cable_states = xcalloc(layout->cable_count, sizeof(*b->cable_states));
	for (uint32_t i = 0; i < layout->cable_count; i++) {
		const uint32_t *ends = layout->cables[order[i]].ends;
		uint32_t near = component_of(parent, ends[0]), far = component_of(parent, ends[1]);

		parent[near] = far;
		if (near == far)
			order[spare++] = order[i];
		else
			components--;
	}
	for (uint32_t n = share_of(b->options.fail, layout->cable_count); n && spare; n--)
		b->cable_states[order[--spare]] = CABLE_FAILED;
	free(parent);
	free(order);
	return components > 1 ? error_set(err, -EINVAL, "its switches are not all connected") : 0;
}

static void choose_slow_cables(struct builder *b)
{
	uint32_t *order = shape_permutation(b->layout.cable_count, &b->rng);
	uint32_t healthy = 0;

	for (uint32_t i = 0; i < b->layout.cable_count; i++)
		if (b->cable_states[order[i]] == CABLE_HEALTHY)
			order[healthy++] = order[i];
	for (uint32_t i = 0; i < share_of(b->options.slow, healthy); i++)
		b->cable_states[order[i]] = CABLE_SLOW;
	free(order);
}

static uint32_t add_node(struct fabric *fabric, uint32_t serial, enum node_type type,
			 unsigned port_count, const char *name)
{
	uint64_t guid = FIRST_GUID + 16 * (uint64_t)serial;
	uint32_t index = cabling_add_node(fabric, guid, type, port_count);
	struct node *node = &fabric->nodes[index];
	unsigned end_port = type == NODE_SWITCH ? 0 : 1;

	node->system_guid = guid;
	node->vendor_id = VENDOR_MELLANOX;
	node->device_id = type == NODE_SWITCH ? SWITCH_IB2 : CONNECTX_5;
	memcpy(node->description, name, strlen(name));
	fabric_set_port_guid(fabric, node->first_port + end_port, guid + end_port);
	if (type == NODE_SWITCH)
		fabric->switches[node->switch_index].enhanced_port0 = true;
	return index;
}

/* Returns the host's port. */
static uint32_t add_host(struct fabric *fabric, uint32_t host, uint32_t serial)
{
	char name[16];

	snprintf(name, sizeof(name), "h%05u", host);
	return fabric_port_at(fabric, add_node(fabric, serial, NODE_ADAPTER, 1, name), 1);
}

static void add_nodes(struct builder *b)
{
	for (uint32_t host = 0; host < b->host_count; host++)
		if (!b->absent[host])
			add_host(b->fabric, host, b->guid_order[host]);
	for (uint32_t i = 0; i < b->layout.switch_count; i++) {
		const struct shape_switch *sw = &b->layout.switches[i];

		add_node(b->fabric, b->guid_order[b->host_count + i], NODE_SWITCH,
			 ports_with_spare(sw), sw->name);
	}
}

/* An absent host or a failed cable still uses up its port numbers, and those ports stay empty. */
static void add_cables(struct builder *b)
{
	struct fabric *fabric = b->fabric;
	uint32_t *last_port = xcalloc(fabric->switch_count, sizeof(*last_port));
	uint32_t *order =
		shape_permutation(b->layout.cable_count, b->options.scramble ? &b->rng : NULL);

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		last_port[sw] = fabric_switch_node(fabric, sw)->first_port;
	for (uint32_t host = 0, node = 0; host < b->host_count; host++) {
		uint32_t port = ++last_port[b->host_switch[host]];

		if (!b->absent[host])
			cabling_connect(fabric, fabric_port_at(fabric, node++, 1), port, 4,
					SPEED_EDR);
	}
	for (uint32_t i = 0; i < b->layout.cable_count; i++) {
		const uint32_t *ends = b->layout.cables[order[i]].ends;
		uint32_t near = ++last_port[ends[0]], far = ++last_port[ends[1]];
		enum cable_state state = b->cable_states[order[i]];

		if (state != CABLE_FAILED)
			cabling_connect(fabric, near, far, state == CABLE_SLOW ? 1 : 4, SPEED_EDR);
	}
	free(order);
	free(last_port);
}

static void add_pair(struct fabric *fabric)
{
	uint32_t first = add_host(fabric, 0, 0), second = add_host(fabric, 1, 1);

	cabling_connect(fabric, first, second, 4, SPEED_EDR);
}

static void build(struct builder *b, char *description, struct error *err)
{
	if (parse_description(&b->options, description, err))
		return;
	b->rng.state = b->options.seed;
	if (shape_layout_generate(&b->layout, b->options.shape, &b->rng, err) ||
	    place_hosts(b, err) || check_ports(b, err) || choose_failed_cables(b, err))
		return;
	choose_slow_cables(b);
	choose_absent_hosts(b);
	b->guid_order = shape_permutation(b->host_count + b->layout.switch_count,
					  b->options.scramble ? &b->rng : NULL);
	b->fabric = fabric_create();
	if (b->layout.switch_count) {
		add_nodes(b);
		add_cables(b);
	} else {
		add_pair(b->fabric);
	}
	b->fabric->own_port = fabric_port_at(b->fabric, 0, 1);
}

struct fabric *shape_build(const char *description, struct error *err)
{
	struct builder builder = { .options.seed = 1 };
	char *words = xstrdup(description);

	build(&builder, words, err);
	if (!builder.fabric) {
		struct error raw;

		error_format(&raw, "shape \"%.200s\": %s", description, err->text);
		text_escape(err->text, sizeof(err->text), raw.text, sizeof(raw.text));
	}
	shape_layout_release(&builder.layout);
	free(builder.host_switch);
	free(builder.absent);
	free(builder.cable_states);
	free(builder.guid_order);
	free(words);
	return builder.fabric;
}
