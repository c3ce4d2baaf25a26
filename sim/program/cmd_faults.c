#include "sim/program/cmd_faults.h"

#include <strings.h>

#include "fabric/names.h"
#include "mad/nvidia.h"
#include "sim/stats.h"
#include "util/alloc.h"

enum { MAX_FLAPS = 1000000, MAX_WIDTH = 12, MAX_STATUS = 0x7fff };

static int refuse_cable(const struct request *request, int rc, const char *label)
{
	if (rc == -ENOTCONN)
		return error_set(request->err, rc, "%s has no such cable", label);
	if (rc == -EBUSY)
		return error_set(request->err, rc, "%s or its far end has a cable already", label);
	return rc ? error_set(request->err, rc, "%s: %s", label, strerror(-rc)) : 0;
}

static int refuse_port(const struct request *request, int rc, uint32_t port)
{
	return refuse_cable(request, rc, port_label(request->fabric, port).text);
}

/* Changes one cable, or all cables of a node. For a node, one changed cable is a success. */
static int change_cables(const struct request *request, int (*change)(struct sim *, uint32_t),
			 const char *nothing_to_do)
{
	const struct fabric *fabric = request->fabric;
	struct place place;
	int rc = request_place(request, 0, &place);
	bool changed = false;

	if (rc)
		return rc;
	if (place.port != NO_INDEX && fabric->ports[place.port].number)
		return refuse_port(request, change(request->sim, place.port), place.port);
	for (unsigned number = 1; number <= fabric->nodes[place.node].port_count; number++)
		changed |= !change(request->sim, fabric_port_at(fabric, place.node, number));
	if (!changed)
		return error_set(request->err, -ENOTCONN, "%s has %s",
				 node_label(fabric, place.node).text, nothing_to_do);
	return 0;
}

int cmd_unlink(const struct request *request)
{
	return change_cables(request, sim_unlink, "no cable");
}

int cmd_relink(const struct request *request)
{
	return change_cables(request, sim_relink, "no pulled cable that can go back");
}

int cmd_link(const struct request *request)
{
	uint32_t a, b;
	int rc = request_outer_port(request, 0, &a) ?: request_outer_port(request, 1, &b);

	if (rc)
		return rc;
	if (a == b)
		return error_set(request->err, -EINVAL, "a cable joins two different ports");
	return refuse_port(request, sim_link(request->sim, a, b), a);
}

int cmd_flap(const struct request *request)
{
	uint64_t count = 1, period_ns = SIM_S(1);
	uint32_t port;
	int rc = request_number(request, 1, "COUNT", 1, MAX_FLAPS, &count);

	if (rc || (rc = request_duration(request, 2, "PERIOD", &period_ns)) ||
	    (rc = request_outer_port(request, 0, &port)))
		return rc;
	if (period_ns < SIM_MS(1))
		return error_set(request->err, WRONG_USAGE, "PERIOD is at least 1ms");
	return refuse_port(request, sim_flap(request->sim, port, period_ns, count), port);
}

int cmd_degrade(const struct request *request)
{
	uint64_t width = 1;
	uint32_t port;
	int rc = request_number(request, 1, "WIDTH", 0, MAX_WIDTH, &width)
			 ?: request_outer_port(request, 0, &port);

	if (rc)
		return rc;
	if (width & (width - 1) && width != MAX_WIDTH)
		return error_set(request->err, WRONG_USAGE,
				 "WIDTH is 1, 2, 4, 8, 12, or 0 for all");
	return refuse_port(request, sim_degrade(request->sim, port, width), port);
}

int cmd_reboot(const struct request *request)
{
	uint64_t down_ns = SIM_S(1);
	uint32_t node;
	int rc = request_duration(request, 1, "TIME", &down_ns) ?: request_node(request, 0, &node);

	if (!rc)
		sim_reboot(request->sim, node, down_ns);
	return rc;
}

static int set_mute(const struct request *request, bool mute)
{
	uint32_t node;
	int rc = request_node(request, 0, &node);

	if (!rc)
		sim_mute(request->sim, node, mute);
	return rc;
}

