#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/config.h"
#include "config/options.h"
#include "config/text_file.h"
#include "mad/encoding.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/rng.h"

static const char *const engines[] = { "auto", "fattree", "minhop", NULL };
static const struct config_source file = { .path = "w.yaml", .engines = engines };
static struct error err;
static char source_dir[PATH_MAX];

static struct config *load_with(const char *text, const char *key, const char *value)
{
	struct config_override override = { .key = key, .value = value, .flag = "--flag" };
	struct config_source source = file;

	source.overrides = &override;
	source.override_count = key != NULL;
	scratch_write(file.path, text, strlen(text));
	return config_load(&source, &err);
}

static struct config *load(const char *text)
{
	struct config *config = load_with(text, NULL, NULL);

	if (!config) {
		fail_msg("%s was refused: %s", text, err.text);
		abort();
	}
	return config;
}

/* Prints the configuration, and then destroys it. */
static char *print(struct config *config)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_non_null(config);
	config_print(config, out);
	fclose(out);
	config_destroy(config);
	return text;
}

static void assert_means(struct config *config, const char *text)
{
	char *actual = print(config), *expected = print(load(text));

	assert_string_equal(actual, expected);
	free(actual);
	free(expected);
}

static void assert_refused(const char *text, const char *message)
{
	if (load_with(text, NULL, NULL))
		fail_msg("%s was accepted", text);
	assert_contains(err.text, message);
}

static void defaults_need_no_file(void **state)
{
	char *text = print(config_load(&(struct config_source){ .engines = engines }, &err));

	assert_string_equal(
		text, "port: \"\"\nguid: 0\nstate_dir: /var/lib/weft\n"
		      "socket: /run/weft/weftd.sock\nsubnet_prefix: 0xfe80000000000000\n"
		      "priority: 0\nlmc: 0\nrouting: auto\nrouting_file: \"\"\n"
		      "log_level: info\nstandby_only: false\nmaster_timeout_s: 15\n"
		      "sweep_interval_s: 5\ncounters_interval_s: 60\nisolate_bad_links: true\n"
		      "smp_timeout_ms: 200\nsmp_retries: 3\n"
		      "max_smps: 32\nlink_speeds: keep\nlink_widths: keep\n"
		      "subnet_timeout: 18\nswitch_lifetime: 18\n"
		      "head_of_queue_lifetime: 18\nleaf_head_of_queue_lifetime: 16\n"
		      "ipoib_mtu: 2048\nipoib_rate: 10\nshare_solicited_node_mlid: true\n"
		      "max_rate_code: 63\npartitions_file: \"\"\nnode_name_map: \"\"\n"
		      "expected_topology: \"\"\nmetrics_listen: \"\"\nscheduler_user: slurm\n# "
		      "m_key is not shown\n"
		      "m_key_protection: 1\nm_key_lease_s: 0\n# sm_key is not shown\n"
		      "# sa_key is not shown\n");
	assert_means(load(""), text);
	assert_means(load("# nothing\n\n"), text);
	assert_means(load("---\n# nothing\n"), text);
	free(text);
}

static void values_reach_their_members(void **state)
{
	struct config *config = load("port: mlx5_0:1\nguid: F452140300001234\nsocket: 'a b'\n"
				     "subnet_prefix: 0xfec0000000000001\nswitch_lifetime: 0x13\n"
				     "routing: minhop\nlog_level: debug\nipoib_rate: 2.5\n");

	assert_string_equal(config->port, "mlx5_0:1");
	assert_int_equal(config->guid, 0xf452140300001234);
	assert_string_equal(config->socket, "a b");
	assert_int_equal(config->subnet_prefix, 0xfec0000000000001);
	assert_int_equal(config->switch_lifetime, 19);
	assert_string_equal(config->routing, "minhop");
	assert_int_equal(config->log_level, LEVEL_DEBUG);
	assert_int_equal(config->ipoib_rate, 2000);
	config_destroy(config);
}

static void ways_of_saving_agree(void **state)
{
	static const char *const variants[] = {
		"lmc: 2\r\nrouting: minhop\r\n",
		"\xef\xbb\xbflmc: 2\nrouting: minhop\n",
		"\xef\xbb\xbf\t# note\r\nlmc: 2\r\nrouting: minhop",
		"LMC: 2\nRouting: MinHop\n",
		"lmc:\t2\t# note\nrouting:\tminhop\t\n",
		"\n\t\nlmc: 2\n\t\n\t# note\nrouting: minhop\n\t",
		"---\n  lmc : '2'\n  \"routing\": minhop\n...\n",
		"{\"lmc\": 2, \"routing\": \"minhop\"}",
	};
	static const char utf16[] = "\xff\xfel\0m\0c\0:\0 \0002\0\r\0\n\0";

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++)
		assert_means(load(variants[i]), "lmc: 2\nrouting: minhop\n");
	scratch_write(file.path, utf16, sizeof(utf16) - 1);
	assert_means(config_load(&file, &err), "lmc: 2\n");
}

