#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "routing/engine.h"
#include "routing/external/loader.h"
#include "routing/external/table_file.h"
#include "routing/quality/quality.h"
#include "routing/router.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

#define TORUS "torus:2,4,4"
#define HEADER "Unicast lids [0x0-0x9] of switch Lid 1 guid 0x0000000000000010 (a):\n"

static struct error err;

static struct plan *plan_by(struct route_request request, const char *engine)
{
	struct plan *plan = router_plan(&request, &err);

	if (!plan)
		fail_msg("%s", err.text);
	else if (strcmp(plan->engine, engine) != 0)
		fail_msg("%s, not %s: %s", plan->engine, engine, plan->refusal ?: plan->reason);
	return plan;
}

static void assert_choice(const char *shape, struct route_request request, const char *engine,
			  const char *reason)
{
	struct fabric *fabric = routes_shape(shape, 0);

	request.fabric = fabric;

	struct plan *plan = plan_by(request, engine);

	assert_contains(plan->reason, reason);
	plan_put(plan);
	fabric_destroy(fabric);
}

static void auto_chooses_by_quality(void **state)
{
	struct route_request request = { .engine = "auto" };

	assert_choice("pair", request, "fattree", "only one path");
	assert_choice("tree3:2,2,2,4,2 --scramble", request, "fattree", "a tree");
	assert_choice("tree:12,6,4 --spine-hosts 2", request, "fattree", "a tree");
	assert_choice(TORUS, request, "general", "with fattree");
	assert_choice("torus:1,3", request, "fattree", "with general");
}

static void auto_stays_through_restarts_unless_outgrown_or_asked(void **state)
{
	assert_choice(TORUS, (struct route_request){ .chosen = "fattree" }, "fattree", "earlier");
	assert_choice(TORUS, (struct route_request){ .chosen = "fattree 12 24 12" }, "fattree",
		      "earlier");
	assert_choice(TORUS, (struct route_request){ .chosen = "fattree 1 2 0" }, "general",
		      "bandwidth");
	assert_choice(TORUS, (struct route_request){ .chosen = "fattree 16 1 17" }, "general",
		      "bandwidth");
	assert_choice(TORUS, (struct route_request){ .chosen = "fattree", .afresh = true },
		      "general", "bandwidth");
	assert_choice(TORUS, (struct route_request){ .chosen = "minhop 16 32 17" }, "general",
		      "bandwidth");
}

static void auto_repairs_as_its_engine_does(void **state)
{
	struct fabric *fabric = routes_shape(TORUS, 0);
	struct plan *chosen =
		plan_by((struct route_request){ fabric, .engine = "auto" }, "general");
	struct plan *named =
		plan_by((struct route_request){ fabric, .engine = "general" }, "general");
	char text[ROUTER_CHOICE_SIZE];

	fabric_disconnect(fabric, routes_port(fabric, "sw0-0", "sw0-1"));

	struct plan *next =
		plan_by((struct route_request){ fabric, "auto", .previous = chosen }, "general");
	struct plan *same =
		plan_by((struct route_request){ fabric, "general", .previous = named }, "general");

	assert_int_equal(routes_count_changes(next, same), 0);
	assert_string_equal(next->reason, chosen->reason);
	assert_false(router_choice(same, text));
	assert_true(router_choice(next, text));
	assert_string_equal(text, "general 16 32 17");
	plan_put(chosen);
	plan_put(named);
	plan_put(next);
	plan_put(same);
	fabric_destroy(fabric);
}

static double bandwidth_of(const struct fabric *fabric, const struct plan *plan)
{
	struct quality quality;

	quality_measure(fabric, plan, &quality);
	return quality.random_bandwidth;
}

/* The plan for a shape that had no redundant cable, extended to all of them. */
static struct plan *grow_from_a_tree(const struct fabric *whole, const char *engine)
{
	struct fabric *fabric = fabric_copy(whole);

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;

