/*
 * A setting that devices or other SMs can see is always imported. One that only paces the SM's own
 * work is imported only if it differs from OpenSM's default, since weft has defaults that suit it
 * better.
 */
#include "ctl/import/import_settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "config/options.h"
#include "util/alloc.h"

#define HEX64 "0x%016" PRIx64

enum { SWEEP_INTERVAL_S = 10 }; /* OpenSM's default. */

/* Numeric settings that mean the same in OpenSM, as `name`, and in weft, as `key`. */
static const struct equivalent {
	const char *name, *key;
	uint32_t initial, max; /* OpenSM's default and maximum. */
} equivalents[] = {
	{ "sm_priority", "priority", 0, 15 },
	{ "lmc", "lmc", 0, 7 },
	{ "subnet_timeout", "subnet_timeout", 18, 31 },
	{ "packet_life_time", "switch_lifetime", 18, UINT8_MAX },
	{ "head_of_queue_lifetime", "head_of_queue_lifetime", 18, UINT8_MAX },
	{ "leaf_head_of_queue_lifetime", "leaf_head_of_queue_lifetime", 16, UINT8_MAX },
	{ "transaction_timeout", "smp_timeout_ms", 200, UINT32_MAX },
	{ "transaction_retries", "smp_retries", 3, UINT32_MAX },
};

static void put_nearest(struct draft *draft, const char *name, const char *key, uint64_t wanted)
{
	const struct option_spec *option = option_find(key);
	uint64_t nearest = MIN(MAX(wanted, option->min), option->max);

	if (nearest != wanted)
		draft_note(draft, name, "%s runs from %u to %u, so it is %" PRIu64, key,
			   option->min, option->max, nearest);
	draft_put(draft, name, key, "%" PRIu64, nearest);
}

static void import_equivalents(struct draft *draft)
{
	for (const struct equivalent *equivalent = equivalents;
	     equivalent < equivalents + ARRAY_SIZE(equivalents); equivalent++)
		put_nearest(draft, equivalent->name, equivalent->key,
			    draft_number(draft, equivalent->name, equivalent->initial,
					 equivalent->max));
}

/*
 * Reads a comma-separated list of GUIDs, leaves out any 0, and returns their number. The caller
 * frees `*guids`.
 */
static size_t read_guids(struct draft *draft, const char *name, uint64_t **guids)
{
	const char *rest = draft_text(draft, name) ?: "";
	size_t count = 0, capacity = 0;

	*guids = NULL;
	for (uint64_t guid; *rest; rest += strspn(rest, ", \t")) {
		if (!opensm_number_take(&rest, &guid) || (*rest && !strchr(", \t", *rest))) {
			draft_refuse(draft, name, "expected port GUIDs, each after 0x");
			break;
		}
		GROW(*guids, capacity, count + 1);
		(*guids)[count] = guid;
		count += guid != 0;
	}
	return count;
}

static void import_port(struct draft *draft)
{
	uint64_t *guids;
	size_t count = read_guids(draft, "guid", &guids);

	if (count)
		draft_put(draft, "guid", "guid", HEX64, guids[0]);
	if (count > 1)
		draft_note(draft, "guid",
			   "only the first of %zu ports is taken; a weftd has one port", count);
	free(guids);
	draft_put(draft, "subnet_prefix", "subnet_prefix", HEX64,
		  draft_number(draft, "subnet_prefix", draft->config->subnet_prefix, UINT64_MAX));
}

/*
 * Reads one of OpenSM's force_link_speed masks, and returns which of `bits` it enables. The value
 * `every` enables all, and `every` - 1 disables all. With 0, OpenSM leaves the PortInfo field
 * alone; that counts as all, and makes `*is_set` false.
 */
static unsigned read_mask(struct draft *draft, const char *name, unsigned every, unsigned bits,
			  bool *is_set)
{
	unsigned mask = draft_number(draft, name, every, every);

	*is_set = mask;
	if (!mask || mask == every)
		return bits;
	return mask == every - 1 ? 0 : mask & bits;
}

static void put_link_ceiling(struct draft *draft, const char *name, const char *key,
			     const char *word, bool has_gap)
{
	draft_put(draft, name, key, "%s", word);
	if (has_gap)
		draft_note(draft, name,
			   "becomes `%s: %s`, which also enables %s that this leaves out", key,
			   word, key + strlen("link_"));
}

