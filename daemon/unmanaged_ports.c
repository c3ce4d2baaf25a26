#include "daemon/unmanaged_ports.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define UNMANAGED "unmanaged-port"
#define SHARED_PREFIX "shared-prefix"

/*
 * Reading a port's sysfs files sends commands to the adapter's firmware, so checks are rare while
 * all is well.
 */
enum { CALM_INTERVALS = 6 };
/* The first checks do not wait that long, as the host's other subnets may be coming up too. */
enum { EARLY_CHECKS = 3 };

static void read_ports(struct sm_job *job)
{
	struct unmanaged_ports *check = CONTAINER_OF(job, struct unmanaged_ports, job);

	check->seen = port_list_unmanaged(&check->seen_count);
	check->active_count = 0;
	check->active = check->is_master ? port_list_active(&check->active_count) : NULL;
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
	struct error advice;

	error_format(&advice, "Start a manager on that port: `systemctl enable --now weftd@%s:%d`.",
		     port->at.device, port->at.number);
	problems_raise_at(problems, UNMANAGED, port->guid,
			  (struct problem_details){ .advice = advice.text },
			  "this host's port %s:%d has a link and no subnet manager: %s",
			  port->at.device, port->at.number,
			  port->was_master ? "the one that ran on it has stopped"
					   : "nothing has brought it up");
}

/*
 * Programs tell subnets apart by their prefixes. If this host manages both subnets, the mistake is
 * likely its own. A subnet that is managed elsewhere, as for storage, often has the default prefix
 * on purpose.
 */
static void check_prefixes(struct unmanaged_ports *check, struct problems *problems)
{
	const struct fabric *fabric = manager_view(check->manager)->fabric;
	uint64_t prefix = manager_config(check->manager)->subnet_prefix;
	struct guid_map sharing = { 0 };

	for (size_t i = 0; i < check->active_count; i++) {
		const struct active_port *port = &check->active[i];

		if (port->subnet_prefix != prefix || fabric_has_guid(fabric, port->guid))
			continue;
		guid_map_set(&sharing, port->guid, 0);
		problems_raise_at(problems, SHARED_PREFIX, port->guid,
				  (struct problem_details){ .severity = port->runs_manager
										? SEVERITY_WARNING
										: SEVERITY_NOTICE },
				  "this host's port %s:%d is on another subnet with the same "
				  "subnet_prefix, 0x%016" PRIx64
				  ", so MPI libraries cannot tell the "
				  "two subnets apart",
				  port->at.device, port->at.number, prefix);
	}
	problems_clear_except(problems, SHARED_PREFIX, &sharing);
	guid_map_clear(&sharing);
}

/*
 * A port is reported only after two checks in a row, because an SM elsewhere needs a moment to
 * bring a new link up.
 */
static void on_ports_read(struct sm_job *job)
{
	struct unmanaged_ports *check = CONTAINER_OF(job, struct unmanaged_ports, job);
	struct problems *problems = manager_problems(check->manager);

	if (++check->checks >= EARLY_CHECKS && !check->seen_count)
		check->rest_s *= CALM_INTERVALS;
	/* A sweep that is under way may be about to find the port on our subnet. */
	if (!check->is_master || manager_status(check->manager)->is_idle)
		check_prefixes(check, problems);
	free(check->active);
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
	check->is_master = manager_status(host->manager)->was_brought_up;
	host->offload(host, &check->job);
}

void unmanaged_ports_release(struct unmanaged_ports *check)
{
	free(check->previous);
}
