/* Every state between two unrelated sets of tables, judged by a search of its own. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "fabric/shape.h"
#include "routing/lids.h"
#include "routing/router.h"
#include "routing/transition.h"
#include "util/alloc.h"
#include "util/rng.h"

static uint32_t next_link(const struct fabric *fabric, const struct plan *tables, uint32_t sw,
			  uint32_t lid)
{
	const struct node *node = fabric_switch_node(fabric, sw);
	uint8_t number = plan_port(tables, sw, lid);
	uint32_t port = node->first_port + number;

	return number <= node->port_count && fabric_is_switch_port(fabric, fabric->ports[port].peer)
		       ? port
		       : NO_INDEX;
}

enum { FRESH, OPEN, CLOSED };

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the small fabric has links. */
static bool leads_to_cycle(const struct fabric *fabric, const struct plan *tables, uint32_t port,
			   uint8_t *marks)
{
	if (port == NO_INDEX || marks[port])
		return port != NO_INDEX && marks[port] == OPEN;
	marks[port] = OPEN;
	for (uint32_t lid = 0; lid < tables->lid_count; lid++)
		if (next_link(fabric, tables, fabric_switch_of(fabric, port), lid) == port &&
		    leads_to_cycle(fabric, tables,
				   next_link(fabric, tables,
					     fabric_switch_of(fabric, fabric->ports[port].peer),
					     lid),
				   marks))
			return true;
	marks[port] = CLOSED;
	return false;
}

static bool has_loop(const struct fabric *fabric, const struct plan *tables)
{
	uint8_t *marks = xcalloc(fabric->port_count, 1);
	bool found = false;

	for (uint32_t port = 0; port < fabric->port_count && !found; port++)
		found = fabric_is_switch_port(fabric, port) &&
			leads_to_cycle(fabric, tables, port, marks);
	free(marks);
	return found;
}

static struct plan *copy_tables(const struct plan *plan)
{
	struct plan *copy = plan_create(plan->switch_count, plan->lid_count);

	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		copy->lft[sw] = lft_create(plan->lid_count);
		memcpy(copy->lft[sw]->port, plan->lft[sw]->port, plan->lid_count);
	}
	return copy;
}

static void apply(struct plan *tables, const struct plan *plan, const struct block_write *write)
{
	for (unsigned i = 0; i < LFT_BLOCK_SIZE; i++) {
		uint32_t lid = write->block * LFT_BLOCK_SIZE + i;

		if (bitset_has(&write->renewed, i))
			tables->lft[write->sw]->port[lid] = plan_port(plan, write->sw, lid);
		else if (bitset_has(&write->withdrawn, i))
			tables->lft[write->sw]->port[lid] = NO_ROUTE;
	}
}

static bool arrives(const struct fabric *fabric, const struct plan *tables, uint32_t from,
		    uint32_t to)
{
	uint32_t sw = fabric_switch_of(fabric, fabric->ports[from].peer),
		 lid = fabric->ports[to].lid;

	for (uint32_t hops = 0, link;
	     hops < fabric->switch_count && (link = next_link(fabric, tables, sw, lid)) != NO_INDEX;
	     hops++)
		sw = fabric_switch_of(fabric, fabric->ports[link].peer);
	return fabric_switch_node(fabric, sw)->first_port + plan_port(tables, sw, lid) ==
	       fabric->ports[to].peer;
}

/* Pairs of hosts that `before` connected, and `now` does not. */
static unsigned count_cut(const struct fabric *fabric, const struct plan *before,
			  const struct plan *now)
{
	unsigned cut = 0;

	for (uint32_t from = 0; from < fabric->port_count; from++)
		for (uint32_t to = 0; fabric->ports[from].lid && fabric->ports[from].number &&
				      to < fabric->port_count;
		     to++)
			cut += fabric->ports[to].lid && fabric->ports[to].number &&
			       arrives(fabric, before, from, to) && !arrives(fabric, now, from, to);
	return cut;
}