static void tabs_indent_where_their_width_does_not_matter(void **state)
{
	static const char spaces[] =
		"qos:\n  default:\n    max_vls: 2\n"
		"partitions:\n  - name: a\n    pkey: 1\n    members:\n      - all\n";
	static const char *const variants[] = {
		"qos:\n\tdefault:\n\t\tmax_vls: 2\npartitions:\n\t- name: a\n\t\tpkey: "
		"1\n\t\tmembers:\n\t\t\t- all\n",
		"qos:\n\tdefault:\n\t\tmax_vls: 2\npartitions:\n\t- name: a\n\t  pkey: 1\n\t  "
		"members:\n\t\t- all\n",
		"qos:\n  default:\n\tmax_vls: 2\npartitions:\n  - name: a\n\tpkey: "
		"1\n\tmembers:\n\t  - all\n",
		"\xef\xbb\xbfqos:\r\n\tdefault:\r\n\t\tmax_vls: 2\r\npartitions:\r\n-\tname: "
		"a\r\n\tpkey: 1\r\n\tmembers:\r\n\t-\tall",
	};

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++)
		assert_means(load(variants[i]), spaces);
	/* The `sl` would be the partition's at one tab width, and the group's at another. */
	assert_null(load_with(
		"partitions:\n- name: a\n  pkey: 1\n  groups:\n  - mgid: ff12::1\n\tsl: 1\n", NULL,
		NULL));
	assert_contains(err.text, "w.yaml:6:1: tabs and spaces are mixed");
	assert_null(
		load_with("partitions:\n\t- name: a\n\t\tpkey: 1\nlmc 2\nqos: x\n", NULL, NULL));
	assert_contains(err.text, "w.yaml:4:");
}

static void opensm_engines_become_ours(void **state)
{
	assert_means(load("routing: ftree"), "routing: fattree");
	assert_means(load("routing: AR_FTREE"), "routing: fattree");
	assert_means(load_with("routing: ftree", "routing", "updn"), "routing: auto");
	assert_means(load("routing: no_fallback, ftree,updn"), "routing: fattree");
	assert_null(load_with("routing: ftree,updown", NULL, NULL));
	assert_null(load_with("routing: no_fallback", NULL, NULL));
}