		if (!fabric_is_trunk(fabric, port))
			continue;
		fabric_disconnect(fabric, port);
		if (routes_connected(fabric))
			fabric->ports[port].last_peer = fabric->ports[peer].last_peer = NO_INDEX;
		else
			fabric_connect(fabric, port, peer);
	}

	struct plan *small = router_plan(&(struct route_request){ fabric, .engine = engine }, &err);
	struct plan *grown =
		plan_by((struct route_request){ whole, engine, .previous = small }, small->engine);

	assert_false(small->review_is_due);
	plan_put(small);
	fabric_destroy(fabric);
	return grown;
}

static void growth_is_solved_afresh_only_by_a_review(void **state)
{
	static const struct {
		const char *shape, *engine, *in_the_end;
	} cases[] = {
		{ "tree:6,12,6", "fattree", "fattree" },
		{ TORUS, "general", "general" },
		{ TORUS, "auto", "general" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct fabric *fabric = routes_shape(cases[i].shape, 0);
		struct route_request request = { fabric, .engine = cases[i].engine };
		struct plan *first = plan_by(request, cases[i].in_the_end);
		struct plan *grown = grow_from_a_tree(fabric, cases[i].engine);
		struct route_review review;

		assert_true(grown->review_is_due);
		assert_int_not_equal(routes_count_changes(grown, first), 0);
		request.previous = grown;

		struct plan *later = plan_by(request, grown->engine);

		assert_true(later->review_is_due);
		assert_int_equal(routes_count_changes(later, grown), 0);
		request.previous = later;

		struct plan *fresh = router_review(&request, &review, &err);

		assert_true(review.was_made && review.is_better);
		assert_false(fresh->review_is_due);
		assert_string_equal(fresh->engine, cases[i].in_the_end);
		assert_true(review.bandwidth == bandwidth_of(fabric, later));
		assert_true(review.fresh_bandwidth == bandwidth_of(fabric, fresh));
		assert_true(review.fresh_bandwidth >= 0.99 * bandwidth_of(fabric, first));
		plan_put(fresh);
		plan_put(later);
		plan_put(grown);
		plan_put(first);
		fabric_destroy(fabric);
	}
}

static void adopted_tables_are_measured_once_and_never_replaced(void **state)
{
	struct fabric *fabric = routes_shape(TORUS, 0);
	struct plan *poor = routes_plan(fabric, NULL);
	struct plan *best = plan_by((struct route_request){ fabric, .engine = "auto" }, "general");
	struct plan *kept = plan_by((struct route_request){ fabric, .held = poor }, "fattree");
	struct route_request request = { fabric, .previous = kept };
	struct route_review review;

	assert_true(kept->adopted && kept->review_is_due);
	assert_null(router_review(&request, &review, &err));
	assert_true(review.was_made && !review.is_better);
	assert_true(review.bandwidth == bandwidth_of(fabric, poor));
	assert_true(review.fresh_bandwidth == bandwidth_of(fabric, best));
	assert_true(review.fresh_bandwidth > 1.05 * review.bandwidth);
	request.reviewed = true;

	struct plan *later = plan_by(request, "fattree");

	assert_true(later->adopted && !later->review_is_due);
	request.afresh = true;

	struct plan *rebalanced = plan_by(request, "general");

	assert_false(rebalanced->adopted || rebalanced->review_is_due);
	plan_put(rebalanced);
	plan_put(later);
	plan_put(kept);
	plan_put(best);
	plan_put(poor);
	fabric_destroy(fabric);
}

static void adopted_tables_are_measured_again_when_a_cable_returns(void **state)
{
	static const char *const engines[] = { "fattree", "general" };
	struct fabric *whole = routes_shape("tree:8,12,6", 0), *fabric = fabric_copy(whole);

	fabric_disconnect(fabric, routes_port(fabric, "leaf3", "spine2"));
	for (int i = 0; i < 2; i++) {
		const char *engine = engines[i];
		struct plan *old =
			plan_by((struct route_request){ fabric, .engine = engine }, engine);
		struct plan *kept =
			plan_by((struct route_request){ fabric, engine, .held = old }, engine);
		struct plan *mended = plan_by(
			(struct route_request){ whole, engine, kept, .reviewed = true }, engine);

		assert_true(mended->adopted && mended->review_is_due);
		plan_put(mended);
		plan_put(kept);
		plan_put(old);
	}
	fabric_destroy(fabric);
	fabric_destroy(whole);
}

struct background {
	struct route_request request;
	struct route_review review;
	struct plan *plan;
	struct error err;
};

static void *review_in_background(void *argument)
{
	struct background *job = argument;

	job->plan = router_review(&job->request, &job->review, &job->err);
	return NULL;
}

/* Each round cancels a little later, after one more repair. */
static void a_review_runs_beside_repairs_and_may_be_cancelled(void **state)
{
	static const char *const engines[] = { "fattree", "general", "auto" };
	struct fabric *fabric = routes_shape("torus:3,5,5", 0), *damaged = fabric_copy(fabric);

	fabric_disconnect(damaged, routes_port(damaged, "sw0-0", "sw0-1"));
	for (unsigned round = 0; round < 30; round++) {
		const char *engine = engines[round % 3];
		struct plan *grown = grow_from_a_tree(fabric, engine);
		struct route_request repair = { damaged, engine, .previous = grown };
		struct plan *alone = plan_by(repair, grown->engine);
		atomic_bool cancelled = round < 3;
		struct background job = { .request = { fabric, engine, grown,
						       .cancelled = &cancelled } };
		pthread_t thread;

		assert_int_equal(pthread_create(&thread, NULL, review_in_background, &job), 0);
		for (unsigned i = 0; i < round / 3; i++) {
			struct plan *beside = plan_by(repair, grown->engine);

			assert_int_equal(routes_count_changes(beside, alone), 0);
			plan_put(beside);
		}
		cancelled = true;
		pthread_join(thread, NULL);
		assert_true(round >= 3 || !job.review.was_made);
		assert_int_equal(job.plan != NULL, job.review.is_better);
		if (!job.review.was_made)
			assert_contains(job.err.text, "cancelled");
		assert_null(router_plan(&job.request, &err));
		plan_put(job.plan);
		plan_put(alone);
		plan_put(grown);
	}
	fabric_destroy(damaged);
	fabric_destroy(fabric);
}

/* With `offset`, LIDs are not the fabric's, and are explained by GUIDs. */
static void dump_row(FILE *out, const struct fabric *fabric, const struct lft *row, uint32_t offset)
{
	for (const struct endpoint *end = fabric->endpoints;
	     end < fabric->endpoints + fabric->endpoint_count; end++)
		for (uint32_t lid = end->lid; end->lid && lid < end->lid + (1u << end->lmc);
		     lid++) {
			fprintf(out, "0x%04x %03u ", lid + offset, row->port[lid]);
			if (offset)
				fprintf(out,
					"# Channel Adapter portguid 0x%016" PRIx64
					": 'portguid 0x1'",
					end->guid);
			fputs("\r\n", out);
		}
}

static struct external_engine *load_dump(const struct fabric *fabric, const struct plan *plan,
					 uint32_t offset)
{
	FILE *out = fopen("dump", "w");
	struct external_engine *external;

	fputs("\xef\xbb\xbf$ dump_fts\n\n", out);
	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		fprintf(out, "Unicast lids [0-9] of switch Lid 1 guid 0x%016" PRIx64 " ('x'):\n",
			fabric_switch_node(fabric, sw)->guid);
		dump_row(out, fabric, plan->lft[sw], offset);
		fputs("9 lids dumped\nMulticast mlids [0xc000-0xc3ff] of switch\n0xc000 x x\n",
		      out);
	}
	fclose(out);
	if (external_engine_load("file", "dump", &external, &err))
		fail_msg("%s", err.text);
	return external;
}