int cmd_mute(const struct request *request)
{
	return set_mute(request, true);
}

int cmd_unmute(const struct request *request)
{
	return set_mute(request, false);
}

int cmd_duplicate(const struct request *request)
{
	uint32_t node, original;
	int rc = request_node(request, 0, &node) ?: request_node(request, 1, &original);

	if (!rc)
		sim_duplicate_guid(request->sim, node, original);
	return rc;
}

int cmd_capacity(const struct request *request)
{
	uint64_t lids, mlids;
	uint32_t node;
	int rc =
		parse_number(request->args[1], "LIDS", 0, MAX_UNICAST_LID + 1, &lids, request->err);

	if (rc ||
	    (rc = parse_number(request->args[2], "MLIDS", 0, FABRIC_MAX_MLIDS, &mlids,
			       request->err)) ||
	    (rc = request_node(request, 0, &node)))
		return rc;
	if (request->fabric->nodes[node].type != NODE_SWITCH)
		return error_set(request->err, -EINVAL, "%s is not a switch",
				 node_label(request->fabric, node).text);
	sim_set_capacity(request->sim, node, lids, mlids);
	return 0;
}

int cmd_describe(const struct request *request)
{
	uint32_t node;
	int rc = request_node(request, 0, &node);

	if (strlen(request->args[1]) > NODE_DESCRIPTION_SIZE)
		return error_set(request->err, WRONG_USAGE, "a description has at most %d bytes",
				 NODE_DESCRIPTION_SIZE);
	if (!rc)
		sim_set_description(request->sim, node, request->args[1]);
	return rc;
}

static int set_removed(const struct request *request, bool removed)
{
	uint32_t node;
	int rc = request_node(request, 0, &node);

	if (!rc)
		sim_kernel_remove_device(request->emulation->kernel, node, removed);
	return rc;
}

int cmd_remove(const struct request *request)
{
	return set_removed(request, true);
}

int cmd_restore(const struct request *request)
{
	return set_removed(request, false);
}

/* Gives the range of nodes that the first argument names: one node, or "all". */
static int request_nodes(const struct request *request, uint32_t *first, uint32_t *end)
{
	*first = 0;
	*end = request->fabric->node_count;
	if (!strcmp(request->args[0], "all"))
		return 0;

	int rc = request_node(request, 0, first);

	*end = *first + 1;
	return rc;
}

/* Copies the fields of `part` between offsets `from` and `to` into the named nodes' impairments. */
static int impair(const struct request *request, const struct sim_impairment *part, size_t from,
		  size_t to)
{
	uint32_t node, end;
	int rc = request_nodes(request, &node, &end);

	if (rc)
		return rc;
	for (; node < end; node++) {
		struct sim_impairment *whole = &request->emulation->impairments[node];

		memcpy((char *)whole + from, (const char *)part + from, to - from);
		sim_impair(request->sim, node, whole);
	}
	return 0;
}

#define AT(field) offsetof(struct sim_impairment, field)

int cmd_loss(const struct request *request)
{
	struct sim_impairment part = { 0 };
	int rc = parse_share(request->args[1], "REQUESTS", &part.request_loss, request->err)
			 ?: parse_share(request->args[2] ?: "0", "REPLIES", &part.reply_loss,
					request->err);

	return rc ?: impair(request, &part, AT(request_loss), AT(delay_ns));
}

int cmd_delay(const struct request *request)
{
	struct sim_impairment part = { 0 };
	int rc = request_duration(request, 1, "TIME", &part.delay_ns)
			 ?: request_duration(request, 2, "JITTER", &part.jitter_ns);

	return rc ?: impair(request, &part, AT(delay_ns), AT(attribute));
}

/* Parses an attribute's name or ID. The keyword in `zero`, such as "any", gives 0. */
static int parse_attribute(const char *word, const char *zero, uint16_t *attribute,
			   struct error *err)
{
	uint64_t id = 0;

