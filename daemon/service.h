/*
 * weftd's main loop. It runs the manager with a real clock, InfiniBand port, worker threads,
 * control socket and signals.
 */
#pragma once

#include <stdbool.h>

#include "config/config.h"
#include "daemon/state_lookup.h"
#include "sweep/status.h"

/*
 * Runs until a signal stops it or, with `once`, until service_once_is_over(). Takes ownership of
 * `config`, and borrows `source` for reloads. Returns the exit status, and logs any failure.
 */
int service_run(struct config *config, const struct config_source *source,
		const struct state_lookup *state, bool once);

/*
 * Returns whether `weftd --once` should exit. `waited_s` counts the seconds without a usable port,
 * and the seconds since the first sweep.
 */
bool service_once_is_over(const struct sweep_status *status, unsigned waited_s);
