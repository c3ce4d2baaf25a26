/* Several endpoints behind one port: they get LIDs and routes, and the verifier checks those. */
#include "routing/lids/lid_assignment.h"
#include "routing/router.h"
#include "routing/verify/verify.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/unit.h"

enum { HOSTS = 12, MOST_ADDED = 10 };

#define ADDED_GUID(n) (UINT64_C(0x0200000000000001) + (n))

static uint32_t host_port(const struct fabric *fabric, uint32_t host)
{
	return fabric_port_at(fabric, host, 1);
}

static void test_a_removed_index_is_reused(void **state)
{
	struct fabric *fabric = routes_shape("tree:4,3,2", 0);
	uint32_t port = host_port(fabric, 2), count = fabric->endpoint_count;
	uint32_t first = fabric_add_endpoint(fabric, port, ADDED_GUID(0));
	uint32_t second = fabric_add_endpoint(fabric, port, ADDED_GUID(1));
	struct fabric *copy = fabric_copy(fabric);

	assert_int_equal(fabric_port_behind(fabric, second), port);
	assert_int_equal(fabric_port_by_guid(fabric, ADDED_GUID(1)), NO_INDEX);
	assert_int_equal(fabric_add_endpoint(fabric, port, ADDED_GUID(1)), NO_INDEX);
	assert_int_equal(fabric_add_endpoint(fabric, port, fabric_guid_of(fabric, port)), NO_INDEX);

	fabric_remove_endpoint(fabric, first);
	assert_false(fabric_is_live_endpoint(fabric, first));
	assert_int_equal(fabric_endpoint_by_guid(fabric, ADDED_GUID(0)), NO_INDEX);
	assert_int_equal(fabric_endpoint_by_guid(copy, ADDED_GUID(0)), first);
	assert_int_equal(fabric_add_endpoint(fabric, host_port(fabric, 5), ADDED_GUID(2)), first);
	assert_int_equal(fabric->endpoint_count, count + 2);
	fabric_destroy(copy);
	fabric_destroy(fabric);
}

/* Adds, removes or moves one endpoint, so that indices, GUIDs and ports meet in every way. */
static void change_an_endpoint(struct fabric *fabric, struct rng *rng)
{
	uint64_t guid = ADDED_GUID(rng_below(rng, MOST_ADDED));
	uint32_t endpoint = fabric_endpoint_by_guid(fabric, guid);

	if (endpoint != NO_INDEX)
		fabric_remove_endpoint(fabric, endpoint);
	if (endpoint == NO_INDEX || !rng_below(rng, 3))
		fabric_add_endpoint(fabric, host_port(fabric, rng_below(rng, HOSTS)), guid);
}

static void route_changing_endpoints(const char *shape, const char *engine, unsigned lmc)
{
	struct fabric *fabric = routes_shape(shape, lmc);
	uint32_t physical_count = fabric->endpoint_count, lids[MOST_ADDED] = { 0 };
	struct guid2lid guid2lid = { 0 };
	struct plan *plan = NULL;
	struct rng rng = { lmc + 1 };
	struct error err;

	for (int step = 0; step < 100; step++) {
		change_an_endpoint(fabric, &rng);
		assert_int_equal(lids_assign(fabric, &guid2lid, lmc), 0);

		struct plan *next = router_plan(
			&(struct route_request){ fabric, engine, .previous = plan }, &err);

		assert_non_null(next);
		assert_null(next->refusal);
		assert_true(routes_are_sound(fabric, next));
		plan_put(plan);
		plan = next;
		for (uint32_t i = physical_count; i < fabric->endpoint_count; i++) {
			const struct endpoint *added = &fabric->endpoints[i];

			if (added->port == NO_INDEX)
				continue;

			/* A GUID that comes back, at whichever port, has its old LID. */
			uint32_t *lid = &lids[added->guid - ADDED_GUID(0)];

			*lid = *lid ?: added->lid;
			assert_int_equal(added->lid, *lid);
		}
	}
	assert_in_range(fabric->endpoint_count, physical_count + 1, physical_count + MOST_ADDED);
	plan_put(plan);
	guid2lid_release(&guid2lid);
	fabric_destroy(fabric);
}

static void test_endpoints_that_come_and_go_are_routed(void **state)
{
	for (unsigned lmc = 0; lmc < 2; lmc++) {
		route_changing_endpoints("tree:4,3,2", "fattree", lmc);
		route_changing_endpoints("torus:2,3,3", "general", lmc);
	}
}

static void test_a_port_can_have_over_255_lids(void **state)
{
	struct fabric *fabric = routes_shape("tree:4,3,2", 0);
	struct guid2lid guid2lid = { 0 };

	for (unsigned n = 0; n < 300; n++)
		fabric_add_endpoint(fabric, host_port(fabric, 2), ADDED_GUID(n));
	assert_int_equal(lids_assign(fabric, &guid2lid, 0), 0);

	struct plan *plan = routes_plan(fabric, NULL);

	assert_true(routes_are_sound(fabric, plan));
	plan_put(plan);
	guid2lid_release(&guid2lid);
	fabric_destroy(fabric);
}

static void test_the_verifier_checks_every_endpoint(void **state)
{
	struct fabric *fabric = routes_shape("tree:4,3,2", 0);
	struct plan *plan = routes_plan(fabric, NULL);
	uint32_t added = fabric_add_endpoint(fabric, host_port(fabric, 2), ADDED_GUID(0));
	struct error err;

	fabric->endpoints[added].lid = plan->lid_count - 1;
	assert_int_not_equal(verify_plan(fabric, plan, &err), 0);
	assert_contains(err.text, "which means no route");
	fabric->endpoints[added].lid = fabric_lid_of(fabric, host_port(fabric, 3));
	assert_int_not_equal(verify_plan(fabric, plan, &err), 0);
	assert_contains(err.text, "have LID");
	plan_put(plan);
	fabric_destroy(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_removed_index_is_reused),
		cmocka_unit_test(test_endpoints_that_come_and_go_are_routed),
		cmocka_unit_test(test_a_port_can_have_over_255_lids),
		cmocka_unit_test(test_the_verifier_checks_every_endpoint),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
