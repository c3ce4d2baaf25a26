#include "daemon/unmanaged_ports.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define UNMANAGED "unmanaged-port"

/* Each look costs every adapter some firmware commands, so they are rare while all is well. */
enum { CALM_INTERVALS = 6 };

static void look(struct sm_job *job)
{
	struct unmanaged_ports *watch = CONTAINER_OF(job, struct unmanaged_ports, job);

	watch->seen = port_list_orphans(&watch->seen_count);
}

static bool is_listed(const struct orphan_port *list, size_t count, uint64_t guid)
{
	for (size_t i = 0; i < count; i++)
		if (list[i].guid == guid)
			return true;
	return false;
}

/* If such a port stays in Init, the sweep has a better word for it. */
static bool is_on_our_subnet(const struct fabric *fabric, uint64_t guid)
{
	uint32_t port = fabric_port_by_guid(fabric, guid);

	return port != NO_INDEX &&
	       (port == fabric->own_port || fabric_is_live_end_port(fabric, port));
}

/* A sweep that is under way may be about to find the port, so it adds no suspect. */
static void keep_suspects(struct unmanaged_ports *watch)
{
	const struct fabric *fabric = manager_view(watch->manager)->fabric;
	bool is_sweeping = !manager_status(watch->manager)->is_idle;
	size_t kept = 0;

	for (size_t i = 0; i < watch->seen_count; i++) {
		uint64_t guid = watch->seen[i].guid;

		if (!is_on_our_subnet(fabric, guid) &&
		    (!is_sweeping || is_listed(watch->suspects, watch->suspect_count, guid)))
			watch->seen[kept++] = watch->seen[i];
	}
	watch->seen_count = kept;
}

static void warn(struct problems *problems, const struct orphan_port *port)
{
	problems_raise(problems, UNMANAGED, port->guid,
		       "this host's port %s:%d has a link and no subnet manager: %s",
		       port->at.device, port->at.number,
		       port->was_master ? "the one that ran on it has stopped"
					: "nothing has brought it up");
}

/* It takes two looks running, as a manager elsewhere needs a moment for a new link. */
static void judge(struct sm_job *job)
{
	struct unmanaged_ports *watch = CONTAINER_OF(job, struct unmanaged_ports, job);
	struct problems *problems = manager_problems(watch->manager);

	if (!watch->seen_count)
		watch->rest_s *= CALM_INTERVALS;
	keep_suspects(watch);
	for (size_t i = 0; i < watch->suspect_count; i++)
		if (!is_listed(watch->seen, watch->seen_count, watch->suspects[i].guid))
			problems_clear(problems, UNMANAGED, watch->suspects[i].guid);
	for (size_t i = 0; i < watch->seen_count; i++)
		if (is_listed(watch->suspects, watch->suspect_count, watch->seen[i].guid))
			warn(problems, &watch->seen[i]);
	free(watch->suspects);
	watch->suspects = watch->seen;
	watch->suspect_count = watch->seen_count;
	watch->is_looking = false;
}

void unmanaged_ports_tick(struct unmanaged_ports *watch, struct control_host *host,
			  unsigned interval_s)
{
	if (watch->is_looking || (watch->rest_s && --watch->rest_s))
		return;
	watch->job = (struct sm_job){ look, .done = judge };
	watch->manager = host->manager;
	watch->rest_s = interval_s;
	watch->is_looking = true;
	host->offload(host, &watch->job);
}

void unmanaged_ports_release(struct unmanaged_ports *watch)
{
	free(watch->suspects);
}
