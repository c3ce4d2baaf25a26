#include "routing/lids/lid_assignment.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/topology/shape.h"
#include "routing/lids/absent_hosts.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"
#include "util/rng.h"

static struct fabric *fabric;
static struct guid2lid guid2lid;

static int forget(void **state)
{
	fabric_destroy(fabric);
	fabric = NULL;
	guid2lid_release(&guid2lid);
	return 0;
}

/* guid2lid stays, as it does over a restart. */
static void discover(const char *shape)
{
	struct error err;

	fabric_destroy(fabric);
	fabric = shape_build(shape, &err);
	assert_non_null(fabric);
}

static uint32_t host_port(uint32_t number)
{
	return fabric_port_at(fabric, number, 1);
}

static struct port *cable_end(uint32_t number)
{
	return &fabric->ports[host_port(number)];
}

static struct endpoint *host(uint32_t number)
{
	return fabric_edit_endpoint(fabric, host_port(number));
}

static void unplug(uint32_t number)
{
	cable_end(number)->state = PORT_DOWN;
	fabric_disconnect(fabric, host_port(number));
}

static void plug(uint32_t number, uint32_t found_lid, enum port_state state)
{
	fabric_connect(fabric, host_port(number), cable_end(number)->last_peer);
	host(number)->found_lid = found_lid;
	cable_end(number)->state = state;
}

static void activate(void)
{
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		if (fabric_is_live_end_port(fabric, i) && fabric_lid_of(fabric, i)) {
			fabric_edit_endpoint(fabric, i)->found_lid = fabric_lid_of(fabric, i);
			fabric->ports[i].state = PORT_ACTIVE;
		}
	}
}

static uint32_t top_lid(void)
{
	uint32_t top = 0;

	for (uint32_t i = 0; i < fabric->port_count; i++)
		top = MAX(top, fabric_lid_of(fabric, i));
	return top;
}

static void assert_leases_apart(void)
{
	bool *taken = xcalloc(MAX_UNICAST_LID + 1, sizeof(*taken));
	uint32_t max_lid = fabric_max_lid(fabric);

	for (size_t i = 0; i < guid2lid.count; i++) {
		uint32_t lid = guid2lid.leases[i].lid, size = 1U << guid2lid.leases[i].lmc;

		assert_in_range(lid, 1, max_lid + 1 - size);
		assert_int_equal(lid % size, 0);
		for (uint32_t j = lid; j < lid + size; j++) {
			assert_false(taken[j]);
			taken[j] = true;
		}
	}
	free(taken);
}

/* Numbers the fabric, and checks what must always hold. */
static uint32_t assign(unsigned lmc)
{
	uint32_t unnumbered = lids_assign(fabric, &guid2lid, lmc), counted = 0;

	assert_leases_apart();
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		const struct port *port = &fabric->ports[i];
		const struct endpoint *endpoint = fabric_endpoint_of(fabric, i);
		const struct lid_lease *lease = guid2lid_find(&guid2lid, endpoint->guid);
		bool live = fabric_is_live_end_port(fabric, i);

		counted += live && !endpoint->lid;
		if (!endpoint->lid)
			continue;
		assert_non_null(lease);
		assert_int_equal(lease->lid, endpoint->lid);
		assert_int_equal(lease->lmc, endpoint->lmc);
		assert_int_equal(!lease->left, live);
		if (live)
			assert_int_equal(endpoint->lmc, port->number ? lmc : 0);
	}
	assert_int_equal(unnumbered, counted);
	assert_int_not_equal(fabric_lid_of(fabric, fabric->own_port), 0);
	return unnumbered;
}

static void leaves_keep_to_one_block(void **state)
{
	discover("tree:18,36,18 --scramble");
	assert_int_equal(assign(0), 0);
	for (uint32_t i = 0; i < 648; i++) {
		assert_int_equal(host(i)->lid, host(i - i % 18)->lid + i % 18);
		assert_int_equal(host(i)->lid / 64, host(i - i % 18)->lid / 64);
		assert_true(host(i)->lid >= 64);
	}
	assert_in_range(top_lid(), 702, 702 * 6 / 5);
}

/* Numbering skips its work while nothing has changed, so each kind of change must be noticed. */
static void a_settled_fabric_is_still_watched(void **state)
{
	discover("tree:2,2,2");
	assign(0);
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		if (fabric_is_end_port(fabric, i))
			fabric_edit_endpoint(fabric, i)->found_lid = fabric_lid_of(fabric, i);
		fabric->ports[i].state = PORT_ACTIVE;
	}
	assign(0);
	guid2lid_remove(&guid2lid, host(1)->guid);
	assign(0);
	host(2)->found_lid = 100;
	assign(0);
	assert_int_equal(host(2)->lid, 100);
	fabric_disconnect(fabric, host_port(3));
	assign(0);
	assign(1);
}

