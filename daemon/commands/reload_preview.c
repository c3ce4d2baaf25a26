#include "daemon/commands/reload_preview.h"

#include <stdlib.h>
#include <string.h>

#include "config/listen_address.h"
#include "config/option_value.h"
#include "config/options.h"
#include "daemon/partitions/policy_compare.h"
#include "daemon/partitions/policy_warnings.h"
#include "daemon/partitions/port_grants.h"
#include "daemon/settings_check.h"
#include "fabric/names.h"
#include "routing/lids/lid_assignment.h"
#include "util/alloc.h"

enum { PORTS_PER_CHANGE = 100, PORTS_IN_ALL = 10000 }; /* The most ports that are listed by name. */

static const char *const membership_words[] = { "none", "limited", "full", "both" };

/*
 * One change, and the ports that it applies to. Either their membership of `pkey` changes, or the
 * P_Key at index 0 of their tables does.
 */
struct change {
	uint16_t pkey;
	uint16_t from, to; /* An enum membership, or for index 0 a P_Key. */
	uint32_t count;
	json_t *ports;
};

struct changes {
	struct change *list;
	size_t count, capacity, ports_listed;
	struct guid_map by_order;
};

struct comparison {
	const struct fabric *fabric;
	const struct policy *policies[2]; /* Before the reload, and after it. */
	struct changes memberships, index0;

	/* Scratch space for the port that is being compared, before and after. */
	uint16_t keys[2][MAX_GRANTED_KEYS];
	uint8_t held[2][PKEY_DEFAULT + 1]; /* By P_Key, an enum membership. */
};

static uint64_t order_of(const struct change *change)
{
	return (uint64_t)change->pkey << 32 | (uint64_t)change->from << 16 | change->to;
}

static int compare_changes(const void *a, const void *b)
{
	return (order_of(a) > order_of(b)) - (order_of(a) < order_of(b));
}

static void count_change(struct changes *changes, struct change seen, const struct fabric *fabric,
			 uint32_t port)
{
	uint32_t at = guid_map_get(&changes->by_order, order_of(&seen));

	if (at == NO_INDEX) {
		at = changes->count++;
		GROW(changes->list, changes->capacity, changes->count);
		seen.ports = json_array();
		changes->list[at] = seen;
		guid_map_set(&changes->by_order, order_of(&seen), at);
	}

	struct change *change = &changes->list[at];

	if (change->count++ &&
	    (change->count > PORTS_PER_CHANGE || changes->ports_listed >= PORTS_IN_ALL))
		return;
	changes->ports_listed++;
	json_array_append_new(change->ports, reply_port(fabric, port));
}

static void compare_port(struct comparison *comparison, uint32_t port)
{
	size_t counts[2];

	for (int side = 0; side < 2; side++) {
		uint16_t *keys = comparison->keys[side];

		counts[side] =
			granted_keys(comparison->policies[side], comparison->fabric, port, keys);
		for (size_t i = 0; i < counts[side]; i++)
			comparison->held[side][keys[i] & PKEY_DEFAULT] |=
				membership_of_key(keys[i]);
	}
	for (int side = 0; side < 2; side++)
		for (size_t i = 0; i < counts[side]; i++) {
			uint16_t pkey = comparison->keys[side][i] & PKEY_DEFAULT;
			struct change seen = { .pkey = pkey,
					       .from = comparison->held[0][pkey],
					       .to = comparison->held[1][pkey] };

			if (seen.from != seen.to)
				count_change(&comparison->memberships, seen, comparison->fabric,
					     port);
			comparison->held[0][pkey] = comparison->held[1][pkey] = MEMBER_NONE;
		}

	struct change first = { .from = comparison->keys[0][0] & PKEY_DEFAULT,
				.to = comparison->keys[1][0] & PKEY_DEFAULT };

	if (first.from != first.to)
		count_change(&comparison->index0, first, comparison->fabric, port);
}

static json_t *partition_json(const struct policy *policy, uint16_t pkey)
{
	return reply_pack("{s:o, s:o}", "partition", reply_text(policy_find(policy, pkey)->name),
			  "pkey", reply_hex(pkey, 4));
}

static json_t *membership_json(const struct comparison *comparison, const struct change *change)
{
	json_t *item =
		partition_json(comparison->policies[change->to != MEMBER_NONE], change->pkey);

	json_object_set_new(item, "from", json_string(membership_words[change->from]));
	json_object_set_new(item, "to", json_string(membership_words[change->to]));
	return item;
}

static json_t *index0_json(const struct comparison *comparison, const struct change *change)
{
	return reply_pack("{s:o, s:o}", "from",
			  partition_json(comparison->policies[0], change->from), "to",
			  partition_json(comparison->policies[1], change->to));
}