static struct plan *plan_from_file(struct external_engine *external, const struct fabric *fabric,
				   const struct plan *previous, const char *engine)
{
	return plan_by((struct route_request){ fabric, "file", previous, .external = external },
		       engine);
}

static void assert_round_trip(struct fabric *fabric, uint32_t offset)
{
	struct plan *plan = routes_plan(fabric, NULL);
	struct external_engine *external = load_dump(fabric, plan, offset);
	struct plan *read = plan_from_file(external, fabric, NULL, "file");

	assert_int_equal(routes_count_changes(plan, read), 0);
	assert_true(routes_are_sound(fabric, read));
	external_engine_put(external);
	plan_put(read);
	plan_put(plan);
	fabric_destroy(fabric);
}

static void dumped_tables_come_back_with_a_multicast_tree(void **state)
{
	static const char *const shapes[] = {
		"tree:4,8,4,2",
		"tree3:2,4,4,8,4 --scramble --fail 0.05",
		"torus:1,6,6,3 --scramble",
		"dragonfly:1,4,2",
		"random:1,100,4",
		"dragonfly+:1,4,4,5",
	};

	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++)
		assert_round_trip(routes_shape(shapes[i], i % 3), i % 2 * 256);
	for (uint64_t seed = 0; seed < 200; seed++)
		assert_round_trip(routes_tangle(&(struct rng){ seed }), 0);
}