	for (*attribute = 1; *attribute < SIM_COUNTED_ATTRIBUTES - 1; ++*attribute)
		if (!strcasecmp(word, sim_attribute_name(*attribute) ?: "?"))
			return 0;
	if (strcmp(word, zero) != 0 && parse_number(word, "", 1, UINT16_MAX, &id, err))
		return error_set(err, WRONG_USAGE,
				 "ATTRIBUTE is a name as in stats, an ID, or %s, not \"%s\"", zero,
				 word);
	*attribute = id;
	return 0;
}

static int request_sets_only(const struct request *request, unsigned arg, bool *sets_only)
{
	*sets_only = request->args[arg];
	if (*sets_only && strcmp(request->args[arg], "sets") != 0)
		return error_set(request->err, WRONG_USAGE, "only \"sets\" may follow \"%s\"",
				 request->args[arg - 1]);
	return 0;
}

int cmd_only(const struct request *request)
{
	struct sim_impairment part = { 0 };
	int rc = request_sets_only(request, 2, &part.sets_only)
			 ?: parse_attribute(request->args[1], "any", &part.attribute, request->err);

	return rc ?: impair(request, &part, AT(attribute), sizeof(part));
}

int cmd_refuse(const struct request *request)
{
	struct sim_refusal refusal = { .one_modifier = request->args[3] &&
						       strcmp(request->args[3], "any") != 0 };
	uint64_t status = UMAD_STATUS_INVALID_ATTR_VALUE, modifier = 0;
	uint32_t node;
	int rc = parse_attribute(request->args[1], "none", &refusal.attribute, request->err);

	if (rc || (rc = request_number(request, 2, "STATUS", 1, MAX_STATUS, &status)) ||
	    (refusal.one_modifier &&
	     (rc = request_number(request, 3, "MODIFIER", 0, UINT32_MAX, &modifier))) ||
	    (rc = request_sets_only(request, 4, &refusal.sets_only)) ||
	    (rc = request_node(request, 0, &node)))
		return rc;
	refusal.status = refusal.attribute ? status : 0;
	refusal.modifier = modifier;
	sim_refuse_attribute(request->sim, node, &refusal);
	return 0;
}

int cmd_slow(const struct request *request)
{
	uint64_t takes_ns = 0;
	uint32_t node;
	int rc = request_duration(request, 1, "TIME", &takes_ns) ?: request_node(request, 0, &node);

	if (!rc)
		sim_set_agent_time(request->sim, node, takes_ns);
	return rc;
}

int cmd_slow_port0(const struct request *request)
{
	uint64_t takes_ns = 0;
	uint32_t node;
	bool sets_only;
	int rc = request_duration(request, 1, "TIME", &takes_ns);

	if (rc || (rc = request_sets_only(request, 2, &sets_only)) ||
	    (rc = request_node(request, 0, &node)))
		return rc;
	if (sim_slow_port0(request->sim, node, takes_ns, sets_only))
		return error_set(request->err, -EINVAL, "%s is not a switch",
				 node_label(request->fabric, node).text);
	return 0;
}

int cmd_port0(const struct request *request)
{
	bool down = !strcmp(request->args[1], "down");
	uint32_t node;

	if (!down && strcmp(request->args[1], "up") != 0)
		return error_set(request->err, WRONG_USAGE, "port 0 is down or up, not \"%s\"",
				 request->args[1]);

	int rc = request_node(request, 0, &node);

	if (!rc && sim_port0_down(request->sim, node, down))
		return error_set(request->err, -EINVAL, "%s has no enhanced port 0",
				 node_label(request->fabric, node).text);
	return rc;
}

