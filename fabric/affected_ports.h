/* The ports that one cause affects, for a problem or a warning that names them all at once. */
#pragma once

#include "fabric/problems.h"
#include "util/error.h"

/* Starts zeroed. The owner frees `ports`. */
struct affected_ports {
	uint32_t *ports;
	size_t count, capacity;
};

void affected_ports_add(struct affected_ports *affected, uint32_t port);
/* `h1:1 (0x...)` for one port. Several go without GUIDs, and end in `and 12 more` if need be. */
struct error affected_ports_names(const struct affected_ports *affected,
				  const struct fabric *fabric);
/* The caller owns the result. */
struct problem_places affected_ports_places(const struct affected_ports *affected,
					    const struct fabric *fabric);