static void padding_is_limited(void **state)
{
	discover("tree:33,60,4");
	assign(0);
	assert_in_range(top_lid(), 2044, 2044 + 4 * 64);
	forget(NULL);
	discover("tree:33,20,4");
	assign(0);
	assert_in_range(top_lid(), 684, 684 * 6 / 5);
	forget(NULL);
	discover("tree:2,2,2");
	assign(0);
	assert_int_equal(top_lid(), 8);
	forget(NULL);
	discover("tree:33,60,4");
	fabric->switches[3].lft_capacity = 2045;
	assert_int_equal(assign(0), 0);
}

static void pods_are_contiguous(void **state)
{
	discover("tree3:4,4,3,6,2 --scramble --fail 0.05 --spine-hosts 5");
	assign(0);
	for (uint32_t pod = 0; pod < 6; pod++) {
		uint32_t low = UINT32_MAX, high = 0;

		for (uint32_t i = 16 * pod; i < 16 * pod + 16; i++) {
			low = MIN(low, host(i)->lid);
			high = MAX(high, host(i)->lid);
		}
		for (uint32_t i = 0; i < 96; i++)
			assert_int_equal(host(i)->lid >= low && host(i)->lid <= high,
					 i / 16 == pod);
	}
}

static struct fabric *in_reverse(void)
{
	struct fabric *copy = fabric_create();

	for (uint32_t i = fabric->node_count; i--;)
		fabric_add_node(copy, fabric->nodes[i].guid, fabric->nodes[i].type,
				fabric->nodes[i].port_count);
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		const struct port *port = &fabric->ports[i];
		const struct endpoint *endpoint = fabric_endpoint_of(fabric, i);
		uint32_t counterpart =
			fabric_port_at(copy, copy->node_count - 1 - port->node, port->number);

		if (endpoint->guid)
			fabric_set_port_guid(copy, counterpart, endpoint->guid);
		if (fabric_is_end_port(copy, counterpart))
			fabric_edit_endpoint(copy, counterpart)->found_lid = endpoint->found_lid;
		if (port->peer != NO_INDEX) {
			const struct port *far = &fabric->ports[port->peer];

			fabric_connect(copy, counterpart,
				       fabric_port_at(copy, copy->node_count - 1 - far->node,
						      far->number));
		}
	}
	return copy;
}

static void discovery_order_does_not_matter(void **state)
{
	struct guid2lid other_guid2lid = { 0 };

	discover("tree3:5,4,3,6,2 --scramble --fail 0.1 --absent 0.2 --spine-hosts 3");
	for (uint32_t i = 0; i < 30; i++)
		host(3 * i)->found_lid = 10 * (i % 20);

	struct fabric *other = in_reverse();

	assign(1);
	lids_assign(other, &other_guid2lid, 1);
	for (size_t i = 0; i < guid2lid.count; i++)
		assert_int_equal(fabric_lid_of(other, fabric_port_by_guid(
							      other, guid2lid.leases[i].port_guid)),
				 guid2lid.leases[i].lid);
	fabric_destroy(other);
	guid2lid_release(&other_guid2lid);
}

static void nonsense_is_repaired(void **state)
{
	static const uint32_t found[] = { 0xffff, 0xc000, 41, 1024, 40, 40, 1020 };

	discover("tree:4,2,1");
	fabric->switches[0].lft_capacity = 1024;
	for (uint32_t i = 0; i < ARRAY_SIZE(found); i++)
		plug(i, found[i], PORT_ACTIVE);
	assert_int_equal(assign(2), 0);
	for (uint32_t i = 0; i < ARRAY_SIZE(found); i++)
		assert_int_equal(host(i)->lid == found[i], i == 4 || i == 6);
}

static void claimants_are_ranked(void **state)
{
	for (uint32_t winner = 0; winner < 4; winner++) {
		discover("tree:4,1,0");
		for (uint32_t i = 0; i < 4; i++)
			plug(i, 77, i >= 2 && i <= winner ? PORT_ACTIVE : PORT_INIT);
		if (winner >= 1)
			guid2lid_set(&guid2lid, &(struct lid_lease){ host(1)->guid, .lid = 77 });
		if (winner == 3)
			host(3)->lid = 77;
		assign(0);
		assert_int_equal(host(winner)->lid, 77);
		forget(NULL);
	}
}