static void import_link_speeds(struct draft *draft)
{
	enum { FDR10_OFF = 2, SDR_TO_QDR = 7, FDR10_BIT = 8, EVERY_SPEED = 0x1ff };
	bool sets_plain, sets_extended, sets_xdr;
	unsigned plain = read_mask(draft, "force_link_speed", 15, SDR_TO_QDR, &sets_plain);
	unsigned extended = read_mask(draft, "force_link_speed_ext", 31, 15, &sets_extended);
	unsigned xdr = read_mask(draft, "force_link_speed_ext2", 7, 1, &sets_xdr);
	bool fdr10 = draft_number(draft, "fdr10", 1, UINT8_MAX) != FDR10_OFF;
	/*
	 * One bit for each speed, from SDR up. A limit on the older speeds is taken to rule out the
	 * newer ones too.
	 */
	unsigned speeds = plain | (fdr10 && (plain == SDR_TO_QDR || extended) ? FDR10_BIT : 0) |
			  extended << 4 | (extended == 15 ? xdr << 8 : 0);
	const char *name = plain != SDR_TO_QDR ? "force_link_speed"
			   : extended != 15    ? "force_link_speed_ext"
			   : xdr	       ? "fdr10"
					       : "force_link_speed_ext2";
	bool has_gap = speeds & (speeds + 1);

	if (!speeds || (speeds == EVERY_SPEED && !(sets_plain && sets_extended)))
		return;

	unsigned fastest = 32 - __builtin_clz(speeds);
	const char *word = option_word_of(option_find("link_speeds")->choices,
					  fastest == LINK_SPEEDS_XDR ? LINK_MODES_ALL : fastest);

	put_link_ceiling(draft, name, "link_speeds", word, has_gap);
}

static void import_link_widths(struct draft *draft)
{
	enum { EVERY_WIDTH = 255 };
	/* From the narrowest, with the bit that each has in LinkWidthEnabled. */
	static const struct {
		unsigned bit;
		const char *word;
	} widths[] = { { 1, "1x" }, { 16, "2x" }, { 2, "4x" }, { 4, "8x" }, { 8, "12x" } };
	const char *name = "force_link_width", *word = NULL;
	unsigned mask = draft_number(draft, name, EVERY_WIDTH, EVERY_WIDTH), narrower = 0;
	bool has_gap = false;

	for (size_t i = 0; i < ARRAY_SIZE(widths); narrower |= widths[i++].bit) {
		if (mask & widths[i].bit) {
			word = mask == EVERY_WIDTH ? "all" : widths[i].word;
			has_gap = narrower & ~mask;
		}
	}
	if (word)
		put_link_ceiling(draft, name, "link_widths", word, has_gap);
}

static void import_sweeps(struct draft *draft)
{
	enum { WIRE_SMPS = 4 };
	uint64_t interval_s = draft_number(draft, "sweep_interval", SWEEP_INTERVAL_S, UINT32_MAX);
	uint64_t smps = draft_number(draft, "max_wire_smps", WIRE_SMPS, UINT32_MAX);
	uint64_t late_smps = draft_number(draft, "max_wire_smps2", 0, UINT32_MAX);

	if (!interval_s)
		draft_note(draft, "sweep_interval", "not honoured: light sweeps cannot be off");
	else if (interval_s != SWEEP_INTERVAL_S)
		put_nearest(draft, "sweep_interval", "sweep_interval_s", interval_s);
	if (smps != WIRE_SMPS)
		put_nearest(draft, "max_wire_smps", "max_smps", smps ?: UINT32_MAX);
	if (smps && late_smps > MAX(smps, WIRE_SMPS))
		draft_note(draft, "max_wire_smps2",
			   "not honoured: a late SMP never counts against max_smps");
}

static void import_election(struct draft *draft)
{
	enum { POLL_MS = 10000, POLLS = 4 };
	uint64_t poll_ms = draft_number(draft, "sminfo_polling_timeout", POLL_MS, UINT32_MAX);
	uint64_t polls = draft_number(draft, "polling_retry_number", POLLS, UINT32_MAX);
	uint64_t as_master = draft_number(draft, "master_sm_priority", 0, UINT8_MAX);

	if (poll_ms != POLL_MS || polls != POLLS)
		put_nearest(draft,
			    poll_ms != POLL_MS ? "sminfo_polling_timeout" : "polling_retry_number",
			    "master_timeout_s", howmany(poll_ms * polls, 1000));
	if (as_master > draft->config->priority)
		draft_note(draft, "master_sm_priority",
			   "not honoured: weft has one priority. While OpenSM is master it has "
			   "%" PRIu64 ", and hands over only to a manager that outranks that",
			   as_master);
	if (draft_bool(draft, "sm_inactive", false)) {
		draft_put(draft, "sm_inactive", "standby_only", "true");
		draft_note(draft, "sm_inactive",
			   "becomes standby_only, which does take a subnet that has no master");
	}
}

