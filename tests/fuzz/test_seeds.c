/* Runs every fuzzer on its seeds, which include its past findings. A fuzzer fails by aborting. */
#include "tests/unit/unit.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "util/alloc.h"

enum { MAX_SEED_BYTES = 1 << 16 };

static void replay_file(const struct fuzzer *fuzzer, const char *path)
{
	static uint8_t bytes[MAX_SEED_BYTES];
	FILE *file = fopen(path, "r");

	assert_non_null(file);

	size_t size = fread(bytes, 1, sizeof(bytes), file);
	uint8_t *exact = xmemdup(bytes, size, 1);

	assert_true(feof(file));
	fclose(file);
	fprintf(stderr, "%s\n", path);
	fuzzer->run(exact, size);
	free(exact);
}

static void replay(void **state)
{
	const struct fuzzer *fuzzer = *state;
	char *pattern =
		xasprintf("%s/tests/fuzz/seeds/%s/*", getenv("srcdir") ?: ".", fuzzer->name);
	glob_t found;

	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		replay_file(fuzzer, found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
	if (fuzzer->generate)
		fuzzer->generate(fuzzer->run);
}

#define SEEDS_OF(fuzzer)                                            \
	{                                                           \
#fuzzer, replay, .initial_state = (void *)&(fuzzer) \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SEEDS_OF(mad_fuzzer),
		SEEDS_OF(control_fuzzer),
		SEEDS_OF(config_fuzzer),
		SEEDS_OF(files_fuzzer),
	};

	fuzz_watch_log();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
