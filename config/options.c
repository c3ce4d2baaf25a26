#include "config/options.h"

#include <assert.h>
#include <limits.h>
#include <strings.h>
#include <sys/un.h>

#include "config/instance_name.h"
#include "config/settings.h"
#include "util/log.h"

static const struct option_choice log_levels[] = {
	{ "error", LEVEL_ERROR, 0 },
	{ "warning", LEVEL_WARNING, 0 },
	{ "info", LEVEL_INFO, 0 },
	{ "debug", LEVEL_DEBUG, 0 },
	{ 0 },
};

static const struct option_choice link_speeds[] = {
	{ "keep", LINK_MODES_KEEP, 0 },
	{ "all", LINK_MODES_ALL, 0 },
	{ "sdr", 1, 0 },
	{ "ddr", 2, 0 },
	{ "qdr", 3, 0 },
	{ "fdr10", 4, 0 },
	{ "fdr", 5, 0 },
	{ "edr", 6, 0 },
	{ "hdr", 7, 0 },
	{ "ndr", 8, 0 },
	{ "xdr", LINK_SPEEDS_XDR, 0 },
	{ 0 },
};

static const struct option_choice link_widths[] = {
	{ "keep", LINK_MODES_KEEP, 0 },
	{ "all", LINK_MODES_ALL, 0 },
	{ "1x", 1, 0 },
	{ "2x", 2, 0 },
	{ "4x", 4, 0 },
	{ "8x", 8, 0 },
	{ "12x", 12, 0 },
	{ 0 },
};

const struct option_choice option_mtus[] = {
	{ "256", 256, 1 },   { "512", 512, 2 },	  { "1024", 1024, 3 },
	{ "2048", 2048, 4 }, { "4096", 4096, 5 }, { 0 },
};

/*
 * Each row has the nominal rate in Gb/s, the payload rate in Mb/s after line encoding, and the rate
 * code of a PathRecord or MCMemberRecord.
 */
const struct option_choice option_rates[] = {
	{ "2.5", 2000, 2 },
	{ "5", 4000, 5 },
	{ "10", 8000, 3 },
	{ "14", 13636, 11 },
	{ "20", 16000, 6 },
	{ "25", 25000, 15 },
	{ "28", 27272, 19 },
	{ "30", 24000, 4 },
	{ "40", 32000, 7 },
	{ "50", 50000, 20 },
	{ "56", 54544, 12 },
	{ "60", 48000, 8 },
	{ "80", 64000, 9 },
	{ "100", 100000, 16 },
	{ "112", 109088, 13 },
	{ "120", 96000, 10 },
	{ "168", 163632, 14 },
	{ "200", 200000, 17 },
	{ "300", 300000, 18 },
	{ "400", 400000, 21 },
	{ "600", 600000, 22 },
	{ "800", 800000, 23 },
	{ "1200", 1200000, 24 },
	{ "1600", 1600000, 25 },
	{ 0 },
};

enum {
	SOCKET_PATH_MAX = sizeof(((struct sockaddr_un *)0)->sun_path) - 1,
	TIME_CODE_MAX = 31,
};

#define OPTION(member, default_text, type)                                                    \
	.key = #member, .offset = offsetof(struct config, member), .initial = (default_text), \
	.kind = OPTION_##type

const struct option_spec option_specs[] = {
	{ OPTION(port, "", PORT), .needs_restart = true },
	{ OPTION(guid, "0", GUID), .needs_restart = true },
	{ OPTION(state_dir, "/var/lib/weft", PATH), .max = PATH_MAX - 1, .needs_restart = true },
	{ OPTION(socket, DEFAULT_SOCKET, PATH), .max = SOCKET_PATH_MAX, .needs_restart = true },
	{ OPTION(subnet_prefix, "0xfe80000000000000", PREFIX), .needs_restart = true },
	{ OPTION(priority, "0", NUMBER), .max = 15 },
	{ OPTION(lmc, "0", NUMBER), .max = 7 },
	{ OPTION(routing, NULL, ENGINE), .max = PATH_MAX - 1 },
	{ OPTION(routing_file, "", PATH), .max = PATH_MAX - 1 },
	{ OPTION(log_level, "info", CHOICE), .choices = log_levels },
	{ OPTION(standby_only, "false", BOOL) },
	{ OPTION(master_timeout_s, "15", NUMBER), .min = 3, .max = 3600 },
	{ OPTION(sweep_interval_s, "5", NUMBER), .min = 1, .max = 3600 },
	{ OPTION(counters_interval_s, "60", NUMBER), .max = 3600 },
	{ OPTION(isolate_bad_links, "true", BOOL) },
	{ OPTION(smp_timeout_ms, "200", NUMBER), .min = 10, .max = 10000 },
	{ OPTION(smp_retries, "3", NUMBER), .max = 20 },
	{ OPTION(max_smps, "32", NUMBER), .min = 1, .max = 64 },
	{ OPTION(link_speeds, "keep", CHOICE), .choices = link_speeds, .reaches_ports = true },
	{ OPTION(link_widths, "keep", CHOICE), .choices = link_widths, .reaches_ports = true },
	{ OPTION(subnet_timeout, "18", NUMBER), .max = TIME_CODE_MAX, .reaches_ports = true },
	{ OPTION(switch_lifetime, "18", NUMBER), .max = TIME_CODE_MAX, .reaches_ports = true },
	{ OPTION(head_of_queue_lifetime, "18", NUMBER), .max = TIME_CODE_MAX,
	  .reaches_ports = true },
	{ OPTION(leaf_head_of_queue_lifetime, "16", NUMBER), .max = TIME_CODE_MAX,
	  .reaches_ports = true },
	{ OPTION(ipoib_mtu, "2048", CHOICE), .choices = option_mtus },
	{ OPTION(ipoib_rate, "10", CHOICE), .choices = option_rates },
	{ OPTION(share_solicited_node_mlid, "true", BOOL) },
	/* Every host knows the codes up to 10, and the field has 6 bits. */
	{ OPTION(max_rate_code, "63", NUMBER), .min = 10, .max = 63 },
	{ OPTION(partitions_file, "", PATH), .max = PATH_MAX - 1 },
	{ OPTION(node_name_map, "", PATH), .max = PATH_MAX - 1 },
	{ OPTION(expected_topology, "", PATH), .max = PATH_MAX - 1 },
	{ OPTION(metrics_listen, "", ADDRESS) },
	{ OPTION(scheduler_user, "slurm", USER) },
	{ OPTION(m_key, "0", KEY) },
	/*
	 * Level 1 is the default because at 0 any host can read the M_Key, and at 2 or 3 diagnostic
	 * tools need the key.
	 */
	{ OPTION(m_key_protection, "1", NUMBER), .max = 3, .reaches_ports = true },
	{ OPTION(m_key_lease_s, "0", NUMBER), .max = UINT16_MAX, .reaches_ports = true },
	{ OPTION(sm_key, "1", KEY) },
	{ OPTION(sa_key, "0", KEY) },
	{ 0 },
};

const struct option_spec *option_find(const char *key)
{
	OPTIONS_FOREACH (option)
		if (!strcasecmp(option->key, key))
			return option;
	return NULL;
}

const char *option_word_of(const struct option_choice *choices, uint32_t value)
{
	while (choices->word && choices->value != value)
		choices++;
	assert(choices->word);
	return choices->word;
}

uint32_t option_value_of_code(const struct option_choice *choices, unsigned code)
{
	while (choices->word && choices->code != code)
		choices++;
	return choices->value;
}
