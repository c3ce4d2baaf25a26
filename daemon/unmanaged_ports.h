/*
 * Warns of this host's other ports that have a link and no manager, which is how a second subnet
 * looks when only one daemon was started. sysfs is read on a worker, and no packet is sent.
 */
#pragma once

#include "daemon/control/control_host.h"
#include "mad/umad/umad_select.h"

/* Starts zeroed. */
struct unmanaged_ports {
	struct sm_job job;
	struct manager *manager;
	unsigned rest_s; /* Until the next look. */
	bool is_reading;
	struct orphan_port *seen, *previous; /* By this look, and by the one before. */
	size_t seen_count, previous_count;
};

/* Call once a second. It looks every `interval_s`, or less often while it finds nothing. */
void unmanaged_ports_tick(struct unmanaged_ports *check, struct control_host *host,
			  unsigned interval_s);
/* The host's worker must have finished. */
void unmanaged_ports_release(struct unmanaged_ports *check);
