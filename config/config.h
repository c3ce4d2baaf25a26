/*
 * Loads the daemon's configuration. The defaults are overridden by weft.yaml, and weft.yaml by the
 * flags. The result is one validated, immutable struct config (see settings.h).
 */
#pragma once

#include <stdio.h>

#include "config/settings.h"
#include "util/error.h"

/* A setting given by a command-line flag. Its value is validated like one from the file. */
struct config_override {
	const char *key, *value;
	const char *flag; /* For messages: "--priority". */
};

struct config_source {
	const char *path; /* NULL for no file. */
	const char *preferred_path; /* Read in place of `path` whenever it exists; may be NULL. */
	bool path_is_optional; /* True for the default file, which may be missing. */
	/*
	 * Under weftsim, an optional file may also be unreadable, as the installed weft.yaml is to
	 * all but root. On a real host an unreadable file is an error, because running without it
	 * could open the subnet's partitions.
	 */
	bool is_emulated_host;
	const struct config_override *overrides;
	size_t override_count;
	/* The valid values of `routing`, with the default first and NULL last. */
	const char *const *engines;
};

/*
 * Returns the configuration, which the caller owns. On any error, returns NULL with the file, line
 * and cause in `err`. If `routing` names an OpenSM engine, the name is replaced by that of the
 * closest weft engine, and the log says so.
 */
struct config *config_load(const struct config_source *source, struct error *err);
void config_destroy(struct config *config);
/* Returns whether the file or a flag sets this option, even if only to its default value. */
bool config_gives(const struct config *config, const char *key);

/* The security settings, which keep their stored values when they are removed from the file. */
struct config_keys {
	uint64_t m_key;
	uint32_t protection, lease_s;
	struct manager_trust trust;
};

enum { CONFIG_MAX_KEPT = 4 };

struct config_keys config_keys_of(const struct config *config);
/*
 * Fills in, from the stored `keys`, each security setting that `config` does not give. Otherwise a
 * lost file would remove the ports' M_Key, or change the SM_Key so that the SMs ignore each other.
 * Call this before the configuration is put to use.
 */
void config_keep_keys(struct config *config, const struct config_keys *keys);
/* Gives a warning for each setting that config_keep_keys() filled in. Returns how many. */
size_t config_kept_warnings(const struct config *config, const char *warnings[CONFIG_MAX_KEPT]);

static inline bool config_allows_manager(const struct config *config, uint64_t port_guid)
{
	for (size_t i = 0; i < config->allowed_manager_count; i++)
		if (config->allowed_managers[i] == port_guid)
			return true;
	return !config->allowed_manager_count;
}

/* Prints every setting except the secret keys, as YAML that loads to the same settings. */
void config_print(const struct config *config, FILE *out);
/* Returns 0, or -EINVAL if `next` changes a setting that needs a restart. `err` names it. */
int config_check_reload(const struct config *running, const struct config *next, struct error *err);
