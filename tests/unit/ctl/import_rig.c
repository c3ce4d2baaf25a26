#include "tests/unit/ctl/import_rig.h"

#include <stdlib.h>
#include <unistd.h>

#include "ctl/cli.h"
#include "routing/router.h"
#include "tests/unit/config/config_rig.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

enum { TEXT_SIZE = 16384, MAX_WORDS = 16 };

char import_yaml[TEXT_SIZE], import_notes[TEXT_SIZE];

static void keep(FILE *file, const char *path, char *text)
{
	assert_int_equal(fclose(file), 0);

	char *whole = scratch_read(path, NULL);

	assert_true(snprintf(text, TEXT_SIZE, "%s", whole) < TEXT_SIZE);
	free(whole);
}

int import_run(const char *arguments)
{
	char *line = xasprintf("weftctl import-opensm %s", arguments), *rest = line;
	char *words[MAX_WORDS];
	int count = 0;

	while ((words[count] = strsep(&rest, " ")))
		count++;
	unlink("w.yaml");

	FILE *out = fopen("w.yaml", "w"), *errors = fopen("notes", "w");
	int status = cli_run(count, words, out, errors);

	keep(out, "w.yaml", import_yaml);
	keep(errors, "notes", import_notes);
	free(line);
	return status;
}

struct config *import_load(const char *conf)
{
	struct config_source source = { .path = "w.yaml", .engines = router_engine_names() };
	struct error err = { "" };

	conf_write("o.conf", conf);

	struct config *config = import_run("o.conf") ? NULL : config_load(&source, &err);

	if (!config) {
		fail_msg("%s%s%s", import_notes, import_yaml, err.text);
		abort();
	}
	return config;
}

void import_assert_refused(const char *conf, const char *message)
{
	conf_write("o.conf", conf);
	assert_int_equal(import_run("o.conf"), CLI_FAILED);
	assert_contains(import_notes, message);
	assert_string_equal(import_yaml, "");
}
