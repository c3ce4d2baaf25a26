/* libFuzzer's entry points. One program holds every fuzzer, and the program's name selects one. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "util/alloc.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzzer *chosen;
static const char *corpus;

static void save_seed(const uint8_t *data, size_t size)
{
	static unsigned count;
	char *path = xasprintf("%s/generated-%u", corpus, count++);
	FILE *file = fopen(path, "w");

	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		fuzz_fail("cannot write %s: %s", path, strerror(errno));
	free(path);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const struct fuzzer *all[] = { &mad_fuzzer, &control_fuzzer, &config_fuzzer,
				       &files_fuzzer };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (!strcmp(all[i]->name, program_invocation_short_name))
			chosen = all[i];
	if (!chosen) {
		fprintf(stderr, "there is no fuzzer named %s\n", program_invocation_short_name);
		exit(2);
	}
	fuzz_watch_log();
	corpus = getenv("WEFT_FUZZ_CORPUS");
	if (corpus && chosen->generate)
		chosen->generate(save_seed);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	chosen->run(data, size);
	return 0;
}
