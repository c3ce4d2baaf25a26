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
/*
 * Before an instance's first run, moves in the state that a plain daemon has left for its port.
 * Returns 0, or a negative errno if starting would leave state behind that may be this port's.
 */
int instance_settle(const struct instance *instance, struct error *err);
void instance_release(struct instance *instance);
