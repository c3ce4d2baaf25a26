#include "tests/soak/checks/lasting_problems.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/cabling/faults.h"
#include "daemon/record/record_keeper.h"
#include "fabric/cabling/known_cabling.h"
#include "fabric/names.h"
#include "mad/capabilities.h"
#include "sim/state.h"
#include "util/alloc.h"

#define LONGEST_FLAP_MEMORY_NS SIM_S(3610)
/* A cable need not be reported sooner than this. */
#define GRACE_NS SIM_S(2)

/* The arrays are by the emulator's port, and a switch's port 0 stands for the switch. */
struct audit {
	const struct testbed *testbed;
	const struct fabric *truth;
	bool *is_reached; /* The manager reaches the switch, or the port's link. */
	unsigned *reports; /* The problems that call it lost. */
	bool *is_flapping;
};

static void reach(struct audit *audit, uint32_t own_port)
{
	const struct fabric *truth = audit->truth;
	uint32_t *ends = xcalloc(truth->port_count, sizeof(*ends));
	size_t count = 1;

	ends[0] = own_port;
	audit->is_reached[own_port] = true;
	for (size_t i = 0; i < count; i++) {
		const struct node *node = fabric_node_of(truth, ends[i]);
		uint32_t last = ends[i] + (node->type == NODE_SWITCH ? node->port_count : 0);

		for (uint32_t out = ends[i]; out <= last; out++) {
			if (truth->ports[out].peer == NO_INDEX ||
			    truth->ports[out].state == PORT_DOWN)
				continue;

			uint32_t far = fabric_end_port_of(truth, truth->ports[out].peer);

			if (!audit->is_reached[far])
				ends[count++] = far;
			audit->is_reached[out] = audit->is_reached[far] = true;
		}
	}
	free(ends);
}

static uint32_t true_port(const struct audit *audit, struct problem_end end)
{
	return cabling_port(audit->truth, end.guid, end.port);
}

static bool went_down_within(const struct audit *audit, uint32_t port, uint64_t time_ns)
{
	uint64_t down_ns = audit->testbed->sim->ports[port].down_ns;

	return down_ns != SIM_NEVER && testbed_now(audit->testbed) < down_ns + time_ns;
}

static bool is_on_reached_switch(const struct audit *audit, uint32_t port)
{
	return port != NO_INDEX && fabric_is_switch_port(audit->truth, port) &&
	       audit->is_reached[fabric_end_port_of(audit->truth, port)];
}

static bool is_stalled(const struct testbed *testbed, uint32_t port)
{
	return testbed->stalled && testbed->stalled->frozen && testbed->stalled->port == port;
}

static bool is_true(struct audit *audit, const struct problem *problem,
		    const struct problem_place *place)
{
	uint32_t port = true_port(audit, place->at), peer = true_port(audit, place->peer);

	if (port == NO_INDEX)
		return false;
	if (!strcmp(problem->kind, FLAPPING_LINK)) {
		audit->is_flapping[port] = audit->is_flapping[peer] = true;
		return went_down_within(audit, port, LONGEST_FLAP_MEMORY_NS) ||
		       went_down_within(audit, peer, LONGEST_FLAP_MEMORY_NS);
	}
	if (!strcmp(problem->kind, FLAPPING_SWITCH)) {
		unsigned downs = 0;

		for (unsigned n = 1; n <= fabric_node_of(audit->truth, port)->port_count; n++)
			downs += went_down_within(audit, port + n, LONGEST_FLAP_MEMORY_NS);
		return downs > 1;
	}
	if (!strcmp(problem->kind, LOST_STANDBY))
		return !audit->is_reached[port] || is_stalled(audit->testbed, port) ||
		       !(audit->truth->ports[port].capabilities & CAP_IS_SM) ||
		       !sim_kernel_has_device(audit->testbed->kernel,
					      audit->truth->ports[port].node);
	if (!strcmp(problem->kind, LOST_SWITCH))
		return !audit->is_reached[port] && (place->at.port || !audit->reports[port]++);
	if (!strcmp(problem->kind, LOST_CABLE) && !is_on_reached_switch(audit, port))
		return false;
	if (strcmp(problem->kind, LOST_CABLE) != 0 && strcmp(problem->kind, LOST_ADAPTER) != 0)
		return false; /* The seeded runs expect no cabling. */
	return !audit->is_reached[port] && !audit->is_reached[peer] &&
	       (is_on_reached_switch(audit, peer) || !fabric_is_switch_port(audit->truth, peer)) &&
	       !audit->reports[port]++ && !audit->reports[peer]++;
}

