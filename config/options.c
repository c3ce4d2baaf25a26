#include "config/options.h"

#include <limits.h>
#include <strings.h>
#include <sys/un.h>

#include "config/config.h"
#include "config/spelling.h"
#include "util/log.h"

static const struct option_choice log_levels[] = {
	{ "error", LEVEL_ERROR },
	{ "warning", LEVEL_WARNING },
	{ "info", LEVEL_INFO },
	{ "debug", LEVEL_DEBUG },
	{ 0 },
};

static const struct option_choice mtus[] = {
	{ "256", 256 }, { "512", 512 }, { "1024", 1024 }, { "2048", 2048 }, { "4096", 4096 }, { 0 },
};

/* Nominal Gb/s, and the Mb/s that line coding leaves for payload. */
static const struct option_choice rates[] = {
	{ "2.5", 2000 },
	{ "5", 4000 },
	{ "10", 8000 },
	{ "14", 13636 },
	{ "20", 16000 },
	{ "25", 25000 },
	{ "28", 27272 },
	{ "30", 24000 },
	{ "40", 32000 },
	{ "50", 50000 },
	{ "56", 54544 },
	{ "60", 48000 },
	{ "80", 64000 },
	{ "100", 100000 },
	{ "112", 109088 },
	{ "120", 96000 },
	{ "168", 163632 },
	{ "200", 200000 },
	{ "300", 300000 },
	{ "400", 400000 },
	{ "600", 600000 },
	{ "800", 800000 },
	{ "1200", 1200000 },
	{ "1600", 1600000 },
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
	{ OPTION(socket, "/run/weft/weftd.sock", PATH), .max = SOCKET_PATH_MAX,
	  .needs_restart = true },
	{ OPTION(subnet_prefix, "0xfe80000000000000", PREFIX), .needs_restart = true },
	{ OPTION(priority, "0", NUMBER), .max = 15 },
	{ OPTION(lmc, "0", NUMBER), .max = 7 },
	{ OPTION(routing, NULL, ENGINE), .max = PATH_MAX - 1 },
	{ OPTION(routing_file, "", PATH), .max = PATH_MAX - 1 },
	{ OPTION(log_level, "info", CHOICE), .choices = log_levels },
	{ OPTION(sweep_interval_s, "5", NUMBER), .min = 1, .max = 3600 },
	{ OPTION(smp_timeout_ms, "200", NUMBER), .min = 10, .max = 10000 },
	{ OPTION(smp_retries, "3", NUMBER), .max = 20 },
	{ OPTION(max_smps, "32", NUMBER), .min = 1, .max = 64 },
	{ OPTION(subnet_timeout, "18", NUMBER), .max = TIME_CODE_MAX },
	{ OPTION(switch_lifetime, "18", NUMBER), .max = TIME_CODE_MAX },
	{ OPTION(head_of_queue_lifetime, "18", NUMBER), .max = TIME_CODE_MAX },
	{ OPTION(leaf_head_of_queue_lifetime, "16", NUMBER), .max = TIME_CODE_MAX },
	{ OPTION(ipoib_mtu, "2048", CHOICE), .choices = mtus },
	{ OPTION(ipoib_rate, "10", CHOICE), .choices = rates },
	{ OPTION(share_solicited_node_mlid, "true", BOOL) },
	{ OPTION(partitions_file, "", PATH), .max = PATH_MAX - 1 },
	{ OPTION(node_name_map, "", PATH), .max = PATH_MAX - 1 },
	{ OPTION(m_key, "0", KEY) },
	/* At level 0 any host can read the M_Key; above 1, diagnostic tools need it too. */
	{ OPTION(m_key_protection, "1", NUMBER), .max = 3 },
	{ OPTION(m_key_lease_s, "0", NUMBER), .max = UINT16_MAX },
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

const char *option_nearest_key(const char *typed)
{
	struct spelling spelling = { .typed = typed };

	/* OpenSM's name for it is spelt more like routing_file. */
	if (!strcasecmp(typed, "routing_engine"))
		return "routing";
	OPTIONS_FOREACH (option)
		spelling_offer(&spelling, option->key);
	return spelling.nearest;
}
