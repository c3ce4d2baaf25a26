/*
 * Fuzzes weft.yaml, partitions.conf and the node-name-map. The input holds them in that order,
 * separated by a line "%%". Either they are refused with a message, or the output of config_print()
 * must load as the same configuration.
 */
#include <stdlib.h>
#include <string.h>

#include "config/config.h"
#include "routing/router.h"
#include "tests/fuzz/fuzz.h"
#include "util/alloc.h"

#define SEPARATOR "%%\n"

static struct config *load(struct input yaml, struct config_source source, struct error *err)
{
	struct scratch file = scratch_create(yaml);

	source.path = file.path;
	source.engines = router_engine_names();

	struct config *config = config_load(&source, err);

	scratch_destroy(&file);
	return config;
}

static char *print(const struct config *config)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	config_print(config, out);
	fclose(out);
	return text;
}

static void check_round_trip(const struct config *config)
{
	char *text = print(config);
	struct input yaml = { (const uint8_t *)text, strlen(text) };
	struct error err;
	struct config *again = load(yaml, (struct config_source){ 0 }, &err);

	if (!again || config_check_reload(config, again, &err))
		fuzz_fail("what was printed is refused: %s\n%s", err.text, text);

	char *text_again = print(again);

	if (strcmp(text, text_again) != 0)
		fuzz_fail("this was printed:\n%s\nand loads as:\n%s", text, text_again);
	free(text_again);
	free(text);
	config_destroy(again);
}

static void run(const uint8_t *data, size_t size)
{
	struct input rest = { data, size };
	struct input yaml = input_until(&rest, SEPARATOR), conf = input_until(&rest, SEPARATOR);
	struct scratch partitions = scratch_create(conf), names = scratch_create(rest);
	/* Override the paths, so that an input cannot make the fuzzer read other files. */
	const struct config_override overrides[] = {
		{ "partitions_file", conf.size ? partitions.path : "", "--partitions" },
		{ "node_name_map", rest.size ? names.path : "", "--node-name-map" },
	};
	struct config_source source = { .overrides = overrides,
					.override_count = ARRAY_SIZE(overrides) };
	struct error err = { 0 };
	struct config *config = load(yaml, source, &err);

	if (config)
		check_round_trip(config);
	else
		fuzz_check_message(err.text);
	config_destroy(config);
	scratch_destroy(&names);
	scratch_destroy(&partitions);
}

const struct fuzzer config_fuzzer = { "config", run, NULL };