static int check_reported(struct audit *audit, struct error *err)
{
	const struct problems *problems = manager_problems(audit->testbed->harness->manager);

	for (size_t i = 0; i < problems->count; i++) {
		const struct problem *problem = &problems->list[i];

		for (size_t k = 0; problem_is_lasting(problem) && k < problem->places.count; k++)
			if (!is_true(audit, problem, &problem->places.list[k]))
				return error_set(err, -EINVAL, "untrue, or said twice: %s",
						 problem->message);
	}
	return 0;
}

static bool has_host_a_link(const struct audit *audit, const struct fabric *cabling, uint32_t port)
{
	struct label host = node_host_name(cabling, cabling->ports[port].node);

	for (uint32_t other = 0; *host.text && other < audit->truth->port_count; other++)
		if (audit->is_reached[other] && audit->truth->ports[other].peer != NO_INDEX &&
		    !strcmp(node_host_name(audit->truth, audit->truth->ports[other].node).text,
			    host.text))
			return true;
	return false;
}

static uint32_t true_port_of(const struct audit *audit, const struct fabric *cabling, uint32_t port)
{
	return cabling_port(audit->truth, fabric_node_of(cabling, port)->guid,
			    cabling->ports[port].number);
}

static bool must_be_reported(const struct audit *audit, const struct fabric *cabling,
			     uint32_t index)
{
	uint32_t port = true_port_of(audit, cabling, index), peer = cabling->ports[index].peer;

	if (port == NO_INDEX || audit->is_reached[port] || audit->is_flapping[port] ||
	    went_down_within(audit, port, GRACE_NS))
		return false;
	if (!cabling->ports[index].number)
		return fabric_is_switch_port(cabling, index) &&
		       cabling_has_cable(cabling, cabling->ports[index].node);
	if (peer == NO_INDEX || !is_on_reached_switch(audit, true_port_of(audit, cabling, peer)))
		return false;
	return fabric_is_switch_port(cabling, index) ? is_on_reached_switch(audit, port)
						     : has_host_a_link(audit, cabling, index);
}

/* What an administrator's decisions excuse is left to the scenarios. */
static bool has_excuses(const struct record *record)
{
	static const enum item_kind kinds[] = { ITEM_DRAIN, ITEM_DISABLED_PORT, ITEM_ACKNOWLEDGED };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (record_next(record, kinds[i], ANY_SCOPE, SIZE_MAX) != SIZE_MAX)
			return true;
	return false;
}

static int check_covered(const struct audit *audit, const struct fabric *cabling, struct error *err)
{
	if (has_excuses(&manager_record_keeper(audit->testbed->harness->manager)->record))
		return 0;
	for (uint32_t port = 0; port < cabling->port_count; port++)
		if (must_be_reported(audit, cabling, port) &&
		    !audit->reports[true_port_of(audit, cabling, port)])
			return error_set(err, -EINVAL, "%s is lost, and no problem says so",
					 port_label(cabling, port).text);
	return 0;
}

int lasting_problems_check(const struct testbed *testbed, const struct fabric *cabling,
			   struct error *err)
{
	const struct fabric *truth = testbed_truth(testbed);
	struct audit audit = { testbed, truth, xcalloc(truth->port_count, sizeof(bool)),
			       xcalloc(truth->port_count, sizeof(unsigned)),
			       xcalloc(truth->port_count, sizeof(bool)) };

	reach(&audit, testbed->harness->port);

	int rc = check_reported(&audit, err) ?: check_covered(&audit, cabling, err);

	free(audit.is_reached);
	free(audit.reports);
	free(audit.is_flapping);
	return rc;
}
