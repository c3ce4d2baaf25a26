#include "daemon/unmanaged_ports.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define UNMANAGED "unmanaged-port"

/*
 * Reading a port's sysfs files sends commands to the adapter's firmware, so checks are rare while
 * all is well.
 */
enum { CALM_INTERVALS = 6 };

static void read_ports(struct sm_job *job)
{
	struct unmanaged_ports *check = CONTAINER_OF(job, struct unmanaged_ports, job);

	check->seen = port_list_unmanaged(&check->seen_count);
}

static bool is_listed(const struct unmanaged_port *list, size_t count, uint64_t guid)
{
	for (size_t i = 0; i < count; i++)
		if (list[i].guid == guid)
			return true;
	return false;
}

/* If a port on our own subnet stays in Init, the sweep reports a more precise problem. */
static bool is_on_our_subnet(const struct fabric *fabric, uint64_t guid)
{
	uint32_t port = fabric_port_by_guid(fabric, guid);

	return port != NO_INDEX &&
	       (port == fabric->own_port || fabric_is_live_end_port(fabric, port));
}

/*
 * Drops the ports that are on our subnet. A running sweep may be about to discover a port, so no
 * new port is kept during a sweep.
 */
static void keep_candidates(struct unmanaged_ports *check)
{
	const struct fabric *fabric = manager_view(check->manager)->fabric;
	bool is_sweeping = !manager_status(check->manager)->is_idle;
	size_t kept = 0;

	for (size_t i = 0; i < check->seen_count; i++) {
		uint64_t guid = check->seen[i].guid;

		if (!is_on_our_subnet(fabric, guid) &&
		    (!is_sweeping || is_listed(check->previous, check->previous_count, guid)))
			check->seen[kept++] = check->seen[i];
	}
	check->seen_count = kept;
}

static void warn(struct problems *problems, const struct unmanaged_port *port)
{
	problems_raise(problems, UNMANAGED, port->guid,
		       "this host's port %s:%d has a link and no subnet manager: %s",
		       port->at.device, port->at.number,
		       port->was_master ? "the one that ran on it has stopped"
					: "nothing has brought it up");
}

/*
 * A port is reported only after two checks in a row, because an SM elsewhere needs a moment to
 * bring a new link up.
 */
static void on_ports_read(struct sm_job *job)
{
	struct unmanaged_ports *check = CONTAINER_OF(job, struct unmanaged_ports, job);
	struct problems *problems = manager_problems(check->manager);

	if (!check->seen_count)
		check->rest_s *= CALM_INTERVALS;
	keep_candidates(check);
	for (size_t i = 0; i < check->previous_count; i++)
		if (!is_listed(check->seen, check->seen_count, check->previous[i].guid))
			problems_clear(problems, UNMANAGED, check->previous[i].guid);
	for (size_t i = 0; i < check->seen_count; i++)
		if (is_listed(check->previous, check->previous_count, check->seen[i].guid))
			warn(problems, &check->seen[i]);
	free(check->previous);
	check->previous = check->seen;
	check->previous_count = check->seen_count;
	check->is_reading = false;
}

void unmanaged_ports_tick(struct unmanaged_ports *check, struct control_host *host,
			  unsigned interval_s)
{
	if (check->is_reading || (check->rest_s && --check->rest_s))
		return;
	check->job = (struct sm_job){ read_ports, .done = on_ports_read };
	check->manager = host->manager;
	check->rest_s = interval_s;
	check->is_reading = true;
	host->offload(host, &check->job);
}

void unmanaged_ports_release(struct unmanaged_ports *check)
{
	free(check->previous);
}