static unsigned feature_named(const char *name, size_t length)
{
	static const struct {
		const char *name;
		enum sim_feature feature;
	} features[] = {
		{ "sl2vl", SIM_SL2VL },
		{ "optimized-sl2vl", SIM_OPTIMIZED_SL2VL },
		{ "vlarb", SIM_VL_ARBITRATION },
		{ "mft-top", SIM_MULTICAST_FDB_TOP },
		{ "reregister", SIM_CLIENT_REREGISTER },
		{ "enforcement", SIM_PARTITION_ENFORCEMENT },
		{ "traps", SIM_TRAPS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		if (!strncmp(features[i].name, name, length) && !features[i].name[length])
			return features[i].feature;
	return 0;
}

static int parse_features(const char *list, unsigned *features, struct error *err)
{
	*features = 0;
	if (!strcmp(list, "none"))
		return 0;
	do {
		size_t length = strcspn(list, ",");
		unsigned feature = feature_named(list, length);

		if (!feature)
			return error_set(err, WRONG_USAGE,
					 "FEATURE is sl2vl, optimized-sl2vl, vlarb, mft-top, "
					 "reregister, enforcement or traps, not \"%.*s\"",
					 (int)length, list);
		*features |= feature;
		list += length;
	} while (*list++);
	return 0;
}

int cmd_lack(const struct request *request)
{
	uint32_t node, end;
	unsigned features;
	int rc = parse_features(request->args[1], &features, request->err)
			 ?: request_nodes(request, &node, &end);

	for (; !rc && node < end; node++)
		sim_set_lacking(request->sim, node, features);
	return rc;
}

static int refuse_device(const struct request *request, const char *kind)
{
	return error_set(request->err, -EINVAL, "\"%s\" names no %s of NVIDIA's since FDR10",
			 request->args[0], kind);
}

int cmd_adaptive(const struct request *request)
{
	static const struct {
		const char *name;
		unsigned features;
	} modes[] = {
		{ "off", 0 },
		{ "on", ADAPTIVE_ROUTING | ADAPTIVE_SHIELD },
		{ "shield", ADAPTIVE_SHIELD },
		{ "hashing", ADAPTIVE_HASHING },
		{ "private-lft", ADAPTIVE_PRIVATE_LFT },
	};
	const char *stays = request->args[2];
	uint32_t node, end;
	size_t mode = 0;
	bool changed = false;

	while (mode < ARRAY_SIZE(modes) && strcmp(modes[mode].name, request->args[1]) != 0)
		mode++;
	if (mode == ARRAY_SIZE(modes) || (stays && strcmp(stays, "stays") != 0))
		return error_set(request->err, WRONG_USAGE,
				 "MODE is on, shield, hashing, private-lft or off, and only "
				 "\"stays\" may follow it");

	int rc = request_nodes(request, &node, &end);

	for (; !rc && node < end; node++)
		changed |= !sim_set_adaptive(request->sim, node, modes[mode].features, stays);
	return rc || changed ? rc : refuse_device(request, "switch");
}

int cmd_vports(const struct request *request)
{
	bool enabled = strcmp(request->args[1], "off") != 0, changed = false;
	uint64_t count = 0;
	uint32_t node = 0, end = 0;
	int rc = enabled ? request_number(request, 1, "COUNT", 0, SIM_MAX_VPORTS, &count) : 0;

	for (rc = rc ?: request_nodes(request, &node, &end); !rc && node < end; node++)
		changed |= !sim_set_vports(request->sim, node, enabled, count);
	return rc || changed ? rc : refuse_device(request, "adapter");
}

int cmd_errors(const struct request *request)
{
	uint64_t amount = 1;
	uint32_t port;
	int rc = request_number(request, 2, "AMOUNT", 0, UINT64_MAX, &amount)
			 ?: request_outer_port(request, 0, &port);

	if (!rc && sim_count_errors(request->sim, port, request->args[1], amount))
		return error_set(request->err, WRONG_USAGE,
				 "COUNTER is named as by perfquery, such as SymbolErrorCounter, "
				 "not \"%s\"",
				 request->args[1]);
	return rc;
}

int cmd_trap(const struct request *request)
{
	uint64_t number = 0;
	uint32_t port;
	int rc = request_number(request, 1, "NUMBER", 0, UINT16_MAX, &number)
			 ?: request_port(request, 0, &port);

	if (!rc && sim_raise_trap(request->sim, port, number))
		return error_set(request->err, -EINVAL,
				 "%s cannot send trap %s; there are 128-131, 144, 145 and 256-259",
				 port_label(request->fabric, port).text, request->args[1]);
	return rc;
}
