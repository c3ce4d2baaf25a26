/*
 * Owns the running configuration, and replaces it on SIGHUP or `weftctl reload`. A worker reads the
 * files, the manager stores the new keys and partitions, and only then does the new configuration
 * take effect. If any step fails, the old configuration stays.
 */
#pragma once

#include "config/config.h"
#include "daemon/control/control_host.h"

/* The owner sets the first group of fields, and zeroes the rest. */
struct reloader {
	struct sm_io *io;
	struct control_host *host; /* Gets the outcome of each reload. */
	const struct config_source *source;
	struct config *config; /* The running configuration. Owned. */
	void (*on_reloaded)(
		struct reloader *reloader); /* Called when `config` has been replaced. */

	struct sm_job job;
	bool is_running, is_wanted_again;
	bool is_stopped; /* The owner sets this at exit, so that a reload under way is dropped. */
	struct config *next; /* What the files say; NULL if they were refused. */
	struct error refusal;
};

/* Loads the table file, plug-in and expected cabling that `config` names. It then owns them. */
int reload_load_files(struct config *config, struct error *err);
/* Implements control_host.read_config. */
struct config *reloader_read_config(const struct reloader *reloader, struct error *err);
/* Implements control_host.reload. */
uint64_t reloader_request(struct reloader *reloader);
/* Frees the configurations. The job must have ended. */
void reloader_release(struct reloader *reloader);
