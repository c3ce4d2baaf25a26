/* weftd, the InfiniBand subnet manager and subnet administrator. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sysexits.h>

#include "daemon/flags.h"
#include "daemon/instance.h"
#include "daemon/log_sink.h"
#include "daemon/reload.h"
#include "daemon/sandbox.h"
#include "daemon/service.h"
#include "store/key_file.h"
#include "util/alloc.h"
#include "util/log.h"

/* ibsim's preload library treats every descriptor from this number up as one of its own. */
enum { DESCRIPTORS_MAX = 1024 };

static void limit_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > DESCRIPTORS_MAX) {
		limit.rlim_cur = DESCRIPTORS_MAX;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int print_config(struct config *config)
{
	config_print(config, stdout);
	config_destroy(config);
	if (fflush(stdout) == 0)
		return EXIT_SUCCESS;
	log_error("cannot print the configuration: %s", strerror(errno));
	return EXIT_FAILURE;
}

static int keep_stored_keys(struct config *config, struct error *err)
{
	struct key_history stored = { 0 };
	int rc = *config->state_dir ? key_file_read(&stored, config->state_dir, err) : 0;
	const char *warnings[CONFIG_MAX_KEPT];

	config_keep_keys(config, &(struct config_keys){ stored.current, stored.protection,
							stored.lease_s, stored.trust });

	size_t count = rc == 0 ? config_kept_warnings(config, warnings) : 0;

	for (size_t i = 0; i < count; i++)
		log_warning("%s", warnings[i]);
	return rc;
}

/* Loads the configuration and the files that it names. Returns NULL on any error. */
static struct config *load(const struct flags *flags, struct error *err)
{
	struct config *config = config_load(&flags->source, err);

	if (config && reload_load_files(config, err) == 0)
		return config;
	config_destroy(config);
	return NULL;
}

/*
 * Loads the files again inside the service's sandbox. Files that load only outside it would make a
 * restart fail, and leave the subnet without an SM.
 */
static int check_in_sandbox(const struct flags *flags, const struct config *outside,
			    struct error *err)
{
	if (!sandbox_enter(outside))
		return 0;

	struct config *config = load(flags, err);
	int rc = config ? sandbox_check_writable(config, err) : -EINVAL;

	config_destroy(config);
	if (rc)
		error_format(err, "in the service's sandbox: %s; see \"Under systemd\" in weftd(8)",
			     err->text);
	return rc;
}

/* `is_service` says that the flags are those with which systemd starts weftd. */
static int check(const struct flags *flags, bool is_service)
{
	struct error err;
	struct config *config = load(flags, &err);

	if (config && (!is_service || check_in_sandbox(flags, config, &err) == 0))
		return print_config(config);
	log_error("%s", err.text);
	config_destroy(config);
	return EX_CONFIG;
}

/* Sets `state_dir`, for reloads too, to the directory that holds the state of our port. */
static int find_state(struct flags *flags, struct config *config, struct state_lookup *state,
		      struct error *err)
{
	struct port_wish wish = { config->port, config->guid };
	struct port_choice choice;
	int rc;

	while ((rc = state_lookup_run(state, wish, &choice, err)) == -ESTALE)
		log_info("%s", err->text);
	if (strcmp(config->state_dir, state->directory) != 0) {
		free(config->state_dir);
		config->state_dir = xstrdup(state->directory);
		flags_override(flags, "state_dir", state->directory, "--state-dir");
	}
	return rc == -EEXIST ? rc : 0;
}

/* `instance` is zeroed for a plain daemon. */
static int run(struct flags *flags, const struct instance *instance)
{
	struct state_lookup state;
	struct error err;
	struct config *config = load(flags, &err);

	if (!config) {
		log_error("%s", err.text);
		return EX_CONFIG;
	}
	log_set_level(config->log_level);
	log_info("weftd " PACKAGE_VERSION " starting");
	if (instance->port)
		instance_log(instance);
	snprintf(state.root, PATH_MAX, "%s", instance->plain_state_dir ?: config->state_dir);
	snprintf(state.directory, PATH_MAX, "%s", config->state_dir);
	if (find_state(flags, config, &state, &err) < 0 || keep_stored_keys(config, &err) < 0) {
		log_error("%s", err.text);
		config_destroy(config);
		return EX_CONFIG;
	}
	signal(SIGPIPE, SIG_IGN);
	limit_descriptors();
	return service_run(config, &flags->source, &state, flags->once);
}

int main(int argc, char **argv)
{
	struct flags flags;
	struct instance instance = { 0 };
	struct error err;
	int status = flags_parse(&flags, argc, argv);

	if (status != FLAGS_PROCEED)
		return status;
	if (!flags.check)
		log_sink_install();

	bool is_service = flags.source.path_is_optional && !flags.source.is_emulated_host &&
			  !flags.source.override_count;

	if (flags.instance && instance_init(&instance, &flags, &err) < 0) {
		log_error("%s", err.text);
		status = EX_CONFIG;
	} else {
		status = flags.check ? check(&flags, is_service) : run(&flags, &instance);
	}
	instance_release(&instance);
	return status;
}
