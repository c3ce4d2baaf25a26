#include "tests/soak/faults/tenants.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "config/partition.h"
#include "fabric/names.h"
#include "mad/smp.h"
#include "sim/audit/audit.h"
#include "sweep/sweep.h"
#include "util/alloc.h"

static void add_tenants(struct config *config, const struct fabric *fabric, struct rng *rng)
{
	char names[TENANTS][2] = { "a", "b", "c" };
	struct partition partitions[1 + TENANTS] = { config->policy->partitions[0] };
	struct partition_group broadcasts[TENANTS];
	struct error err;

	partitions[0].origin = ORIGIN_FILE;
	for (unsigned i = 0; i < TENANTS; i++) {
		struct partition *tenant = &partitions[1 + i];

		*tenant = (struct partition){ names[i],
					      FIRST_TENANT + i,
					      ORIGIN_FILE,
					      .ipoib = true,
					      .index0 = rng_chance(rng, 0.3),
					      .groups = &broadcasts[i],
					      .group_count = 1,
					      .members = xcalloc(fabric->node_count,
								 sizeof(*tenant->members)) };
		broadcasts[i] = partition_broadcast_group(tenant->pkey, config->ipoib_mtu,
							  config->ipoib_rate, 0);
		for (uint32_t node = 0; node < fabric->node_count; node++)
			if (fabric->nodes[node].type == NODE_ADAPTER && rng_chance(rng, 0.5))
				tenant->members[tenant->member_count++] = (struct partition_member){
					fabric->nodes[node].guid, MEMBER_GUID,
					MEMBER_LIMITED + rng_below(rng, 3)
				};
	}

	struct policy *policy = policy_create(partitions, ARRAY_SIZE(partitions), &err);

	assert(policy);
	for (unsigned i = 0; i < TENANTS; i++)
		free(partitions[1 + i].members);
	policy_put(config->policy);
	config->policy = policy;
}

static void add_qos(struct qos *qos, struct rng *rng)
{
	unsigned classes = 1 + rng_below(rng, 4);

	qos->enabled = true;
	for (struct qos_port *port = qos->ports; port < qos->ports + QOS_PORT_TYPES; port++) {
		*port = (struct qos_port){ .high_limit = rng_below(rng, 8) };
		for (unsigned sl = 0; sl < QOS_SLS; sl++)
			port->sl2vl[sl] = sl % classes;
		while (port->low.count < classes) {
			port->low.entries[port->low.count] =
				(struct qos_weight){ port->low.count, 32 };
			port->low.count++;
		}
	}
}

void tenants_configure(struct config *config, unsigned kinds, const struct fabric *fabric,
		       struct rng *rng)
{
	if (kinds & TENANTS_PARTITIONS)
		add_tenants(config, fabric, rng);
	if (kinds & TENANTS_QOS)
		add_qos(&config->qos, rng);
	if (kinds & TENANTS_M_KEY) {
		config->m_key = 0x5ec2e7;
		config->m_key_protection = rng_below(rng, 3);
	}
}

enum { MAX_GRANTED = 2 * (1 + TENANTS) };

static size_t granted_keys(const struct testbed *testbed, uint32_t port, uint16_t keys[MAX_GRANTED])
{
	const struct fabric *truth = testbed_truth(testbed);
	struct policy_subject subject = { fabric_guid_of(truth, port),
					  fabric_node_of(truth, port)->guid, NODE_ADAPTER,
					  port == testbed->harness->port };

	return policy_keys(testbed->harness->config->policy, &subject, keys, MAX_GRANTED);
}

/* The P_Key that the policy gives a host in that partition, full if it has both, or 0. */
static uint16_t granted(const struct testbed *testbed, uint32_t port, uint16_t pkey)
{
	uint16_t keys[MAX_GRANTED], best = 0;
	size_t count = granted_keys(testbed, port, keys);

	for (size_t i = 0; i < count; i++)
		if ((keys[i] & PKEY_DEFAULT) == pkey && keys[i] > best)
			best = keys[i];
	return best;
}

bool tenants_has_interface(const struct testbed *testbed, uint32_t port, uint16_t pkey)
{
	const uint16_t *table;
	size_t count = sim_pkeys(testbed->sim, port, &table);
	bool has_child = pkey >= FIRST_TENANT && pkey < FIRST_TENANT + TENANTS_WITH_CHILD;

	for (size_t i = 0; i < (has_child ? count : 1); i++)
		if ((table[i] & PKEY_DEFAULT) == pkey)
			return true;
	return false;
}

