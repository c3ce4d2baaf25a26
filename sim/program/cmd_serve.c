#include "sim/program/cmd_serve.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fabric/topology/shape.h"
#include "fabric/topology/topology.h"
#include "sim/program/parse.h"
#include "sim/program/server.h"
#include "sim/program/socket_file.h"
#include "util/alloc.h"

enum setting {
	HOSTS,
	IPV6,
	CHILD,
	PATHS,
	SEED,
	HOP_DELAY,
	AGENT_DELAY,
	TRAINING,
	VL15_QUEUE,
	LFT_CAPACITY,
	MFT_CAPACITY,
	KEEP_LIDS,
	RAW,
	SETTING_COUNT
};

static const struct option_spec {
	const char *name;
	const char *value; /* "N", "TIME", or "" for a flag. */
	uint64_t min, max; /* For a TIME, these are in seconds. */
	const char *summary;
} specs[SETTING_COUNT] = {
	[HOSTS] = { "--hosts", "", 0, 1, "hosts join groups and ask for paths, as Linux does" },
	[IPV6] = { "--ipv6", "", 0, 1, "the same, and they join the IPv6 groups too" },
	[CHILD] = { "--child", "N", 1, UINT16_MAX,
		    "the same, with a child interface for that P_Key" },
	[PATHS] = { "--paths", "N", 0, 1000, "peers that each such host looks up" },
	[SEED] = { "--seed", "N", 0, UINT64_MAX, "for all that is random" },
	[HOP_DELAY] = { "--hop-delay", "TIME", 0, 1, "to cross a cable and a switch" },
	[AGENT_DELAY] = { "--agent-delay", "TIME", 0, 4, "for an agent to serve a MAD" },
	[TRAINING] = { "--training", "TIME", 0, 3600, "for a link to come up" },
	[VL15_QUEUE] = { "--vl15-queue", "N", 1, 65536, "SMPs that can wait for one agent" },
	[LFT_CAPACITY] = { "--lft-capacity", "N", 1, MAX_UNICAST_LID + 1, "LIDs in each switch" },
	[MFT_CAPACITY] = { "--mft-capacity", "N", 0, FABRIC_MAX_MLIDS, "MLIDs in each switch" },
	[KEEP_LIDS] = { "--keep-lids", "", 0, 1, "ports start with the file's LIDs" },
	[RAW] = { "--raw", "", 0, 1, "a real kernel can drive adapters, through SOCKET.raw" },
};

struct settings {
	uint64_t values[SETTING_COUNT];
	bool has_seed;
	char *fabric; /* The words that are not our options, joined by spaces. */
	unsigned fabric_words;
};

void serve_print_options(FILE *out)
{
	enum { WIDTH = 20 };

	for (size_t i = 0; i < SETTING_COUNT; i++)
		fprintf(out, "  %s %-*s%s\n", specs[i].name, (int)(WIDTH - strlen(specs[i].name)),
			specs[i].value, specs[i].summary);
}

static struct settings default_settings(void)
{
	struct sim_options usual = sim_default_options();

	return (struct settings){ .values = {
					  [PATHS] = 2,
					  [SEED] = usual.seed,
					  [HOP_DELAY] = usual.hop_ns,
					  [AGENT_DELAY] = usual.agent_ns,
					  [TRAINING] = usual.training_ns,
					  [VL15_QUEUE] = usual.vl15_queue,
					  [LFT_CAPACITY] = usual.lft_capacity,
					  [MFT_CAPACITY] = usual.mft_capacity,
				  } };
}

static void add_fabric_word(struct settings *settings, const char *word)
{
	char *before = settings->fabric;

	settings->fabric = before ? xasprintf("%s %s", before, word) : xstrdup(word);
	settings->fabric_words++;
	free(before);
}

static int parse_value(const struct option_spec *spec, const char *word, uint64_t *value,
		       struct error *err)
{
	if (!word)
		return error_set(err, WRONG_USAGE, "%s needs a value", spec->name);
	if (!strcmp(spec->value, "TIME"))
		return parse_duration(word, spec->name, spec->max, value, err);
	return parse_number(word, spec->name, spec->min, spec->max, value, err);
}

/*
 * getopt() does not fit: options that are not ours belong to the shape, and must keep their order.
 */
