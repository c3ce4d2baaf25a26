#include "tests/soak/faults/master_faults.h"

#include <errno.h>
#include <inttypes.h>

#include "mad/smp.h"
#include "sim/faults.h"
#include "util/log.h"

#define STEP_NS SIM_MS(50)
#define QUIET_NS SIM_S(12)
/* This long after a takeover, the master drops multicast receivers that have not rejoined. */
#define REJOIN_GRACE_NS SIM_S(60)
#define EVIDENCE_LIMIT_NS SIM_S(3)
#define HANDOVER_LIMIT_NS SIM_S(1)
/* Allowed beyond master_timeout_s: the wait for a better standby, and two last unanswered polls. */
#define SILENCE_MARGIN_NS SIM_S(4)
/* The timeout counts from the master's last answer, which may be this old when it stalls. */
#define POLL_SLACK_NS SIM_S(1)

static uint64_t timeout_ns(const struct sm_instance *sm)
{
	return SIM_S(sm->harness->config->master_timeout_s);
}

static uint32_t node_of(const struct sm_instance *sm)
{
	return sim_fabric(sm->harness->sim)->ports[sm->harness->port].node;
}

static uint64_t writes_of_all(const struct multi_sm *multi_sm)
{
	uint64_t writes = 0;

	for (size_t i = 0; i < multi_sm->count; i++)
		writes += multi_sm->sms[i].writes;
	return writes;
}

int master_faults_none(struct multi_sm *multi_sm, struct error *err)
{
	struct testbed *testbed = multi_sm->testbed;

	testbed_run(testbed, QUIET_NS);

	uint64_t writes = writes_of_all(multi_sm);
	uint64_t wrong = sim_hosts_stats(testbed->hosts).wrong_answers;

	sim_hosts_ask_paths(testbed->hosts);
	testbed_run(testbed, QUIET_NS);
	if (writes_of_all(multi_sm) != writes) {
		testbed_run(testbed, REJOIN_GRACE_NS);
		writes = writes_of_all(multi_sm);
		testbed_run(testbed, REJOIN_GRACE_NS);
	}

	struct sim_host_stats after = sim_hosts_stats(testbed->hosts);

	if (after.wrong_answers != wrong)
		return error_set(err, -EINVAL, "a wrong answer: %s", after.last_wrong_answer);
	if (writes_of_all(multi_sm) != writes)
		return error_set(err, -EINVAL, "Sets go on in a quiet fabric");
	return multi_sm_converge(multi_sm, err);
}

/* Runs until another SM cabled to `port` is master. Returns false if none is within the limit. */
static bool await_successor(const struct sm_instance *master, uint32_t port, uint64_t limit_ns)
{
	struct multi_sm *multi_sm = master->multi_sm;

	for (uint64_t waited_ns = 0; waited_ns < limit_ns; waited_ns += STEP_NS) {
		testbed_run(multi_sm->testbed, STEP_NS);
		for (size_t i = 0; i < multi_sm->count; i++) {
			const struct sm_instance *other = &multi_sm->sms[i];

			if (other != master && instance_is_master(other) &&
			    multi_sm_connects(multi_sm, port, other->harness->port))
				return true;
		}
	}
	return false;
}

static void depart(struct sm_instance *master, enum departure departure)
{
	struct sm_harness *harness = master->harness;

	switch (departure) {
	case KILLED:
		sm_harness_stop(harness);
		break;
	case UNPLUGGED:
		sim_unlink(harness->sim, harness->port);
		break;
	case DEVICE_REMOVED:
		sim_kernel_remove_device(harness->kernel, node_of(master), true);
		break;
	case STALLED:
		instance_freeze(master, true);
		break;
	default:
		instance_yield(master, true);
	}
}

