#include "daemon/reload.h"

#include <errno.h>

#include "daemon/cabling/expected_cabling.h"
#include "daemon/sd_notify.h"
#include "routing/external/loader.h"
#include "util/alloc.h"
#include "util/log.h"

#define RELOAD_REFUSED "reload-refused"

static int load_expected_cabling(struct config *config, struct error *err)
{
	if (!*config->expected_topology)
		return 0;
	config->destroy_cabling = fabric_destroy;
	config->expected_cabling = expected_topology_read(config->expected_topology, err);
	return config->expected_cabling ? 0 : -EINVAL;
}

int reload_load_files(struct config *config, struct error *err)
{
	config->put_external_engine = external_engine_put;
	return external_engine_load(config->routing, config->routing_file, &config->external_engine,
				    err)
		       ?: load_expected_cabling(config, err);
}

struct config *reloader_read_config(const struct reloader *reloader, struct error *err)
{
	struct config *next = config_load(reloader->source, err);

	if (next && config_check_reload(reloader->config, next, err) == 0) {
		struct config_keys keys = config_keys_of(reloader->config);

		config_keep_keys(next, &keys);
		return next;
	}
	config_destroy(next);
	return NULL;
}

static void end_reload(void *owner, const struct error *refusal)
{
	struct reloader *reloader = owner;
	struct control_host *host = reloader->host;

	if (refusal) {
		config_destroy(reloader->next);
		problems_raise(manager_problems(host->manager), RELOAD_REFUSED, 0,
			       "reload refused, the old configuration stays: %s", refusal->text);
		/* problems_raise() logs a problem only the first time. */
		if (*host->reload_refusal.text)
			log_warning("reload refused again: %s", refusal->text);
	} else {
		config_destroy(reloader->config);
		reloader->config = reloader->next;
		log_set_level(reloader->config->log_level);
		problems_clear_kind(manager_problems(host->manager), RELOAD_REFUSED);
		reloader->on_reloaded(reloader);
		log_info("configuration reloaded");
	}
	reloader->next = NULL;
	reloader->is_running = false;
	host->reload_refusal = refusal ? *refusal : (struct error){ 0 };
	host->reloads_ended++;
	notify_ready();
	host->wake(host);
	if (reloader->is_wanted_again)
		reloader_request(reloader);
}

/*
 * Runs on a worker. Only a reload replaces the running configuration, so the worker can safely read
 * it.
 */
static void read_files(struct sm_job *job)
{
	struct reloader *reloader = CONTAINER_OF(job, struct reloader, job);
	struct config *next = reloader_read_config(reloader, &reloader->refusal);

	if (next && reload_load_files(next, &reloader->refusal) == 0)
		reloader->next = next;
	else
		config_destroy(next);
}

static void on_files_read(struct sm_job *job)
{
	struct reloader *reloader = CONTAINER_OF(job, struct reloader, job);

	if (reloader->is_stopped)
		return;
	if (reloader->next)
		manager_reload(reloader->host->manager, reloader->next, end_reload, reloader);
	else
		end_reload(reloader, &reloader->refusal);
}

/* A reload that is under way may have read the files before they changed, so another follows it. */
uint64_t reloader_request(struct reloader *reloader)
{
	reloader->is_wanted_again = reloader->is_running;
	if (!reloader->is_running) {
		reloader->is_running = true;
		reloader->job = (struct sm_job){ .work = read_files, .done = on_files_read };
		notify_reloading();
		reloader->io->offload_write(reloader->io, &reloader->job, true);
	}
	return reloader->host->reloads_ended + 1 + reloader->is_wanted_again;
}

void reloader_release(struct reloader *reloader)
{
	config_destroy(reloader->next);
	config_destroy(reloader->config);
}