/* Writes each wave in a random order. Returns how often a working pair of hosts was cut off. */
static unsigned walk(const struct fabric *fabric, struct plan *tables, const struct plan *plan,
		     struct transition transition, struct rng *rng)
{
	bool began_safe = !has_loop(fabric, tables);
	struct plan *before = copy_tables(tables);
	unsigned cut = 0;

	for (size_t i = 0, end = 0; i < transition.count; i++) {
		while (end < transition.count &&
		       transition.writes[end].wave == transition.writes[i].wave)
			end++;

		size_t pick = i + rng_below(rng, end - i);
		struct block_write write = transition.writes[pick];

		transition.writes[pick] = transition.writes[i];
		apply(tables, plan, &write);
		cut += count_cut(fabric, before, tables);
		if (began_safe || write.wave)
			assert_false(has_loop(fabric, tables));
	}
	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		assert_memory_equal(tables->lft[sw]->port, plan->lft[sw]->port, plan->lid_count);
	transition_release(&transition);
	plan_put(before);
	return cut;
}

static struct fabric *numbered(const char *shape, unsigned seed)
{
	char *description = xasprintf("%s --scramble --seed %u", shape, seed);
	struct lid_book book = { 0 };
	struct error err;
	struct fabric *fabric = shape_build(description, &err);

	assert_non_null(fabric);
	lids_assign(fabric, &book, 0);
	lid_book_release(&book);
	free(description);
	return fabric;
}

/* Routes anew, or as a repair of `previous`, and takes `tables` there. Returns as walk(). */
static unsigned move(const struct fabric *fabric, struct plan *tables, struct plan **previous,
		     struct rng *rng)
{
	struct channels *proof;
	struct error err;
	struct route_request request = { fabric, "fattree", .previous = *previous,
					 .proof = &proof };
	struct plan *plan = router_plan(&request, &err);

	assert_non_null(plan);

	unsigned cut = walk(fabric, tables, plan, transition_plan(proof, tables), rng);

	channels_destroy(proof);
	plan_put(*previous);
	*previous = plan;
	return cut;
}

static struct plan *first_plan(const struct fabric *fabric)
{
	struct error err;

	return router_plan(&(struct route_request){ fabric, .engine = "fattree" }, &err);
}

static void any_tables_can_be_replaced(void **state)
{
	static const char *const shapes[] = { "torus:3,4,4", "random:2,12,4", "tree3:3,3,2,3,2" };

	for (unsigned seed = 0; seed < 30; seed++) {
		struct fabric *fabric = numbered(shapes[seed % ARRAY_SIZE(shapes)], seed);
		struct plan *first = first_plan(fabric), *tables = copy_tables(first), *plan = NULL;
		struct rng rng = { seed };

		/* A few stray entries leave the tables free of loops; many do not. */
		for (unsigned i = 0; i < (1u << seed % 10); i++)
			tables->lft[rng_below(&rng, tables->switch_count)]
				->port[rng_below(&rng, tables->lid_count)] = rng_below(&rng, 9);
		move(fabric, tables, &plan, &rng);
		plan_put(plan);
		plan_put(tables);
		plan_put(first);
		fabric_destroy(fabric);
	}
}

static void a_cable_of_a_tree_goes_and_returns_and_no_working_pair_notices(void **state)
{
	struct fabric *fabric = numbered("tree3:3,3,3,3,3", 1);
	struct plan *plan = first_plan(fabric), *tables = copy_tables(plan);
	struct rng rng = { 1 };
	unsigned cables = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;

		if (!fabric_is_switch_port(fabric, port) || !fabric_is_switch_port(fabric, peer) ||
		    peer < port)
			continue;
		fabric_disconnect(fabric, port);

		assert_int_equal(move(fabric, tables, &plan, &rng), 0);

		fabric_connect(fabric, port, peer);
		assert_int_equal(move(fabric, tables, &plan, &rng), 0);
		cables++;
	}
	assert_int_equal(cables, 54);

	plan_put(plan);
	plan_put(tables);
	fabric_destroy(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_tables_can_be_replaced),
		cmocka_unit_test(a_cable_of_a_tree_goes_and_returns_and_no_working_pair_notices),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