static void fattree_stands_in_while_the_file_has_a_hole(void **state)
{
	struct fabric *fabric = routes_shape("tree:4,4,4", 0);
	struct plan *own = routes_plan(fabric, NULL);
	struct external_engine *external = load_dump(fabric, own, 64);
	uint32_t port = routes_port(fabric, "leaf1", "spine2"), peer = fabric->ports[port].peer;
	uint32_t host = fabric_port_at(fabric, 5, 1), leaf = fabric->ports[host].peer;
	struct plan *plans[4];

	fabric_disconnect(fabric, host);
	plans[0] = plan_from_file(external, fabric, NULL, "file");
	assert_int_equal(routes_count_changes(own, plans[0]), 0);
	fabric_disconnect(fabric, port);
	plans[1] = plan_from_file(external, fabric, plans[0], "fattree");
	assert_contains(plans[1]->refusal, "which has no link");
	fabric_connect(fabric, host, leaf);
	plans[2] = plan_from_file(external, fabric, plans[1], "fattree");
	assert_int_equal(routes_count_changes(plans[1], plans[2]), 0);
	fabric_connect(fabric, port, peer);
	plans[3] = plan_from_file(external, fabric, plans[2], "file");
	assert_null(plans[3]->refusal);
	for (size_t i = 0; i < 4; i++)
		plan_put(plans[i]);
	external_engine_put(external);
	plan_put(own);
	fabric_destroy(fabric);
}

/* A switch's level in a tree shape, by its name: leaf, mid, and spine or core. */
static int level_of(const struct fabric *fabric, uint32_t sw)
{
	uint8_t initial = fabric_switch_node(fabric, sw)->description[0];

	return initial == 'l' ? 0 : initial == 'm' ? 1 : 2;
}

static bool goes_down_and_up(const struct fabric *fabric, const struct plan *plan, uint32_t sw,
			     uint32_t lid)
{
	for (bool has_descended = false;;) {
		uint32_t port =
			fabric_switch_node(fabric, sw)->first_port + plan_port(plan, sw, lid);
		uint32_t next = fabric_switch_of(fabric, fabric->ports[port].peer);

		if (next == NO_INDEX)
			return false;
		if (has_descended && level_of(fabric, next) > level_of(fabric, sw))
			return true;
		has_descended |= level_of(fabric, next) < level_of(fabric, sw);
		sw = next;
	}
}