static void mistakes_are_placed_and_explained(void **state)
{
	static const char *const cases[][2] = {
		{ "lmc: 1\npriorty: 3",
		  "w.yaml:2:1: unknown key \"priorty\"; the nearest is \"priority\"" },
		{ "sweep: 3", "nearest is \"sweep_interval_s\"" },
		{ "routing_engine: x", "nearest is \"routing\"" },
		{ "lmc: 1\n\nLMC: 1", "w.yaml:3:1: duplicate key \"lmc\"; line 1 sets it too" },
		{ "lmc: 8",
		  "w.yaml:1:6: lmc cannot be \"8\"; expected a whole number from 0 to 7" },
		{ "max_smps: 0", "from 1 to 64" },
		{ "priority: 010", "no leading zero" },
		{ "priority:\nlmc: 1", "w.yaml:1:10: priority has no value" },
		{ "state_dir: ~", "state_dir has no value" },
		{ "state_dir: ~/weft", "home directory" },
		{ "log_level: warn",
		  "one of error, warning, info, debug; the nearest is \"warning\"" },
		{ "routing: fatree", "one of auto, fattree, minhop, or OpenSM's name for an "
				     "engine; the nearest is \"fattree\"" },
		{ "routing: mine.so", "expected a plug-in's whole path" },
		{ "ipoib_mtu: 2044", "one of 256, 512, 1024, 2048, 4096" },
		{ "guid: 1234", "hexadecimal" },
		{ "guid: 0x10002c90300001234", "hexadecimal" },
		{ "subnet_prefix: 0xfe80", "16 hexadecimal digits" },
		{ "subnet_prefix: 0xff12000000000000", "unicast" },
		{ "port: 1", "DEVICE:NUMBER" },
		{ "port: mlx5_0/1", "DEVICE:NUMBER" },
		{ "port: mlx5_0:255", "DEVICE:NUMBER" },
		{ "\"\\e[2J\\n\": 1", "unknown key \"\\x1b[...\"" },
		{ "socket: \"a\\eb\"", "cannot be \"a\\x1bb\"" },
		{ "lmc: \"1\\0x\"", "w.yaml:1:6: text cannot hold a NUL" },
		{ "$ cat weft.yaml\nlmc: 1\n", "w.yaml:1:1: found \"$ cat weft.yaml" },
		{ "[root@sm ~]# cat weft.yaml\nlmc: 1\n", "shell prompt" },
		{ "root@sm:~# cat weft.yaml\nlmc: 1\n", "shell prompt" },
		{ "lmc:1\n", "a space after the colon" },
		{ "lmc: 1\npriority 3\n\nmax_smps: 1\n", "w.yaml:2:1: " },
		{ "lmc: 1\n\tpriority: 3\n", "be indented only within a section" },

		{ "lmc: 1\n  priority: 3\n", "indented" },
		{ "socket: /a\n  lmc 3\n", "w.yaml:1:9: this runs on" },
		{ "lmc: 1\n---\nlmc: 2\n", "w.yaml:2:1: a second document" },
		{ "lmc: &a 1\npriority: *a\n", "w.yaml:1:6: anchors" },
		{ "priority: *a\n", "w.yaml:1:11: aliases" },
		{ "lmc: [1]\n", "w.yaml:1:6: lmc has the wrong form; expected a single value" },
		{ "lmc: 1\n# caf\xe9 au lait\n", "w.yaml:2:7: invalid" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(cases[i][0], cases[i][1]);
}

static void numbers_are_strict(void **state)
{
	static const char *const texts[] = {
		"12abc", "1.9", "-1",  "+1",  "1e1",  "0x",	    "0x-1",
		" 1",	 "1 ",	"1_0", "0o7", "true", "4294967297", "18446744073709551617",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_null(load_with("", "priority", texts[i]));
		assert_contains(err.text, "--flag: priority cannot be");
	}
}

static void flags_win_but_hide_no_mistake(void **state)
{
	assert_means(load_with("lmc: 1\npriority: 3", "priority", "9"), "lmc: 1\npriority: 9");
	assert_null(load_with("priority: 16", "priority", "9"));
	assert_contains(err.text, "w.yaml:1:11: ");
	assert_null(load_with("", "socket", "/run/\xff"));
	assert_contains(err.text, "UTF-8");
}

static void assert_path_refused(const char *path, const char *message)
{
	struct config_source source = { .path = path,
					.path_is_optional = true,
					.engines = engines };

	assert_null(config_load(&source, &err));
	assert_contains(err.text, message);
}

static void only_the_default_file_may_be_missing(void **state)
{
	struct config_source source = file;

	assert_null(config_load(&source, &err));
	assert_contains(err.text, "w.yaml: No such file");
	source.path_is_optional = true;
	assert_means(config_load(&source, &err), "");

	assert_int_equal(mkfifo("fifo", 0600) || symlink("nowhere", "link"), 0);
	assert_path_refused("fifo", "not a regular file");
	assert_path_refused("link", "a link to a file that is missing");
	assert_path_refused(".", "is a directory");
}

static void only_a_rehearsal_does_without_an_unreadable_file(void **state)
{
	enum { NOBODY = 65534 };
	struct config_source source = file;
	uid_t user = geteuid();

	scratch_write(file.path, "lmc: 1", strlen("lmc: 1"));
	assert_int_equal(chmod("w.yaml", 0) || seteuid(user ?: NOBODY), 0);
	source.is_emulated_host = true;

	struct config *named = config_load(&source, &err);

	source.path_is_optional = true;

	struct config *rehearsed = config_load(&source, &err);

	source.is_emulated_host = false;

	struct config *real = config_load(&source, &err);

	assert_int_equal(seteuid(user), 0);
	assert_true(!named && !real);
	assert_contains(err.text, "w.yaml: Permission denied");
	assert_means(rehearsed, "");
}

static void size_and_nesting_are_bounded(void **state)
{
	enum { LONG = 128 * 1024 };
	char *text = xcalloc(LONG + 1, 1);

	memset(text, '#', LONG);
	assert_means(load(text), "");
	memset(stpcpy(text, "lmc: "), '[', LONG - 5);
	assert_refused(text, "more than 8 levels of nesting");
	memset(stpcpy(text, "socket: "), 'a', LONG - 8);
	assert_refused(text, "aaa...\"; expected a path of 1 to 107 bytes");
	assert_int_equal(truncate(file.path, TEXT_FILE_MAX_BYTES + 1), 0);
	assert_path_refused(file.path, "larger than the limit of 16 MiB");
	free(text);
}

static void awkward_paths_print_and_load_again(void **state)
{
	static const char *const paths[] = { "null",	    "a: b #c",	      " a ", "'\"\\", "*a",
					     "caf\xc3\xa9", "a\xe2\x80\xa8z", "---", "[" };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		char *text = print(load_with("", "state_dir", paths[i]));
		struct config *config = load(text);

		assert_string_equal(config->state_dir, paths[i]);
		config_destroy(config);
		free(text);
	}
}

static void reload_names_what_needs_a_restart(void **state)
{
	static const char *const fixed[] = { "port: a", "guid: 0x1", "state_dir: a", "socket: a",
					     "subnet_prefix: 0xfec0000000000000" };
	struct config *running = load(""), *next = load("priority: 1\nlmc: 1\nrouting: minhop");

	assert_int_equal(config_check_reload(running, next, &err), 0);
	config_destroy(next);
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++) {
		next = load(fixed[i]);
		assert_int_equal(config_check_reload(running, next, &err), -EINVAL);
		assert_memory_equal(err.text + strlen("changing "), fixed[i],
				    strcspn(fixed[i], ":"));
		config_destroy(next);
	}
	config_destroy(running);
}

