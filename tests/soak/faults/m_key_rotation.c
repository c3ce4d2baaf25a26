#include "tests/soak/faults/m_key_rotation.h"

#include <errno.h>

#include "config/options.h"
#include "fabric/names.h"
#include "mad/smp.h"
#include "sim/faults.h"
#include "util/alloc.h"
#include "util/log.h"

#define SAMPLE_NS SIM_MS(20)
/* A standby of higher priority that gets the key becomes master, but first runs a discovery. */
#define NO_MASTER_NS SIM_S(5)
#define LOCKOUT_REPORT_NS SIM_S(25)

static struct config *copy_of(const struct config *config)
{
	struct config *copy = xmemdup(config, 1, sizeof(*config));

	OPTIONS_FOREACH (option) {
		char **text = (void *)((char *)copy + option->offset);

		if (option->kind == OPTION_PORT || option->kind == OPTION_ADDRESS ||
		    option->kind == OPTION_USER || option->kind == OPTION_PATH ||
		    option->kind == OPTION_ENGINE)
			*text = xstrdup(*text);
	}
	policy_get(copy->policy);
	return copy;
}

static struct label label_of(const struct sm_instance *sm)
{
	return port_label(testbed_truth(sm->multi_sm->testbed), sm->harness->port);
}

void m_key_rotation_give_key(struct sm_instance *sm, uint64_t key, unsigned protection)
{
	struct config *config = copy_of(sm->harness->config);

	log_info("FAULT: key 0x%x at level %u for %s", (unsigned)key, protection,
		 label_of(sm).text);
	config->m_key = key;
	config->m_key_protection = protection;
	sm_harness_configure(sm->harness, config);
}

bool m_key_rotation_is_locked_out(const struct sm_instance *sm)
{
	const struct problems *problems = manager_problems(sm->harness->manager);

	for (size_t i = 0; i < problems->count; i++)
		if (!strcmp(problems->list[i].kind, "locked-out"))
			return true;
	return false;
}

int m_key_rotation_watch(struct multi_sm *multi_sm, uint64_t duration_ns, struct error *err)
{
	uint64_t no_master_ns = 0;

	for (uint64_t ran_ns = 0; ran_ns < duration_ns; ran_ns += SAMPLE_NS) {
		unsigned masters = 0;

		testbed_run(multi_sm->testbed, SAMPLE_NS);
		for (const struct sm_instance *each = multi_sm->sms;
		     each < multi_sm->sms + multi_sm->count; each++)
			masters += instance_is_master(each) && !instance_status(each)->handing_over;
		no_master_ns = masters ? 0 : no_master_ns + SAMPLE_NS;
		if (masters > 1 || no_master_ns > NO_MASTER_NS)
			return error_set(err, -EINVAL,
					 "at %.3f, a change of M_Key has left %u masters",
					 (double)testbed_now(multi_sm->testbed) / 1e9, masters);
	}
	return 0;
}

static uint64_t key_of(const struct testbed *testbed, uint32_t port)
{
	uint8_t info[SMP_DATA_SIZE];

	sim_port_info(testbed->sim, port, info);
	return field_get64(info, IB_PORT_MKEY_F);
}

/* No key is used twice, so an SM knows the key only if it is configured with it. */
static int check_lockouts(const struct multi_sm *multi_sm, uint64_t key, unsigned protection,
			  struct error *err)
{
	for (const struct sm_instance *each = multi_sm->sms; each < multi_sm->sms + multi_sm->count;
	     each++) {
		bool lacks = key && protection &&
			     key_of(multi_sm->testbed, each->harness->port) == key &&
			     each->harness->config->m_key != key;

		if (m_key_rotation_is_locked_out(each) != lacks ||
		    (lacks && instance_is_master(each)))
			return error_set(err, -EINVAL, "%s %s the M_Key, and is %s: %s",
					 label_of(each).text, lacks ? "lacks" : "has",
					 sm_state_name(instance_status(each)->state),
					 instance_status(each)->reason);
	}
	return 0;
}