static int check_writes(const struct sm_instance *successor, struct error *err)
{
	const struct view *view = manager_view(successor->harness->manager);
	const struct fabric *model = view->fabric;
	const uint64_t *sets = sim_stats(successor->harness->sim)->sets;
	uint64_t end_ports = 0;
	bool has_drain = false;

	for (uint32_t port = 0; port < model->port_count; port++) {
		end_ports += fabric_is_live_end_port(model, port);
		has_drain |= model->ports[port].avoided;
	}
	if (sets[UMAD_SM_ATTR_PORT_INFO] != end_ports)
		return error_set(err, -EINVAL,
				 "a takeover wrote %" PRIu64 " PortInfos for %" PRIu64 " end ports",
				 sets[UMAD_SM_ATTR_PORT_INFO], end_ports);
	/*
	 * SL2VL counts only if the plan has lanes. Without lanes, an SM that used them earlier may
	 * still rewrite SL2VL on ports that have few VLs. Nor does it count beside a drain, whose
	 * turns no route takes, so that the tables do not show which VLs they had.
	 */
	if (sets[UMAD_SM_ATTR_LINEAR_FT] || sets[UMAD_SM_ATTR_MCAST_FT] ||
	    (view->plan->turn_vl && !has_drain && sets[UMAD_SM_ATTR_SLVL_TABLE]))
		return error_set(err, -EINVAL,
				 "a takeover wrote %" PRIu64 " unicast blocks, %" PRIu64
				 " multicast blocks and %" PRIu64 " SL2VL tables",
				 sets[UMAD_SM_ATTR_LINEAR_FT], sets[UMAD_SM_ATTR_MCAST_FT],
				 sets[UMAD_SM_ATTR_SLVL_TABLE]);
	return 0;
}

int master_faults_takeover(struct sm_instance *master, enum departure departure, struct error *err)
{
	static const char *const names[] = { "is killed", "is unplugged", "loses its device",
					     "stalls", "yields" };
	struct multi_sm *multi_sm = master->multi_sm;
	const struct fabric *truth = testbed_truth(multi_sm->testbed);
	const struct sm_instance *successor =
		multi_sm_expected_master(multi_sm, master->harness->port, master);
	uint64_t limit_ns = departure == YIELDED ? HANDOVER_LIMIT_NS : EVIDENCE_LIMIT_NS;
	unsigned moved_lids = multi_sm->moved_lids;

	if (!successor || (departure == YIELDED && instance_status(successor)->yielding) ||
	    (departure == UNPLUGGED &&
	     (!truth->switch_count || fabric_is_switch_port(truth, master->harness->port))))
		return 0;

	uint32_t port = successor->harness->port;

	log_info("DRILL: the master %s", names[departure]);
	*sim_stats(multi_sm->testbed->sim) = (struct sim_stats){ 0 };
	depart(master, departure);
	if (departure == STALLED) {
		if (await_successor(master, port, timeout_ns(successor) - POLL_SLACK_NS))
			return error_set(err, -EINVAL, "a silent master was deposed too soon");
		limit_ns = POLL_SLACK_NS + SILENCE_MARGIN_NS;
	}
	if (!await_successor(master, port, limit_ns))
		return error_set(err, -EINVAL, "the master %s, and nobody takes over in time",
				 names[departure]);

	int rc = multi_sm_converge(multi_sm, err);

	if (!rc && multi_sm->moved_lids != moved_lids)
		return error_set(err, -EINVAL, "a takeover moved a LID");
	if (rc || departure == UNPLUGGED)
		return rc;
	return check_writes(multi_sm_expected_master(multi_sm, port, NULL), err);
}

int master_faults_lossy(struct sm_instance *master, double loss, struct error *err)
{
	struct sim *sim = master->harness->sim;

	log_info("DRILL: the master loses packets");
	sim_impair(sim, node_of(master),
		   &(struct sim_impairment){ .request_loss = loss, .reply_loss = loss });

	bool deposed = await_successor(master, master->harness->port, 2 * timeout_ns(master));

	sim_impair(sim, node_of(master), &(struct sim_impairment){ 0 });
	if (deposed)
		return error_set(err, -EINVAL, "a master behind a lossy link was deposed");
	return multi_sm_converge(master->multi_sm, err);
}

int master_faults_busy(struct sm_instance *master, struct error *err)
{
	enum { STALLS = 3 };
	uint32_t port = master->harness->port;
	bool deposed = false;

	log_info("DRILL: the master is busy");
	for (int i = 0; i < STALLS && !deposed; i++) {
		instance_freeze(master, true);
		deposed = await_successor(master, port, timeout_ns(master) - POLL_SLACK_NS);
		instance_freeze(master, false);
		deposed |= await_successor(master, port, POLL_SLACK_NS);
	}
	if (deposed)
		return error_set(err, -EINVAL, "a busy master was deposed");
	return multi_sm_converge(master->multi_sm, err);
}