static void rates_agree_with_the_wire(void **state)
{
	/* The nominal rates in the order of their codes, which start at 2. */
	static const char *const nominal[] = { "2.5", "10",  "30",  "5",   "20",   "40",
					       "60",  "80",  "120", "14",  "56",   "112",
					       "168", "25",  "100", "200", "300",  "28",
					       "50",  "400", "600", "800", "1200", "1600" };
	size_t count = 0;

	for (; option_find("ipoib_rate")->choices[count].word; count++) {
		assert_true(count < ARRAY_SIZE(nominal));

		char *text = xasprintf("ipoib_rate: %s", nominal[count]);
		struct config *config = load(text);

		assert_int_equal(config->ipoib_rate, rate_from_code(count + 2));
		config_destroy(config);
		free(text);
	}
	assert_int_equal(rate_from_code(count + 2), 0);
}

static char *read_source(const char *name)
{
	char *path = xasprintf("%s/%s", source_dir, name);
	char *text = scratch_read(path, NULL);

	free(path);
	return text;
}

static void example_and_manual_show_every_default(void **state)
{
	char *example = read_source("contrib/weft.yaml");
	char *manual = read_source("man/weft.yaml.5");

	assert_means(load(example), "");
	OPTIONS_FOREACH (option) {
		const char *initial = option->initial ? option->initial : engines[0];
		char *line = xasprintf("\n#%s: %s\n", option->key, *initial ? initial : "\"\"");
		char *item =
			xasprintf("Ic %s Pq default %s\n", option->key, *initial ? initial : "Qq");

		assert_contains(example, line);
		assert_contains(manual, item);
		free(line);
		free(item);
	}
	for (char *at = example; (at = strstr(at, "\n#")); at++)
		if (islower((unsigned char)at[2]))
			at[1] = '\n';
	assert_means(load(example), "");
	free(example);
	free(manual);
}

static void damaged_files_load_or_are_refused_in_plain_text(void **state)
{
	static const char marks[] = ":#-[]{}&*!|>'\"%@\\ \t\r\n\x1b\xff";
	char *clean = print(load("port: mlx5_0:1\nguid: 0x1"));
	size_t size = strlen(clean);

	for (uint64_t seed = 0; seed < 500; seed++) {
		struct rng rng = { seed };
		char *text = xstrdup(clean);

		for (unsigned edits = 1 + rng_below(&rng, 3); edits; edits--)
			text[rng_below(&rng, size)] = marks[rng_below(&rng, sizeof(marks))];
		scratch_write(file.path, text, size);
		free(text);

		struct config *config = config_load(&file, &err);

		if (config) {
			text = print(config);
			assert_means(load(text), text);
			free(text);
			continue;
		}
		if (!strstr(err.text, "No such file"))
			assert_contains(err.text, "w.yaml:");
		for (const char *c = err.text; *c; c++)
			assert_true(isprint((unsigned char)*c));
	}
	free(clean);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(defaults_need_no_file),
		scratch_test(values_reach_their_members),
		scratch_test(ways_of_saving_agree),
		scratch_test(tabs_indent_where_their_width_does_not_matter),
		scratch_test(opensm_engines_become_ours),
		scratch_test(mistakes_are_placed_and_explained),
		scratch_test(numbers_are_strict),
		scratch_test(flags_win_but_hide_no_mistake),
		scratch_test(only_the_default_file_may_be_missing),
		scratch_test(only_a_rehearsal_does_without_an_unreadable_file),
		scratch_test(size_and_nesting_are_bounded),
		scratch_test(awkward_paths_print_and_load_again),
		scratch_test(reload_names_what_needs_a_restart),
		scratch_test(rates_agree_with_the_wire),
		scratch_test(example_and_manual_show_every_default),
		scratch_test(damaged_files_load_or_are_refused_in_plain_text),
	};

	/* `make check` names the source tree. Without it, run this from the top of that tree. */
	if (!realpath(getenv("srcdir") ?: ".", source_dir))
		return 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