/* Leaves out what `ftree` and `updn` leave out. Returns how many entries that is. */
static unsigned drop_down_up_routes(const struct fabric *fabric, struct plan *plan)
{
	struct plan *whole = plan_copy(plan, fabric);
	unsigned count = 0;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		for (uint32_t lid = 0; lid < plan->lid_count; lid++) {
			if (plan_port(whole, sw, lid) != NO_ROUTE &&
			    goes_down_and_up(fabric, whole, sw, lid)) {
				engine_set_port(plan, sw, lid, NO_ROUTE);
				count++;
			}
		}
	}
	plan_put(whole);
	return count;
}

static void assert_completed(const struct fabric *fabric, const struct plan *given,
			     unsigned missing)
{
	struct external_engine *external = load_dump(fabric, given, 0);
	struct plan *plan = plan_from_file(external, fabric, NULL, "file");
	char *reason = xasprintf("from dump, with %u missing entries added", missing);

	assert_string_equal(plan->reason, reason);
	assert_true(routes_are_sound(fabric, plan));
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		for (uint32_t lid = 0; lid < given->lid_count; lid++)
			if (plan_port(given, sw, lid) != NO_ROUTE)
				assert_int_equal(plan_port(plan, sw, lid),
						 plan_port(given, sw, lid));
	free(reason);
	external_engine_put(external);
	plan_put(plan);
}

static void tables_without_routes_between_spines_are_completed(void **state)
{
	for (unsigned seed = 0; seed < 200; seed++) {
		char *shape =
			xasprintf("%s --scramble --fail 0.%u --seed %u",
				  seed % 2 ? "tree:3,6,4,2" : "tree3:2,3,3,4,2", seed % 3, seed);
		struct fabric *fabric = routes_shape(shape, seed % 5 == 4);
		struct plan *given = routes_plan(fabric, NULL);

		assert_completed(fabric, given, drop_down_up_routes(fabric, given));
		plan_put(given);
		fabric_destroy(fabric);
		free(shape);
	}
}

static void a_host_that_the_file_lacks_gets_routes(void **state)
{
	struct fabric *fabric = routes_shape("tree3:2,3,3,4,2", 0);
	struct plan *given = routes_plan(fabric, NULL);
	unsigned missing = drop_down_up_routes(fabric, given);
	uint32_t lid = fabric_lid_of(fabric, fabric_port_at(fabric, 9, 1));

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		missing += plan_port(given, sw, lid) != NO_ROUTE;
		engine_set_port(given, sw, lid, NO_ROUTE);
	}
	assert_completed(fabric, given, missing);
	plan_put(given);
	fabric_destroy(fabric);
}

static void credit_loop_in_a_file_is_named(void **state)
{
	static const char *const ring[] = { "sw0", "sw1", "sw2", "sw0" };
	struct fabric *fabric = routes_shape("torus:1,3", 0);
	struct plan *own = routes_plan(fabric, NULL);

	for (size_t i = 0; i < 3; i++) {
		uint32_t port = routes_port(fabric, ring[i], ring[i + 1]);
		struct lft *row = own->lft[fabric_switch_of(fabric, port)];

		for (uint32_t lid = 0; lid < row->lid_count; lid++)
			if (row->port[lid] > 1 && row->port[lid] != NO_ROUTE)
				row->port[lid] = fabric->ports[port].number;
	}

	struct external_engine *external = load_dump(fabric, own, 0);
	struct plan *plan = plan_from_file(external, fabric, NULL, "fattree");

	assert_contains(plan->refusal, "credit loop of 3 links: sw");
	external_engine_put(external);
	plan_put(plan);
	plan_put(own);
	fabric_destroy(fabric);
}