/* Returns the changes as a sorted JSON list, and frees what `changes` holds. */
static json_t *list_changes(const struct comparison *comparison, struct changes *changes,
			    json_t *(*describe)(const struct comparison *, const struct change *))
{
	json_t *list = json_array();

	if (changes->count)
		qsort(changes->list, changes->count, sizeof(*changes->list), compare_changes);
	for (size_t i = 0; i < changes->count; i++) {
		json_t *item = describe(comparison, &changes->list[i]);

		json_object_set_new(item, "count", json_integer(changes->list[i].count));
		json_object_set_new(item, "ports", changes->list[i].ports);
		json_array_append_new(list, item);
	}
	guid_map_clear(&changes->by_order);
	free(changes->list);
	return list;
}

static void add_port_changes(json_t *answer, const struct fabric *fabric, const struct policy *now,
			     const struct policy *then)
{
	struct comparison *comparison = xcalloc(1, sizeof(*comparison));

	comparison->fabric = fabric;
	comparison->policies[0] = now;
	comparison->policies[1] = then;
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_is_live_end_port(fabric, port))
			compare_port(comparison, port);
	json_object_set_new(answer, "memberships",
			    list_changes(comparison, &comparison->memberships, membership_json));
	json_object_set_new(answer, "index0",
			    list_changes(comparison, &comparison->index0, index0_json));
	free(comparison);
}

static void add_partition(json_t *list, const struct partition *partition, const char *change)
{
	json_array_append_new(list,
			      reply_pack("{s:o, s:o, s:s}", "name", reply_text(partition->name),
					 "pkey", reply_hex(partition->pkey, 4), "change", change));
}

static json_t *compare_partitions(const struct policy *now, const struct policy *then)
{
	json_t *list = json_array();

	for (size_t i = 0; i < now->count; i++)
		if (!policy_find(then, now->partitions[i].pkey))
			add_partition(list, &now->partitions[i], "deleted");
	for (size_t i = 0; i < then->count; i++) {
		const struct partition *next = &then->partitions[i];
		const struct partition *old = policy_find(now, next->pkey);

		if (!old)
			add_partition(list, next, "created");
		if (old && !partition_settings_equal(old, next))
			add_partition(list, next, "settings");
		if (old && !partition_members_equal(old, next))
			add_partition(list, next, "members");
	}
	return list;
}

/* `from` and `to` are NULL for a secret key or a list, whose values are not shown. */
static void add_setting(json_t *list, const char *key, const char *from, const char *to)
{
	json_array_append_new(list, reply_pack("{s:s, s:o, s:o}", "key", key, "from",
					       from ? reply_text(from) : json_null(), "to",
					       to ? reply_text(to) : json_null()));
}

static void compare_option(json_t *list, const struct option_spec *option, const struct config *now,
			   const struct config *then)
{
	if (option->kind == OPTION_KEY) {
		if (memcmp((const char *)now + option->offset, (const char *)then + option->offset,
			   sizeof(uint64_t)) != 0)
			add_setting(list, option->key, NULL, NULL);
		return;
	}

	char *from = option_value_format(now, option), *to = option_value_format(then, option);

	if (strcmp(from, to) != 0)
		add_setting(list, option->key, from, to);
	free(from);
	free(to);
}

static bool qos_equal(const struct qos *a, const struct qos *b)
{
	if (a->enabled != b->enabled || a->service_count != b->service_count)
		return false;
	for (size_t i = 0; i < a->service_count; i++)
		if (a->services[i].first_id != b->services[i].first_id ||
		    a->services[i].last_id != b->services[i].last_id ||
		    a->services[i].sl != b->services[i].sl)
			return false;
	return !memcmp(a->ports, b->ports, sizeof(a->ports));
}

static bool names_equal(const struct name_map *a, const struct name_map *b)
{
	if (!a || !b || a->count != b->count)
		return !a && !b;
	for (size_t i = 0; i < a->count; i++)
		if (a->names[i].guid != b->names[i].guid ||
		    strcmp(a->names[i].name, b->names[i].name) != 0)
			return false;
	return true;
}

static json_t *compare_settings(const struct config *now, const struct config *then)
{
	json_t *list = json_array();
	bool managers_differ = now->allowed_manager_count != then->allowed_manager_count;

	OPTIONS_FOREACH (option)
		compare_option(list, option, now, then);
	for (size_t i = 0; !managers_differ && i < now->allowed_manager_count; i++)
		managers_differ = now->allowed_managers[i] != then->allowed_managers[i];
	if (managers_differ)
		add_setting(list, "allowed_managers", NULL, NULL);
	if (!strcmp(now->node_name_map, then->node_name_map) &&
	    !names_equal(now->names, then->names))
		add_setting(list, "node_name_map", NULL, NULL);
	if (!qos_equal(&now->qos, &then->qos))
		add_setting(list, "qos", NULL, NULL);
	return list;
}