static void import_allowed_managers(struct draft *draft)
{
	const char *name = "allowed_sm_guids", *text = draft_text(draft, name);
	uint64_t *guids;
	size_t count = read_guids(draft, name, &guids);

	if (count > CONFIG_MAX_ALLOWED_MANAGERS)
		draft_refuse(draft, name, "there are more than %d", CONFIG_MAX_ALLOWED_MANAGERS);
	for (size_t i = 0; i < count; i++)
		fprintf(draft->yaml, "%s  - " HEX64 "\n", i ? "" : "allowed_managers:\n", guids[i]);
	free(guids);
	if (count)
		draft_note(draft, name,
			   "add weft's port to OpenSM's list, and OpenSM's to allowed_managers, or "
			   "each ignores the other");
	else if (text && *text)
		draft_note(
			draft, name,
			"not honoured: OpenSM ignores every other manager, so stop it before "
			"weftd starts. To do the same, list only weft's port in allowed_managers");
}

static void import_reports(struct draft *draft)
{
	enum { LOG_INFO = 0x02, LOG_DEBUG = 0x08, COUNTERS_INTERVAL_S = 180 };
	uint64_t flags = draft_number(draft, "log_flags", LOG_INFO, UINT8_MAX);
	uint64_t interval_s = draft_number(draft, "perfmgr_sweep_time_s", 0, UINT16_MAX);

	if (flags & LOG_DEBUG || flags < LOG_INFO)
		draft_put(draft, "log_flags", "log_level", flags & LOG_DEBUG ? "debug" : "warning");
	if (draft_bool(draft, "perfmgr", false))
		put_nearest(draft, "perfmgr_sweep_time_s", "counters_interval_s",
			    interval_s ?: COUNTERS_INTERVAL_S);
}

/*
 * opensm.conf gives a key as it is on the wire, whatever the host's byte order, so no swap is
 * needed.
 */
static void put_key(struct draft *draft, const char *name, uint64_t key)
{
	draft_put(draft, name, name, HEX64, key);
	draft->has_keys = true;
}

static void import_m_key(struct draft *draft)
{
	enum { LEVEL_WITH_OWN_KEYS = 2 };
	uint64_t key = draft_number(draft, "m_key", 0, UINT64_MAX);
	uint64_t level = draft_number(draft, "m_key_protection_level", 0, 3);
	uint64_t lease_s = draft_number(draft, "m_key_lease_period", 0, UINT16_MAX);
	uint64_t interval_s = draft_number(draft, "sweep_interval", SWEEP_INTERVAL_S, UINT32_MAX);

	if (draft_bool(draft, "m_key_per_port", false)) {
		level = MAX(level, LEVEL_WITH_OWN_KEYS);
		draft_note(draft, "m_key_per_port",
			   "not honoured: weft has one M_Key, and is locked out of ports that have "
			   "their own. Before the handover, set this to FALSE, give m_key a value, "
			   "restart OpenSM and import again");
	}
	if (!key)
		return;
	/* OpenSM lengthens a lease that would run out between two sweeps. */
	if (level && lease_s && lease_s <= interval_s)
		lease_s = MIN(interval_s + 1, UINT16_MAX);
	put_key(draft, "m_key", key);
	put_nearest(draft, "m_key_protection_level", "m_key_protection", level);
	put_nearest(draft, "m_key_lease_period", "m_key_lease_s", lease_s);
}

static void import_manager_keys(struct draft *draft)
{
	uint64_t sm_key = draft_number(draft, "sm_key", WELL_KNOWN_KEY, UINT64_MAX);
	uint64_t sa_key = draft_number(draft, "sa_key", WELL_KNOWN_KEY, UINT64_MAX);

	if (sm_key != WELL_KNOWN_KEY)
		put_key(draft, "sm_key", sm_key);
	if (!sm_key)
		draft_note(draft, "sm_key",
			   "with 0, OpenSM heeds a manager with any key, but weft only one with 0");
	/*
	 * OpenSM's default SA_Key of 1 is not imported. With sa_key unset, weft trusts that key
	 * only from an SM's port, so a host cannot use it to read other tenants' records.
	 */
	if (sa_key > WELL_KNOWN_KEY)
		put_key(draft, "sa_key", sa_key);
}

/* NVIDIA's OpenSM has replaced the first of these settings by the second. */
static void import_rate_ceiling(struct draft *draft)
{
	enum { CODE_OF_12X_EDR = 18, NO_CEILING = 63 };
	bool original_only = draft_bool(draft, "use_original_extended_sa_rates_only", false);
	uint64_t code =
		MIN(draft_number(draft, "max_rate_enum", NO_CEILING, UINT8_MAX), NO_CEILING);

	if (original_only && code > CODE_OF_12X_EDR)
		put_nearest(draft, "use_original_extended_sa_rates_only", "max_rate_code",
			    CODE_OF_12X_EDR);
	else
		put_nearest(draft, "max_rate_enum", "max_rate_code", code);
}

void import_settings(struct draft *draft)
{
	import_port(draft);
	import_equivalents(draft);
	import_link_speeds(draft);
	import_link_widths(draft);
	import_rate_ceiling(draft);
	import_sweeps(draft);
	import_election(draft);
	import_reports(draft);
	import_m_key(draft);
	import_manager_keys(draft);
	import_allowed_managers(draft);
}