static int check_ports(const struct multi_sm *multi_sm, uint64_t key, struct error *err)
{
	const struct fabric *truth = testbed_truth(multi_sm->testbed);

	for (uint32_t port = 0; port < truth->port_count; port++)
		if (fabric_is_live_end_port(truth, port) &&
		    multi_sm_connects(multi_sm, multi_sm->sms->harness->port, port) &&
		    key_of(multi_sm->testbed, port) != key)
			return error_set(err, -EINVAL, "%s has another M_Key",
					 port_label(truth, port).text);
	return 0;
}

/* Cuts the SM's switch off from the other switches, or connects it again. */
static void isolate(const struct sm_instance *sm, bool cut)
{
	struct sim *sim = sm->harness->sim;
	const struct fabric *truth = sim_fabric(sim);
	const struct port *own = &truth->ports[sm->harness->port];
	const struct node *node =
		fabric_node_of(truth, own->number ? own->peer : sm->harness->port);

	log_info("FAULT: %s the switch of %s", cut ? "cut off" : "reconnect", label_of(sm).text);
	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++)
		if (cut && fabric_is_trunk(truth, port))
			sim_unlink(sim, port);
		else if (!cut && truth->ports[port].peer == NO_INDEX)
			sim_relink(sim, port);
}

/*
 * The SM becomes master of its part of a split fabric, and sets the key there. When the parts are
 * joined again, the other SMs lack the key.
 */
static int change_across_split(struct sm_instance *sm, uint64_t key, unsigned protection,
			       struct error *err)
{
	struct multi_sm *multi_sm = sm->multi_sm;

	isolate(sm, true);

	int rc = multi_sm_converge(multi_sm, err);

	m_key_rotation_give_key(sm, key, protection);
	testbed_run(multi_sm->testbed, SIM_S(5));
	isolate(sm, false);
	/* To the SMs without the key, a whole part is silent. Allow them time to find out why. */
	testbed_run(multi_sm->testbed, SIM_S(60));
	return rc ?: m_key_rotation_watch(multi_sm, SIM_S(5), err) ?: check_lockouts(multi_sm, key, protection, err);
}

static int change(struct multi_sm *multi_sm, uint64_t key, unsigned protection, struct error *err)
{
	struct rng *rng = &multi_sm->testbed->rng;
	size_t at = rng_below(rng, multi_sm->count),
	       step = rng_chance(rng, 0.5) ? 1 : multi_sm->count - 1;
	int rc = 0;

	for (size_t done = 0; !rc && done < multi_sm->count;
	     done++, at = (at + step) % multi_sm->count) {
		uint64_t gap_ns = rng_chance(rng, 0.3)
					  ? LOCKOUT_REPORT_NS
					  : rng_below(rng, SIM_S(4)) >> rng_below(rng, 8);

		if (!done && rng_chance(rng, 0.2)) {
			rc = change_across_split(&multi_sm->sms[at], key, protection, err);
			continue;
		}
		m_key_rotation_give_key(&multi_sm->sms[at], key, protection);
		rc = m_key_rotation_watch(multi_sm, gap_ns, err);
		if (!rc && gap_ns == LOCKOUT_REPORT_NS)
			rc = check_lockouts(multi_sm, key, protection, err);
	}
	return rc ?: m_key_rotation_watch(multi_sm, SIM_S(10), err) ?: multi_sm_converge(multi_sm, err) ?: check_ports(multi_sm, key, err);
}

int m_key_rotation_run(struct multi_sm *multi_sm, struct error *err)
{
	struct rng *rng = &multi_sm->testbed->rng;
	int rc = 0;

	/* Some random fabrics are not connected. */
	for (size_t i = 0; i < multi_sm->count; i++)
		if (!multi_sm_connects(multi_sm, multi_sm->sms->harness->port,
				       multi_sm->sms[i].harness->port))
			return 0;
	for (unsigned round = 1; !rc && round <= 3; round++)
		rc = change(multi_sm, rng_chance(rng, 0.2) ? 0 : 0x1111 * round, rng_below(rng, 3),
			    err);
	return rc;
}