static void an_fdbs_file_is_read(void **state)
{
	static const char text[] =
		"dump_ucast_routes: Switch 0x0000000000000010\n"
		"LID    : Port : Hops : Optimal\n"
		"0x0001 : 000\n0x0002 : UNREACHABLE\n0x0003 : 017  : 02   : yes\n"
		"dump_ucast_routes: Switch 0x0000000000000020\n0x0001 : 004\n";

	scratch_write("dump", text, strlen(text));

	struct table_file *file = table_file_read("dump", &err);

	assert_non_null(file);
	assert_memory_equal(file->tables[0].port + 1, ((uint8_t[]){ 0, NO_ROUTE, 17 }), 3);
	assert_int_equal(file->tables[guid_map_get(&file->by_switch, 0x20)].port[1], 4);
	table_file_destroy(file);
}

static void malformed_files_are_refused_with_their_line(void **state)
{
	static const char *const cases[][2] = {
		{ "", "dump: no unicast tables" },
		{ "0x0001 001\n", "dump:1: an entry comes before" },
		{ "\nUnicast lids [0-9] of switch Lid 1\n", "dump:2: expected the switch's GUID" },
		{ "Unicast lids of guid 0x1\r0x0001 001\r", "dump:1: lines end in CR alone" },
		{ "m1: " HEADER "m1: 0x0001 001\n", "dump: the lines start with a host's name" },
		{ HEADER "  Lid  Out   Destination\n0x0001 001\n",
		  "dump:1: this table does not end" },
		{ HEADER "0 lids dumped\n" HEADER "0x0001 001\n",
		  "dump:3: this table does not end" },
		{ HEADER "0x0001 001\n" HEADER "0 lids dumped\n",
		  "dump:1: this table does not end" },
		{ HEADER "0x0001\n", "dump:2: expected a LID and a port" },
		{ HEADER "0x0001 1x\n", "dump:2: expected a LID and a port" },
		{ HEADER "17 001\n", "dump:2: expected a LID and a port" },
		{ HEADER "0xc000 001\n", "dump:2: 0xc000 is not a unicast LID" },
		{ HEADER "0x0001 256\n", "dump:2: no switch has a port 256" },
		{ HEADER "0x0001 001 # portguid zz\n", "dump:2: expected a GUID" },
		{ HEADER "0x0001 001\n0x0001 002\n", "dump:3: this switch sends" },
		{ HEADER "0x1 1 portguid 0x5\n0x1 1 portguid 0x6\n", "dump:3: LID 0x0001 belongs" },
	};
	struct external_engine *external;

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		scratch_write("dump", cases[i][0], strlen(cases[i][0]));
		assert_true(external_engine_load("file", "dump", &external, &err) < 0);
		assert_contains(err.text, cases[i][1]);
	}
	assert_true(external_engine_load("file", ".", &external, &err) < 0);
	assert_contains(err.text, "not a regular file");
	assert_true(external_engine_load("file", "", &external, &err) < 0);
	assert_contains(err.text, "routing_file is not set");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(auto_chooses_by_quality),
		cmocka_unit_test(auto_stays_through_restarts_unless_outgrown_or_asked),
		cmocka_unit_test(auto_repairs_as_its_engine_does),
		cmocka_unit_test(growth_is_solved_afresh_only_by_a_review),
		cmocka_unit_test(adopted_tables_are_measured_once_and_never_replaced),
		cmocka_unit_test(adopted_tables_are_measured_again_when_a_cable_returns),
		cmocka_unit_test(a_review_runs_beside_repairs_and_may_be_cancelled),
		scratch_test(dumped_tables_come_back_with_a_multicast_tree),
		scratch_test(fattree_stands_in_while_the_file_has_a_hole),
		scratch_test(tables_without_routes_between_spines_are_completed),
		scratch_test(a_host_that_the_file_lacks_gets_routes),
		scratch_test(credit_loop_in_a_file_is_named),
		scratch_test(an_fdbs_file_is_read),
		scratch_test(malformed_files_are_refused_with_their_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