static void only_an_active_port_overrides_a_lease(void **state)
{
	discover("tree:4,1,0");
	assign(0);
	activate();

	uint32_t gone = host(1)->lid, own = host(2)->lid;

	unplug(1);
	plug(2, gone, PORT_INIT);
	assign(0);
	assert_int_equal(host(1)->lid, gone);
	assert_int_equal(host(2)->lid, own);
	plug(2, gone, PORT_ACTIVE);
	assign(0);
	assert_int_equal(host(2)->lid, gone);
	assert_int_equal(host(1)->lid, 0);
	assert_null(guid2lid_find(&guid2lid, host(1)->guid));
}

static void the_guid2lid_outlasts_a_restart(void **state)
{
	discover("tree:4,3,2");
	assign(0);

	uint32_t lid = host(5)->lid;

	discover("tree:4,3,2");
	unplug(5);
	host(6)->found_lid = 500;
	assign(0);
	assert_int_equal(host(6)->lid, 500);
	plug(5, 0, PORT_INIT);
	assign(0);
	assert_int_equal(host(5)->lid, lid);
}

static void the_longest_absent_is_reused(void **state)
{
	discover("tree:6,1,0");
	fabric->switches[0].lft_capacity = 7;
	unplug(5);
	assign(0);

	uint32_t first = host(3)->lid, second = host(1)->lid;

	unplug(3);
	assign(0);
	unplug(1);
	plug(5, 0, PORT_INIT);
	assert_int_equal(assign(0), 0);
	assert_int_equal(host(5)->lid, first);
	assert_int_equal(host(3)->lid, 0);
	plug(1, 0, PORT_INIT);
	plug(3, 0, PORT_INIT);
	assert_int_equal(assign(0), 1);
	assert_int_equal(host(1)->lid, second);
	fabric->own_port = host_port(3);
	assert_int_equal(assign(0), 1);
}

static void the_manager_always_has_a_lid(void **state)
{
	discover("tree:2,1,0");
	fabric->switches[0].lft_capacity = 0;
	assert_int_equal(lids_assign(fabric, &guid2lid, 3), 2);
	assert_int_equal(host(0)->lid, 1);
	assert_int_equal(host(0)->lmc, 0);
}

static void a_late_host_joins_its_leaf(void **state)
{
	discover("tree:18,36,18");
	unplug(400);
	assign(0);
	plug(400, 0, PORT_INIT);
	assign(0);
	assert_int_equal(host(400)->lid / 64, host(401)->lid / 64);
}

/* Every switch must be sent each block in which a batch has a LID. */
static void hosts_that_boot_together_share_blocks(void **state)
{
	enum { HOSTS = 24 * 12 * 12, BATCH = 60, STRIDE = 1009 };

	discover("tree3:12,12,12,24,12");
	for (uint32_t number = 1; number < HOSTS; number++)
		unplug(number);
	assign(0);
	for (uint32_t first = 1; first + BATCH <= HOSTS; first += BATCH) {
		struct guid_map blocks = { 0 };
		unsigned count = 0;

		activate();
		for (uint32_t i = first; i < first + BATCH; i++)
			plug(i * STRIDE % HOSTS, 0, PORT_INIT);
		assert_int_equal(lids_assign(fabric, &guid2lid, 0), 0);
		for (uint32_t i = first; i < first + BATCH; i++)
			count +=
				guid_map_count(&blocks, host(i * STRIDE % HOSTS)->lid / 64, 1) == 1;
		assert_in_range(count, 1, 3);
		guid_map_clear(&blocks);
	}
}

/* As if the host had never been seen in this run. */
static void hide(uint32_t number)
{
	uint32_t exit = cable_end(number)->peer;

	unplug(number);
	cable_end(number)->last_peer = fabric->ports[exit].last_peer = NO_INDEX;
}

static void the_last_host_of_each_free_port_is_awaited(void **state)
{
	discover("tree:4,2,2");
	assign(0);

	uint32_t exit = cable_end(1)->peer, other_exit = cable_end(3)->peer, lid = host(2)->lid;

	/* Host 2 replaces host 1. */
	unplug(1);
	assign(0);
	fabric_connect(fabric, host_port(2), exit);
	assign(0);
	assert_int_equal(fabric->awaited_count, 0);

	discover("tree:4,2,2");
	for (uint32_t number = 1; number <= 3; number++)
		hide(number);
	fabric_connect(fabric, host_port(4), other_exit);
	assign(0);
	assert_int_equal(fabric->awaited_count, 1);
	assert_int_equal(fabric->awaited->lid, lid);
	assert_int_equal(fabric->awaited->exit_port, exit);

	struct plan *held = plan_create(fabric->switch_count, LFT_BLOCK_SIZE);

	absent_hosts_forget_unrouted(fabric, &guid2lid, held);
	assert_int_equal(fabric->awaited_count, 1);
	held->lft[fabric_switch_of(fabric, exit)] = lft_create(LFT_BLOCK_SIZE);
	absent_hosts_forget_unrouted(fabric, &guid2lid, held);
	assert_int_equal(fabric->awaited_count, 0);
	assign(0);
	assert_int_equal(fabric->awaited_count, 0);
	plan_put(held);
}

