/* weftd's loop: the manager, with a real clock, port, worker, control socket and signals. */
#pragma once

#include <stdbool.h>

#include "config/config.h"
#include "daemon/state_lookup.h"
#include "sweep/status.h"

/*
 * Serves until told to stop or, with `once`, until service_once_is_over(). Takes `config`
 * and borrows `source` to reload it. Returns the exit status, having logged any
 * failure.
 */
int service_run(struct config *config, const struct config_source *source,
		const struct state_lookup *state, bool once);

/* `waited_s` counts the seconds without a usable port, and those since the first sweep. */
bool service_once_is_over(const struct sweep_status *status, unsigned waited_s);
