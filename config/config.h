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
	bool is_rehearsal;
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
/*
 * Completes a configuration that is not in use yet. One that says nothing of the M_Key gets the key
 * in force, with its protection and lease: a file that was lost must not unlock the subnet.
 */
void config_keep_m_key(struct config *config, uint64_t key, uint32_t protection, uint32_t lease_s);
/* Says that this has happened; NULL if it has not. */
const char *config_kept_m_key_warning(const struct config *config);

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
