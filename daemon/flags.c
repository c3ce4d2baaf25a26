#include "daemon/flags.h"

#include <assert.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "routing/router.h"
#include "util/alloc.h"

#define DEFAULT_CONFIG SYSCONFDIR "/weft/weft.yaml"

enum { OPT_STATE_DIR = 256, OPT_SOCKET, OPT_PORT, OPT_INSTANCE, OPT_CHECK, OPT_VERSION };

static const struct option options[] = {
	{ "config", required_argument, NULL, 'c' },
	{ "state-dir", required_argument, NULL, OPT_STATE_DIR },
	{ "socket", required_argument, NULL, OPT_SOCKET },
	{ "check", no_argument, NULL, OPT_CHECK },
	{ "guid", required_argument, NULL, 'g' },
	{ "port", required_argument, NULL, OPT_PORT },
	{ "instance", required_argument, NULL, OPT_INSTANCE },
	{ "priority", required_argument, NULL, 'p' },
	{ "routing", required_argument, NULL, 'R' },
	{ "lmc", required_argument, NULL, 'l' },
	{ "partitions", required_argument, NULL, 'P' },
	{ "once", no_argument, NULL, 'o' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPT_VERSION },
	{ 0 },
};

/* The flags that stand for a key of the configuration file. */
static const struct setting {
	int option;
	const char *key, *flag;
} settings[] = {
	{ OPT_STATE_DIR, "state_dir", "--state-dir" },
	{ OPT_SOCKET, "socket", "--socket" },
	{ 'g', "guid", "--guid" },
	{ OPT_PORT, "port", "--port" },
	{ 'p', "priority", "--priority" },
	{ 'R', "routing", "--routing" },
	{ 'l', "lmc", "--lmc" },
	{ 'P', "partitions_file", "--partitions" },
};
static_assert(ARRAY_SIZE(settings) <= FLAG_OVERRIDES_MAX, "every setting needs a slot");

static void print_help(void)
{
	printf("Usage: weftd [OPTION]...\n"
	       "Manage an InfiniBand subnet. A flag overrides the configuration file.\n"
	       "\n"
	       "  -c, --config FILE     read FILE, not " DEFAULT_CONFIG "\n"
	       "      --check           print the effective configuration, and exit\n"
	       "      --state-dir DIR   keep LIDs in DIR, not /var/lib/weft\n"
	       "      --socket PATH     serve weftctl at PATH, not /run/weft/weftd.sock\n"
	       "      --port DEVICE[:N] use this port, not the first with a link\n"
	       "      --instance PORT   use this port, as one of several daemons: each has its\n"
	       "                        own state and socket, and may have its own PORT.yaml\n"
	       "  -g, --guid GUID       use the port with this GUID\n"
	       "  -p, --priority N      priority among subnet managers, 0 to 15\n"
	       "  -l, --lmc N           give each adapter port 2^N LIDs, 0 to 7\n"
	       "  -P, --partitions FILE read partitions from FILE, in OpenSM's format\n"
	       "  -R, --routing NAME    routing engine:");
	for (const char *const *name = router_engine_names(); *name; name++)
		printf(" %s", *name);
	printf(", or a plug-in\n"
	       "  -o, --once            exit after one sweep, with 0 if the subnet is up\n"
	       "  -h, --help            print this help\n"
	       "      --version         print the version\n");
}

static int usage_error(void)
{
	fprintf(stderr, "Try 'weftd --help'.\n");
	return EXIT_USAGE;
}

/* Returns the slot that holds `key`, or else the first free slot. */
static size_t slot_of(const struct flags *flags, const char *key)
{
	size_t slot = 0;

	while (slot < flags->source.override_count && strcmp(flags->overrides[slot].key, key) != 0)
		slot++;
	return slot;
}

bool flags_set(const struct flags *flags, const char *key)
{
	return slot_of(flags, key) < flags->source.override_count;
}

void flags_override(struct flags *flags, const char *key, const char *value, const char *flag)
{
	size_t slot = slot_of(flags, key);

	assert(slot < FLAG_OVERRIDES_MAX);
	flags->source.override_count += slot == flags->source.override_count;
	flags->overrides[slot] = (struct config_override){ key, value, flag };
}

/* If a flag is repeated, the last value counts. Returns false if `option` is not a setting. */
static bool add_override(struct flags *flags, int option, const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (settings[i].option == option) {
			flags_override(flags, settings[i].key, value, settings[i].flag);
			return true;
		}
	return false;
}

static int take_option(struct flags *flags, int option, const char *value)
{
	switch (option) {
	case 'c':
		flags->source.path = value;
		flags->source.path_is_optional = false;
		return FLAGS_PROCEED;
	case OPT_INSTANCE:
		flags->instance = value;
		return FLAGS_PROCEED;
	case OPT_CHECK:
		flags->check = true;
		return FLAGS_PROCEED;
	case 'o':
		flags->once = true;
		return FLAGS_PROCEED;
	case 'h':
		print_help();
		return EXIT_SUCCESS;
	case OPT_VERSION:
		puts("weftd " PACKAGE_VERSION);
		return EXIT_SUCCESS;
	default:
		return add_override(flags, option, value) ? FLAGS_PROCEED : usage_error();
	}
}

int flags_parse(struct flags *flags, int argc, char **argv)
{
	int option;

	*flags = (struct flags){ .source = { .path = DEFAULT_CONFIG,
					     .path_is_optional = true,
					     .is_emulated_host = getenv("WEFTSIM_HOST"),
					     .overrides = flags->overrides,
					     .engines = router_engine_names() } };
	while ((option = getopt_long(argc, argv, "c:g:p:R:l:P:oh", options, NULL)) != -1) {
		int status = take_option(flags, option, optarg);

		if (status != FLAGS_PROCEED)
			return status;
	}
	if (optind < argc)
		fprintf(stderr, "weftd: unexpected argument '%s'\n", argv[optind]);
	else if (flags->instance && flags_set(flags, "port"))
		fprintf(stderr, "weftd: --instance names the port, so leave --port out\n");
	else
		return FLAGS_PROCEED;
	return usage_error();
}
