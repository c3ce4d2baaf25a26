/*
 * `weftd --instance PORT`: one of several daemons on a host, named after its port. This module
 * derives the instance's paths. Its settings file and socket are in the same directories as a plain
 * daemon's, and its default state directory is inside the plain daemon's.
 */
#pragma once

#include "daemon/flags.h"

struct instance {
	char *port, *config_path, *socket, *state_dir;
	char *plain_state_dir;
};

/*
 * Overrides the port and the paths in `flags` with those of `flags->instance`. `flags` then points
 * into `instance`, which must outlive it. Returns 0 or a negative errno. `instance` must start
 * zeroed, and be released in either case.
 */
int instance_init(struct instance *instance, struct flags *flags, struct error *err);
/* Logs which settings file the instance reads. */
void instance_log(const struct instance *instance);
void instance_release(struct instance *instance);