static int parse_words(char **words, struct settings *settings, struct error *err)
{
	for (; *words; words++) {
		const char *word = *words;
		size_t length = strcspn(word, "="), i = 0;

		while (i < SETTING_COUNT &&
		       (strncmp(specs[i].name, word, length) != 0 || specs[i].name[length]))
			i++;
		if (i == SETTING_COUNT) {
			add_fabric_word(settings, word);
			continue;
		}

		const char *value = word[length]      ? word + length + 1
				    : *specs[i].value ? *++words
						      : "1";
		int rc = parse_value(&specs[i], value, &settings->values[i], err);

		if (rc)
			return rc;
		settings->has_seed |= i == SEED;
	}
	if (!settings->fabric)
		return error_set(err, WRONG_USAGE,
				 "serve needs a topology file, or a shape such as tree:18,36,18");
	return 0;
}

static bool is_shape(const char *words)
{
	size_t length = strspn(words, "abcdefghijklmnopqrstuvwxyz0123456789+");

	if (words[length] == ':')
		return access(words, F_OK) != 0;
	return !strncmp(words, "pair", length) && length == strlen("pair") &&
	       (!words[length] || words[length] == ' ');
}

static int load_fabric(struct settings *settings, struct fabric **fabric, struct error *err)
{
	if (is_shape(settings->fabric)) {
		if (settings->has_seed && !strstr(settings->fabric, "--seed")) {
			char *option = xasprintf("--seed %ju", (uintmax_t)settings->values[SEED]);

			add_fabric_word(settings, option);
			free(option);
		}
		*fabric = shape_build(settings->fabric, err);
		return *fabric ? 0 : WRONG_USAGE;
	}
	if (settings->fabric_words > 1 || !strncmp(settings->fabric, "--", 2))
		return error_set(err, WRONG_USAGE,
				 "\"%s\" is neither one file nor a shape and then its options; "
				 "see weftsim --help",
				 settings->fabric);
	*fabric = topology_read(settings->fabric, err);
	return *fabric ? 0 : -EINVAL;
}

static struct emulation create_world(struct fabric *fabric, const uint64_t *values)
{
	struct sim_options options = sim_default_options();
	struct sim_host_options hosts = {
		values[SEED], values[IPV6], values[PATHS], { values[CHILD] }
	};
	struct emulation emulation = { .impairments = xcalloc(fabric->node_count,
							      sizeof(*emulation.impairments)) };

	options.seed = values[SEED];
	options.hop_ns = values[HOP_DELAY];
	options.agent_ns = values[AGENT_DELAY];
	options.training_ns = values[TRAINING];
	options.vl15_queue = values[VL15_QUEUE];
	options.lft_capacity = values[LFT_CAPACITY];
	options.mft_capacity = values[MFT_CAPACITY];
	options.keep_lids = values[KEEP_LIDS];
	emulation.sim = sim_create(fabric, &options);
	emulation.kernel = sim_kernel_create(emulation.sim);
	if (values[HOSTS] || values[IPV6] || values[CHILD])
		emulation.hosts = sim_hosts_create(emulation.sim, emulation.kernel, &hosts);
	return emulation;
}

static void destroy_world(struct emulation *emulation)
{
	if (emulation->hosts)
		sim_hosts_destroy(emulation->hosts);
	sim_kernel_destroy(emulation->kernel);
	sim_destroy(emulation->sim);
	free(emulation->impairments);
}

static void stop_listening(const char *socket, int fd)
{
	if (fd < 0)
		return;
	unlink(socket);
	close(fd);
}

static int serve_world(struct emulation *emulation, const char *socket, bool raw, struct error *err)
{
	struct fabric_census census = fabric_census(sim_fabric(emulation->sim));
	int fd = socket_listen(socket, SOCK_SEQPACKET, err);

	if (fd < 0)
		return fd;

	char *greeting = xasprintf("weftsim: ready on %s: %u switches, %u hosts, %u links", socket,
				   census.switches, census.hosts, census.links);
	char *raw_socket = xasprintf("%s.raw", socket);
	int raw_fd = raw ? socket_listen(raw_socket, SOCK_STREAM, err) : -1;
	int rc = raw && raw_fd < 0 ? raw_fd : server_run(emulation, fd, raw_fd, greeting, err);

	stop_listening(raw_socket, raw_fd);
	stop_listening(socket, fd);
	free(raw_socket);
	free(greeting);
	return rc;
}

int serve(const char *socket, char **words, struct error *err)
{
	struct settings settings = default_settings();
	struct fabric *fabric = NULL;
	int rc = parse_words(words, &settings, err) ?: load_fabric(&settings, &fabric, err);

	free(settings.fabric);
	if (rc)
		return rc;

	struct emulation emulation = create_world(fabric, settings.values);

	rc = serve_world(&emulation, socket, settings.values[RAW], err);
	destroy_world(&emulation);
	return rc;
}
