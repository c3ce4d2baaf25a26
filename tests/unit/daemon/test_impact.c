#include <stdlib.h>
#include <string.h>

#include "daemon/impact.h"
#include "routing/router.h"
#include "routing/update/transition.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/unit.h"

static struct view *route(const struct fabric *fabric, const struct view *previous,
			  struct channels **proof)
{
	struct error err;
	struct plan *plan = router_plan(&(struct route_request){ fabric, "fattree",
								 previous ? previous->plan : NULL,
								 .proof = proof },
					&err);

	assert_non_null(plan);

	struct view *view = view_create(fabric_copy(fabric), plan);

	plan_put(plan);
	return view;
}

static bool has_hosts(const struct fabric *fabric, uint32_t sw)
{
	const struct node *node = fabric_switch_node(fabric, sw);

	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t peer = fabric->ports[node->first_port + number].peer;

		if (peer != NO_INDEX && !fabric_is_switch_port(fabric, peer))
			return true;
	}
	return false;
}

/* Whether a host's packets, on their way to `lid` by the old tables, come to `target`. */
static bool comes_to(const struct view *old, uint32_t lid, uint32_t target)
{
	const struct fabric *fabric = old->fabric;

	for (uint32_t from = 0; from < fabric->switch_count; from++) {
		uint32_t sw = has_hosts(fabric, from) ? from : NO_INDEX;

		while (sw != NO_INDEX && sw != target)
			sw = fabric_switch_of(
				fabric, fabric->ports[fabric_switch_node(fabric, sw)->first_port +
						      plan_port(old->plan, sw, lid)]
						.peer);
		if (sw == target)
			return true;
	}
	return false;
}

static unsigned count_host_routes_withdrawn(const struct view *old, struct channels *proof)
{
	struct transition transition = transition_plan(proof, old->plan);
	unsigned count = 0;

	for (size_t i = 0; i < transition.count; i++) {
		const struct block_write *write = &transition.writes[i];

		for (unsigned bit = 0; bit < LFT_BLOCK_SIZE; bit++) {
			uint32_t lid = write->block * LFT_BLOCK_SIZE + bit;
			uint32_t port = view_port_by_lid(old, lid);

			count += write->withdrawn >> bit & 1 && port != NO_INDEX &&
				 !fabric_is_switch_port(old->fabric, port) &&
				 comes_to(old, lid, write->sw);
		}
	}
	transition_release(&transition);
	channels_destroy(proof);
	return count;
}

/*
 * Only top switches are checked. Draining a lower switch may change the switches' ranks, and then
 * routes are withdrawn.
 */
static bool is_top(const struct fabric *fabric, uint32_t port)
{
	struct label name = node_name(fabric, fabric->ports[port].node);

	return !strncmp(name.text, "spine", 5) || !strncmp(name.text, "core", 4);
}

static void drain_and_check(struct fabric *fabric, const struct view *first, uint32_t port)
{
	struct drain drain = { fabric_node_of(fabric, port)->guid,
			       .number = fabric->ports[port].number };
	struct channels *proof = NULL;

	assert_int_equal(impact_cut_off(fabric, NULL, port).hosts, 0);
	assert_true(impact_carries_hosts(first, port));
	assert_true(drains_mark(&(struct drains){ &drain, .count = 1 }, fabric));

	struct view *drained = route(fabric, first, &proof);
	unsigned withdrawn = count_host_routes_withdrawn(first, proof);

	if (is_top(fabric, port))
		assert_int_equal(withdrawn, 0);
	assert_false(impact_carries_hosts(drained, port));
	view_put(drained);
}

static void a_drain_frees_the_switch_or_cable(void **state)
{
	static const char *const shapes[] = { "tree:4,6,4 --scramble",
					      "tree3:3,3,3,3,2 --scramble" };

	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++) {
		struct fabric *fabric = routes_shape(shapes[i], 0);
		struct view *first = route(fabric, NULL, NULL);

		for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
			const struct node *node = fabric_switch_node(fabric, sw);

			if (!has_hosts(fabric, sw)) {
				drain_and_check(fabric, first, node->first_port);
				continue;
			}
			assert_true(impact_cut_off(fabric, NULL, node->first_port).hosts);
			for (unsigned n = 1; n <= node->port_count; n++)
				if (fabric_is_switch_port(fabric,
							  fabric->ports[node->first_port + n].peer))
					drain_and_check(fabric, first, node->first_port + n);
		}
		view_put(first);
		fabric_destroy(fabric);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_drain_frees_the_switch_or_cable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