void tenants_admit_duplicate(struct testbed *testbed)
{
	struct manager *manager = testbed->harness->manager;
	const struct problems *problems = manager_problems(manager);
	struct admin_set_runner *runner = sweep_admin_sets(manager_sweep(manager));

	for (size_t i = 0; i < problems->count && !runner->busy; i++) {
		struct admin_set admin_set = { ADMIN_SET_ENABLE,
					       .port = problems->list[i].subject };

		if (!strstr(problems->list[i].message, "weftctl port enable"))
			continue;
		admin_set_start(runner, &admin_set);
		admin_set_abandon(runner, &admin_set);
		sm_harness_wake(testbed->harness);
	}
}

static int check_pair(const struct testbed *testbed, uint32_t from, uint32_t to, struct error *err)
{
	const struct fabric *truth = testbed_truth(testbed);

	for (unsigned pkey = FIRST_TENANT; pkey < FIRST_TENANT + TENANTS; pkey++) {
		uint16_t mine = granted(testbed, from, pkey), theirs = granted(testbed, to, pkey);
		bool allowed = mine && theirs && (mine | theirs) & PKEY_FULL;

		if (mine && (sim_trace(testbed->sim, from, fabric_lid_of(truth, to), mine, 0) ==
			     to) != allowed)
			return error_set(err, -EINVAL, "with P_Key 0x%x, %s %s %s", mine,
					 port_label(truth, from).text,
					 allowed ? "cannot reach" : "reaches",
					 port_label(truth, to).text);
	}
	return 0;
}

static int check_index_0(const struct testbed *testbed, uint32_t port, struct error *err)
{
	uint16_t keys[MAX_GRANTED];
	const uint16_t *table;

	granted_keys(testbed, port, keys);
	if (testbed->harness->config->policy->is_defined && sim_pkeys(testbed->sim, port, &table) &&
	    table[0] != keys[0])
		return error_set(err, -EINVAL, "%s has P_Key 0x%x at index 0, and not 0x%x",
				 port_label(testbed_truth(testbed), port).text, table[0], keys[0]);
	return 0;
}

int tenants_check(const struct testbed *testbed, const struct fabric *model, struct error *err)
{
	uint32_t last = NO_INDEX;
	int rc = 0;

	for (uint32_t index = 0; !rc && index < model->port_count; index++) {
		if (!fabric_is_live_end_port(model, index) ||
		    fabric_node_of(model, index)->type != NODE_ADAPTER)
			continue;

		uint32_t host =
			fabric_port_by_guid(testbed_truth(testbed), fabric_guid_of(model, index));

		rc = check_index_0(testbed, host, err);
		if (!rc && last != NO_INDEX)
			rc = check_pair(testbed, last, host, err)
				     ?: check_pair(testbed, host, last, err);
		last = host;
	}
	return rc;
}

static int check_indexes(struct testbed *testbed, uint32_t port, struct error *err)
{
	const uint16_t *keys;
	size_t count = sim_pkeys(testbed->sim, port, &keys);
	struct seen_keys *seen = &testbed->seen_keys[port];
	bool in_service = testbed_truth(testbed)->ports[port].state == PORT_ACTIVE;

	if (count && !(keys[0] & PKEY_DEFAULT))
		return error_set(err, -EINVAL, "index 0 of its P_Key table is empty");
	for (size_t i = 1; i < ARRAY_SIZE(seen->keys) && i < count; i++)
		for (size_t k = 1; in_service && seen->keys[i] && k < count; k++)
			if (keys[k] == seen->keys[i] && (keys[i] ^ seen->keys[i]) & PKEY_DEFAULT)
				return error_set(err, -EINVAL,
						 "P_Key 0x%x moved from index %zu to %zu", keys[k],
						 i, k);
	for (size_t i = 0; i < ARRAY_SIZE(seen->keys) && i < count; i++)
		seen->keys[i] = keys[i];
	return 0;
}

static int check_enforcement(const struct testbed *testbed, uint32_t port, struct error *err)
{
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t peer = truth->ports[port].peer;
	uint8_t info[SMP_DATA_SIZE];
	const uint16_t *keys;

	if (truth->ports[port].state != PORT_ACTIVE || !fabric_is_switch_port(truth, peer) ||
	    !sim_pkeys(testbed->sim, peer, &keys))
		return 0;
	sim_port_info(testbed->sim, peer, info);
	if (!field_get(info, IB_PORT_PART_EN_INB_F) || !field_get(info, IB_PORT_PART_EN_OUTB_F))
		return error_set(err, -EINVAL, "it is Active, and its switch enforces nothing");
	return 0;
}

int tenants_check_write(struct testbed *testbed, uint32_t port, uint16_t attribute,
			struct error *err)
{
	if (!testbed->harness->config->policy->is_defined ||
	    fabric_is_switch_port(testbed_truth(testbed), port))
		return 0;
	if (attribute == UMAD_SM_ATTR_PKEY_TABLE || attribute == UMAD_SM_ATTR_PORT_INFO)
		return check_indexes(testbed, port, err) ?: check_enforcement(testbed, port, err);
	return 0;
}
