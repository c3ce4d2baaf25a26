/* The daemon's settings: defaults, then weft.yaml, then flags, as one checked, immutable value. */
#pragma once

#include <stdio.h>

#include "config/settings.h"
#include "util/error.h"

/* A flag's value, checked as the file's would be. */
struct config_override {
	const char *key, *value;
	const char *flag; /* For messages: "--priority". */
};

struct config_source {
	const char *path; /* NULL for no file. */
	const char *preferred_path; /* Read in place of `path` whenever it exists; may be NULL. */
	bool path_is_optional; /* The default file may be missing; a named one may not. */
	/*
	 * On an emulated host, it may also be unreadable, as the installed one is to all but root.
	 * Going on without it could open a real subnet's partitions.
	 */
	bool is_emulated_host;
	const struct config_override *overrides;
	size_t override_count;
	const char *const *engines; /* What `routing` may be, ending in NULL; the default first. */
};

/*
 * The caller owns the result. NULL, with the file, line and cause in `err`, on any mistake.
 * The name of an engine of OpenSM's becomes that of ours, and the log says so.
 */
struct config *config_load(const struct config_source *source, struct error *err);
void config_destroy(struct config *config);
/* Whether the file or a flag has set that option, be it to its default. */
bool config_gives(const struct config *config, const char *key);

/* The settings that outlast their removal from the file. */
struct config_keys {
	uint64_t m_key;
	uint32_t protection, lease_s;
	struct manager_trust trust;
};

enum { CONFIG_MAX_KEPT = 4 };

struct config_keys config_keys_of(const struct config *config);
/*
 * Completes a configuration that is not in use yet with those of `keys` of which it says nothing:
 * a file that was lost must neither unlock the subnet nor part the managers.
 */
void config_keep_keys(struct config *config, const struct config_keys *keys);
/* Says for which settings that has happened. Returns how many. */
size_t config_kept_warnings(const struct config *config, const char *warnings[CONFIG_MAX_KEPT]);

static inline bool config_allows_manager(const struct config *config, uint64_t port_guid)
{
	for (size_t i = 0; i < config->allowed_manager_count; i++)
		if (config->allowed_managers[i] == port_guid)
			return true;
	return !config->allowed_manager_count;
}

/* Writes every setting but the keys, as YAML that loads to the same value. */
void config_print(const struct config *config, FILE *out);
/* Returns 0, or -EINVAL naming a setting that differs and needs a restart. */
int config_check_reload(const struct config *running, const struct config *next, struct error *err);
