/*
 * Raises `unmanaged-port` for this host's other ports that have a link but no SM. That usually
 * means that the host is on a second subnet for which no daemon was started. A master also raises
 * `shared-prefix` for a port on another subnet that has our subnet prefix. A worker reads sysfs,
 * and no MAD is sent.
 */
#pragma once

#include "daemon/control/control_host.h"
#include "mad/umad/umad_select.h"

/* Starts zeroed. */
struct unmanaged_ports {
	struct sm_job job;
	struct manager *manager;
	unsigned rest_s; /* Seconds until the next check. */
	unsigned checks;
	bool is_reading, is_master;
	struct active_port *active; /* Read only by a master, and only valid during a check. */
	size_t active_count;
	/* The ports found by the current check, and by the previous one. */
	struct unmanaged_port *seen, *previous;
	size_t seen_count, previous_count;
};

/*
 * Call once a second. The ports are checked every `interval_s`, or less often while none is
 * unmanaged.
 */
void unmanaged_ports_tick(struct unmanaged_ports *check, struct control_host *host,
			  unsigned interval_s);
/* The job must have finished. */
void unmanaged_ports_release(struct unmanaged_ports *check);
