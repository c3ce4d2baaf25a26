/* weftd's loop: the manager, with a real clock, port, worker, control socket and signals. */
#pragma once

#include <stdbool.h>

#include "config/config.h"
#include "routing/suppliers.h"

/*
 * Serves until told to stop or, with `once`, until the first sweep has finished. Takes `config`
 * and its `supply`, and borrows `source` to reload it. Returns the exit status, having logged any
 * failure.
 */
int service_run(struct config *config, struct supply *supply, const struct config_source *source,
		bool once);
