/*
 * Fuzzes shapes, topology files and routing tables. The input's first line is "shape", "tables" or
 * "topology", and the text follows. A fabric that is accepted must survive being written to a file
 * and read back. Tables are passed to the router and its verifier.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/topology/shape.h"
#include "fabric/topology/topology.h"
#include "routing/external/loader.h"
#include "routing/lids/lid_assignment.h"
#include "routing/router.h"
#include "tests/fuzz/fuzz.h"
#include "util/alloc.h"

enum { LARGEST_SHAPE = 200 };

static struct fabric *read_topology(struct input text, struct error *err)
{
	FILE *stream = fmemopen((void *)text.data, text.size, "r");
	struct fabric *fabric = topology_read_stream(stream, "input", err);

	fclose(stream);
	return fabric;
}

static uint32_t count_cabled_ports(const struct fabric *fabric)
{
	uint32_t count = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		count += fabric->ports[port].peer != NO_INDEX;
	return count;
}

static void check_round_trip(const struct fabric *fabric)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	struct error err;

	topology_write(fabric, out);
	fclose(out);

	struct fabric *again = read_topology((struct input){ (uint8_t *)text, size }, &err);

	if (!again)
		fuzz_fail("what was written is refused: %s\n%s", err.text, text);
	if (again->node_count != fabric->node_count ||
	    count_cabled_ports(again) != count_cabled_ports(fabric))
		fuzz_fail("this reads back as another fabric:\n%s", text);
	fabric_destroy(again);
	free(text);
}

static void check_fabric(struct fabric *fabric, const struct error *err)
{
	if (!fabric) {
		fuzz_check_message(err->text);
		return;
	}
	if (count_cabled_ports(fabric)) /* A file without cables is refused as truncated. */
		check_round_trip(fabric);
	fabric_destroy(fabric);
}

/* Whether the shape, judged by the product of its numbers, is large but may still be accepted. */
static bool is_slow_to_build(const char *shape)
{
	double size = 1;

	for (char *at = strchr(shape, ':'); at && (*at == ':' || *at == ',');) {
		double number = (double)strtoull(at + 1, &at, 10);

		size *= MAX(number, 1);
	}
	return size > LARGEST_SHAPE && size < UINT32_MAX;
}

static void try_shape(struct input text)
{
	char *description = xasprintf("%.*s", (int)text.size, (const char *)text.data);
	struct error err = { 0 };

	if (!is_slow_to_build(description))
		check_fabric(shape_build(description, &err), &err);
	free(description);
}

/* The fabric that the fuzzed tables apply to. It is built once. */
static const struct fabric *routed_fabric(void)
{
	static struct fabric *fabric;
	struct guid2lid guid2lid = { 0 };
	struct error err;

	if (!fabric) {
		fabric = shape_build("torus:1,3", &err);
		lids_assign(fabric, &guid2lid, 1);
		guid2lid_release(&guid2lid);
	}
	return fabric;
}

static void try_tables(struct input text)
{
	struct scratch file = scratch_create(text);
	struct route_request request = { routed_fabric(), FILE_ENGINE, .external = NULL };
	struct error err = { 0 };

	if (external_engine_load(FILE_ENGINE, file.path, &request.external, &err)) {
		fuzz_check_message(err.text);
	} else {
		struct plan *plan = router_plan(&request, &err);

		if (!plan)
			fuzz_fail("no engine stands in: %s", err.text);
		if (plan->refusal)
			fuzz_check_message(plan->refusal);
		plan_put(plan);
		external_engine_put(request.external);
	}
	scratch_destroy(&file);
}

static bool is_word(struct input line, const char *word)
{
	return line.size == strlen(word) && !memcmp(line.data, word, line.size);
}

static void run(const uint8_t *data, size_t size)
{
	struct input text = { data, size }, kind = input_until(&text, "\n");
	struct error err = { 0 };

	if (is_word(kind, "shape"))
		try_shape(text);
	else if (is_word(kind, "tables"))
		try_tables(text);
	else
		check_fabric(read_topology(text, &err), &err);
}

/* Generates one seed: tables that the verifier accepts. */
static void generate(fuzz_input_fn *take)
{
	const struct fabric *fabric = routed_fabric();
	struct error err;
	struct plan *plan =
		router_plan(&(struct route_request){ fabric, .engine = "fattree" }, &err);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fputs("tables\n", out);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		fprintf(out, "Unicast lids of switch guid 0x%016" PRIx64 ":\n",
			fabric_switch_node(fabric, sw)->guid);
		for (uint32_t lid = 1; lid < plan->lid_count; lid++)
			fprintf(out, "0x%04x %03u\n", lid, plan_port(plan, sw, lid));
	}
	fclose(out);
	take((const uint8_t *)text, size);
	free(text);
	plan_put(plan);
}

const struct fuzzer files_fuzzer = { "files", run, generate };
