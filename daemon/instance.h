/*
 * One of a host's several daemons, named after its port. Its file and socket lie beside a plain
 * daemon's, and its state directory within that one's.
 */
#pragma once

#include "daemon/flags.h"

struct instance {
	char *port, *config_path, *socket, *state_dir;
	char *plain_state_dir;
};

/*
 * Points `flags` at the places of `flags->instance`, so `instance` must outlive their use. Changes
 * no file. Returns 0 or a negative errno; release a zeroed `instance` either way.
 */
int instance_init(struct instance *instance, struct flags *flags, struct error *err);
/* Logs which settings file the instance reads. */
void instance_log(const struct instance *instance);
void instance_release(struct instance *instance);