/* Says what limits the number of LIDs. */
static struct error lid_limit_of(const struct fabric *fabric)
{
	uint32_t max_lid = fabric_max_lid(fabric);
	struct error limit = { "the subnet has no more LIDs" };

	for (uint32_t sw = 0; max_lid < MAX_UNICAST_LID && sw < fabric->switch_count; sw++)
		if (fabric_switch_node(fabric, sw)->present &&
		    fabric->switches[sw].lft_capacity == max_lid + 1)
			error_format(&limit, "the forwarding table of %s holds only %u LIDs",
				     node_label(fabric, fabric->switches[sw].node).text,
				     max_lid + 1);
	return limit;
}

/*
 * A port keeps its base LID if that is aligned for the new LMC. The only sure way to count the
 * ports that move is to assign LIDs on a copy of the fabric. `verb` is "would" or "will".
 */
static void warn_of_new_lids(json_t *warnings, const struct fabric *fabric, unsigned lmc,
			     const char *verb)
{
	struct fabric *copy = fabric_copy(fabric);
	struct guid2lid guid2lid = { 0 };
	uint32_t unnumbered = lids_assign(copy, &guid2lid, lmc), moved = 0, shrunk = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct endpoint *now = fabric_endpoint_of(fabric, port);
		const struct endpoint *then = fabric_endpoint_of(copy, port);

		if (!now->lid || !then->lid || !fabric_is_live_end_port(fabric, port))
			continue;
		moved += now->lid != then->lid;
		shrunk += now->lid == then->lid && now->lmc > then->lmc;
	}
	if (moved)
		json_array_append_new(warnings,
				      json_sprintf("the new lmc %s change the LIDs of %u ports, "
						   "which breaks their connections",
						   verb, moved));
	if (shrunk)
		json_array_append_new(warnings,
				      json_sprintf("the new lmc %s take LIDs from %u ports, "
						   "which breaks the connections that use those",
						   verb, shrunk));
	if (unnumbered)
		json_array_append_new(
			warnings,
			json_sprintf(
				"the new lmc %s leave %u ports with no LID, and out of service: %s",
				verb, unnumbered, lid_limit_of(fabric).text));
	guid2lid_release(&guid2lid);
	fabric_destroy(copy);
}

static void warn_of_metrics_address(json_t *warnings, struct control_host *host,
				    const char *address)
{
	const char *held = problems_count_of(manager_problems(host->manager), "metrics-not-served")
				   ? ""
				   : partition_mgr_config(host->partition_mgr)->metrics_listen;
	int rc = *address ? listen_address_try(address, held) : 0;

	if (rc)
		json_array_append_new(warnings, json_sprintf("metrics cannot be served on %s: %s",
							     address, strerror(-rc)));
}

/* `view` is the fabric before the reload. */
static void add_warnings(json_t *answer, struct control_host *host, const struct view *view,
			 const struct policy *policy, const struct config *config)
{
	json_t *warnings = json_object_get(answer, "warnings"),
	       *of_policy = policy_warnings(policy, config);

	json_array_extend(warnings, of_policy);
	json_decref(of_policy);
	warn_of_metrics_address(warnings, host, config->metrics_listen);
	settings_check_warn(
		&(struct checked_settings){ view, policy, config,
					    .attr_cache =
						    manager_evidence(host->manager).attr_cache },
		warnings);
}

json_t *reload_preview(struct control_host *host, const struct config *config, struct error *err)
{
	json_t *answer = reply_pack("{s:b, s:[]}", "reloaded", false, "warnings");
	struct policy *next = partition_mgr_preview(host->partition_mgr, config, answer, err);

	if (!next) {
		json_decref(answer);
		return NULL;
	}

	const struct view *view = manager_view(host->manager);
	const struct config *running = partition_mgr_config(host->partition_mgr);
	const struct policy *now = partition_mgr_policy(host->partition_mgr);

	add_warnings(answer, host, view, next, config);
	if (config->lmc != running->lmc)
		warn_of_new_lids(json_object_get(answer, "warnings"), view->fabric, config->lmc,
				 "would");
	json_object_set_new(answer, "settings", compare_settings(running, config));
	json_object_set_new(answer, "partitions", compare_partitions(now, next));
	add_port_changes(answer, view->fabric, now, next);
	policy_put(next);
	return answer;
}

json_t *reload_outcome(struct control_host *host, const struct view *view, unsigned lmc)
{
	const struct config *config = partition_mgr_config(host->partition_mgr);
	json_t *answer = partition_mgr_swaps(host->partition_mgr);

	json_object_set_new(answer, "reloaded", json_true());
	add_warnings(answer, host, view, partition_mgr_policy(host->partition_mgr), config);
	if (config->lmc != lmc && view->plan)
		warn_of_new_lids(json_object_get(answer, "warnings"), view->fabric, config->lmc,
				 "will");
	return answer;
}
