/*
 * The YAML and the notes are collected in memory first, so that a refused import prints only its
 * error.
 */
#include "ctl/import/import.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "ctl/import/import_cache.h"
#include "ctl/import/import_files.h"
#include "ctl/import/import_qos.h"
#include "ctl/import/import_rest.h"
#include "ctl/import/import_settings.h"
#include "routing/router.h"

static void translate(struct draft *draft, const char *state_dir)
{
	fputs("# Imported from OpenSM. What is not here has its default; see weft.yaml(5).\n",
	      draft->yaml);
	if (state_dir) {
		char *path = path_absolute(state_dir);

		draft_put(draft, "--state-dir", "state_dir", "%s", path);
		free(path);
	}
	/* The oldest releases of OpenSM have no_qos, with the opposite sense, in place of qos. */
	draft->has_qos = draft_bool(draft, "qos", !draft_bool(draft, "no_qos", true));
	import_settings(draft);
	import_files(draft);
	import_qos(draft);
	import_rest(draft);
}

/*
 * Standard output is usually a file that the shell has created readable by all, so its mode is
 * tightened when the YAML holds keys.
 */
static void guard_keys(struct draft *draft, FILE *out)
{
	struct stat status;
	int fd = fileno(out);
	bool is_closed = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
			 fchmod(fd, status.st_mode & (S_IRWXU | S_IRGRP)) == 0;

	draft_note_at(draft, draft->conf.path, 0, "the result holds keys, so %s",
		      is_closed ? "only its owner and group may now read it"
				: "keep it from other users");
}

static void fill(struct draft *draft, const struct invocation *invocation)
{
	const char *cache = invocation_value(invocation, "cache");
	const char *state_dir = invocation_value(invocation, "state-dir");
	struct error err;

	draft->has_no_partitions = invocation_has(invocation, "no-partitions");
	draft->config =
		config_load(&(struct config_source){ .engines = router_engine_names() }, &err);

	int rc =
		draft->config ? opensm_conf_read(invocation->args[0], &draft->conf, &err) : -EINVAL;

	if (rc < 0)
		draft_fail(draft, rc, "%s", err.text);
	else
		translate(draft, state_dir);
	if (cache && !draft->rc)
		import_cache(draft, cache, state_dir);
	if (draft->has_keys && !draft->rc)
		guard_keys(draft, invocation->out);
}

static int run_import(const struct invocation *invocation)
{
	char *yaml;
	size_t size;
	struct draft draft = { .yaml = open_memstream(&yaml, &size) };

	if (!draft.yaml)
		abort();
	fill(&draft, invocation);
	if (fclose(draft.yaml))
		abort();
	if (!draft.rc) {
		draft_print_notes(&draft, invocation->errors);
		fputs(yaml, invocation->out);
	}
	free(yaml);
	draft_release(&draft);
	return draft.rc ? invocation_fail(invocation, error_from_errno(draft.rc, &draft.failure))
			: CLI_DONE;
}

static int check_import(const struct invocation *invocation, struct error *err)
{
	for (size_t i = 0; i < invocation->option_count; i++)
		if (invocation->options[i].value && !*invocation->options[i].value)
			return error_set(err, -EINVAL, "--%s needs a value",
					 invocation->options[i].name);
	if (invocation_has(invocation, "cache") && !invocation_has(invocation, "state-dir"))
		return error_set(err, -EINVAL, "--cache needs --state-dir, such as /var/lib/weft");
	if (invocation->json)
		return error_set(err, -EINVAL,
				 "import-opensm prints YAML, and does not take --json");
	return 0;
}

const struct command import_command = {
	.name = "import-opensm",
	.args = "OPENSM.CONF",
	.summary = "print a weft.yaml that behaves as OpenSM's file does",
	.details = "  --cache DIR          add guid2lid and guid2mkey from DIR to weft's state\n"
		   "  --state-dir DIR      where that state is; the result names it too\n"
		   "  --no-partitions      OpenSM runs without the partitions file that it names\n"
		   "What is not carried over is listed on standard error.\n",
	.options = (const char *const[]){ "cache=", "state-dir=", "no-partitions", NULL },
	.min_args = 1,
	.max_args = 1,
	.check = check_import,
	.run = run_import,
};