static void a_new_lmc_moves_only_what_it_must(void **state)
{
	uint32_t before[12];

	discover("tree:4,3,2");
	for (unsigned round = 0; round < 3; round++) {
		unsigned lmc = round == 1 ? 2 : 0;

		assign(lmc);
		activate();
		for (uint32_t i = 0; i < 12; i++) {
			if (round)
				assert_int_equal(host(i)->lid == before[i],
						 before[i] % (1U << lmc) == 0);
			before[i] = host(i)->lid;
		}
	}
}

static void disturb(struct rng *rng, uint32_t hosts)
{
	for (uint32_t events = rng_below(rng, 8); events; events--) {
		uint32_t number = 1 + rng_below(rng, hosts - 1);

		if (cable_end(number)->peer != NO_INDEX)
			unplug(number);
		else
			plug(number, rng_chance(rng, 0.5) ? 0 : rng_below(rng, 100),
			     rng_chance(rng, 0.3) ? PORT_ACTIVE : PORT_INIT);
	}
}

static void churn_never_moves_a_port_in_service(void **state)
{
	for (uint64_t seed = 0; seed < 40; seed++) {
		struct rng rng = { seed };
		unsigned lmc = rng_below(&rng, 3);

		discover("tree:6,5,2");
		fabric->switches[0].lft_capacity = (20 + rng_below(&rng, 40)) << lmc;
		for (unsigned step = 0; step < 40; step++) {
			bool new_lmc = rng_chance(&rng, 0.05);

			lmc = new_lmc ? rng_below(&rng, 3) : lmc;
			disturb(&rng, 30);

			struct fabric *before = fabric_copy(fabric);
			uint32_t unnumbered = assign(lmc);

			for (uint32_t i = 0; i < fabric->port_count && !new_lmc; i++) {
				const struct port *old = &before->ports[i];
				const struct endpoint *endpoint = fabric_endpoint_of(before, i);

				if (old->state == PORT_ACTIVE && endpoint->lid &&
				    endpoint->lid == endpoint->found_lid &&
				    endpoint->lmc == (old->number ? lmc : 0))
					assert_int_equal(fabric_lid_of(fabric, i), endpoint->lid);
			}
			fabric_destroy(before);
			activate();
			guid2lid.changed = false;
			assert_int_equal(assign(lmc), unnumbered);
			assert_false(guid2lid.changed);
		}
		forget(NULL);
	}
}

static void the_largest_fabric_fits(void **state)
{
	discover("tree3:33,32,4,43,4");
	assert_int_equal(assign(0), 0);
	assert_true(assign(1) > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(leaves_keep_to_one_block, forget),
		cmocka_unit_test_teardown(a_settled_fabric_is_still_watched, forget),
		cmocka_unit_test_teardown(padding_is_limited, forget),
		cmocka_unit_test_teardown(pods_are_contiguous, forget),
		cmocka_unit_test_teardown(discovery_order_does_not_matter, forget),
		cmocka_unit_test_teardown(nonsense_is_repaired, forget),
		cmocka_unit_test_teardown(claimants_are_ranked, forget),
		cmocka_unit_test_teardown(only_an_active_port_overrides_a_lease, forget),
		cmocka_unit_test_teardown(the_guid2lid_outlasts_a_restart, forget),
		cmocka_unit_test_teardown(the_longest_absent_is_reused, forget),
		cmocka_unit_test_teardown(the_manager_always_has_a_lid, forget),
		cmocka_unit_test_teardown(a_late_host_joins_its_leaf, forget),
		cmocka_unit_test_teardown(hosts_that_boot_together_share_blocks, forget),
		cmocka_unit_test_teardown(the_last_host_of_each_free_port_is_awaited, forget),
		cmocka_unit_test_teardown(a_new_lmc_moves_only_what_it_must, forget),
		cmocka_unit_test_teardown(churn_never_moves_a_port_in_service, forget),
		cmocka_unit_test_teardown(the_largest_fabric_fits, forget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
