/*
 * Prometheus's format requires all series of a metric to be adjacent, so the ports are walked once
 * for each metric family. All labels come from one view. Counter values are read when their piece
 * is written.
 */
#include "daemon/http/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/record/record_drains.h"
#include "fabric/names.h"
#include "fabric/problem_summary.h"
#include "util/alloc.h"

/* The families that have a series for each port: first the counters, and then the link rate. */
enum { FAMILY_LINK_RATE = COUNTER_KINDS, PORT_FAMILIES };

struct scrape {
	struct manager *manager;
	struct view *view;
	bool begun;
	unsigned family;
	uint32_t port; /* The next port to write within the family. */
	struct problem_summary problems;
	size_t next_problem;
	char **node_labels; /* By node: its escaped name, once that has been needed. */
};

/* The caller frees the result. */
static char *escape(const char *text)
{
	char *escaped = xcalloc(2 * strlen(text) + 1, 1), *end = escaped;

	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			*end++ = '\\';
		*end++ = *text;
	}
	return escaped;
}

/* The node GUID and port number make each series unique, even if node descriptions are equal. */
static void write_place(struct evbuffer *out, const char *prefix, uint64_t guid, unsigned port,
			const char *escaped_name)
{
	evbuffer_add_printf(out, "%s%sguid=\"0x%016" PRIx64 "\",%sport=\"%u\",%snode=\"%s\"",
			    *prefix ? "," : "", prefix, guid, prefix, port, prefix, escaped_name);
}

static void declare(struct evbuffer *out, const char *name, const char *type, const char *help)
{
	evbuffer_add_printf(out, "# HELP weft_%s %s\n# TYPE weft_%s %s\n", name, help, name, type);
}

static void write_gauge(struct evbuffer *out, const char *name, uint64_t value, const char *help)
{
	declare(out, name, "gauge", help);
	evbuffer_add_printf(out, "weft_%s %" PRIu64 "\n", name, value);
}

static void write_counter(struct evbuffer *out, const char *name, uint64_t value, const char *help)
{
	declare(out, name, "counter", help);
	evbuffer_add_printf(out, "weft_%s %" PRIu64 "\n", name, value);
}

static void write_histogram(struct evbuffer *out, const char *name,
			    const struct histogram *durations, const char *help)
{
	declare(out, name, "histogram", help);
	for (unsigned i = 0; i < DURATION_BUCKETS; i++)
		evbuffer_add_printf(out, "weft_%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
				    (double)histogram_bound_us(i) / 1e6, durations->within[i]);
	evbuffer_add_printf(out, "weft_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name,
			    durations->count);
	evbuffer_add_printf(out, "weft_%s_sum %.6f\nweft_%s_count %" PRIu64 "\n", name,
			    (double)durations->total_us / 1e6, name, durations->count);
}

static void write_state(struct evbuffer *out, const struct sweep_status *status)
{
	unsigned standbys = 0;

	declare(out, "build_info", "gauge", "The version of weftd.");
	evbuffer_add_printf(out, "weft_build_info{version=\"%s\"} 1\n", PACKAGE_VERSION);
	declare(out, "state", "gauge", "1 for the state that this manager is in.");
	for (enum sm_state state = SM_NOT_ACTIVE; state <= SM_MASTER; state++)
		evbuffer_add_printf(out, "weft_state{state=\"%s\"} %d\n", sm_state_name(state),
				    status->state == state);
	write_gauge(out, "subnet_up", status->subnet_up,
		    "1 if this manager is master and has brought the subnet up.");
	for (size_t i = 0; i < status->manager_count; i++)
		standbys += status->managers[i].state == SM_STANDBY;
	write_gauge(out, "standbys", standbys, "Other managers that stand by.");
}

static void write_work(struct evbuffer *out, const struct sweep_status *status)
{
	write_histogram(out, "sweep_duration_seconds", &status->sweep_times,
			"How long sweeps took.");
	write_histogram(out, "repair_duration_seconds", &status->repair_times,
			"How long the sweeps took that rewrote routes of a running subnet.");
	write_counter(out, "smp_gets_total", status->smp_gets, "SMPs sent to read.");
	write_counter(out, "smp_sets_total", status->smp_sets, "SMPs sent to write.");
	write_counter(out, "smp_timeouts_total", status->smp_timeouts, "SMPs that got no answer.");
}

static void write_sa(struct evbuffer *out, struct sa_load load)
{
	write_counter(out, "sa_requests_total", load.requests, "SA requests received as master.");
	write_counter(out, "sa_dropped_requests_total", load.dropped,
		      "SA requests dropped because a queue was full.");
	write_counter(out, "sa_joins_without_group_total", load.joins_without_group,
		      "Routine joins of multicast groups that have no listener.");
	write_gauge(out, "sa_queue_bytes", load.queue_bytes, "Size of the SA requests that wait.");
}

static void write_census(struct evbuffer *out, const struct fabric *fabric)
{
	struct fabric_census census = fabric_census(fabric);

	write_gauge(out, "switches", census.switches, "Switches on the fabric.");
	write_gauge(out, "hosts", census.hosts, "Adapter ports on the fabric.");
	write_gauge(out, "routers", census.routers, "Router ports on the fabric.");
	write_gauge(out, "links", census.links, "Links on the fabric.");
	write_gauge(out, "inactive_links", census.inactive_links, "Links that are not Active.");
}

/* Problems of one kind and severity are adjacent in the summary. */
static void write_problem_counts(struct evbuffer *out, const struct problem_summary *summary)
{
	size_t alarms = 0, unlisted = 0, count = 0;

	declare(out, "problems", "gauge",
		"Problems by kind and severity, for those that there are.");
	for (size_t i = 0; i < summary->count; i++) {
		const struct problem *problem = &summary->list[i].problem;
		const struct problem *next =
			i + 1 < summary->count ? &summary->list[i + 1].problem : NULL;

		alarms += problem->severity != SEVERITY_NOTICE;
		unlisted += summary->list[i].is_unlisted;
		count++;
		if (next && next->kind == problem->kind && next->severity == problem->severity)
			continue;
		evbuffer_add_printf(out, "weft_problems{kind=\"%s\",severity=\"%s\"} %zu\n",
				    problem->kind, severity_name(problem->severity), count);
		count = 0;
	}
	write_gauge(out, "open_problems", alarms,
		    "Critical problems and warnings, as weftctl status counts them.");
	write_gauge(out, "unlisted_problems", unlisted,
		    "Those that status only counts, since there are too many of their kind.");
}

static void write_end(struct evbuffer *out, const char *prefix, const struct problem_end *end)
{
	char *name = escape(end->name);

	write_place(out, prefix, end->guid, end->port, name);
	free(name);
}

/* Two problems of one kind can have the same first place, or none, so the ID is a label too. */
static void write_problem(struct evbuffer *out, const struct problem *problem)
{
	const struct problem_place *place = problem->places.list;

	evbuffer_add_printf(out,
			    "weft_problem_start_time_seconds{id=\"%" PRIu64
			    "\",kind=\"%s\",severity=\"%s\"%s",
			    problem->serial + 1, problem->kind, severity_name(problem->severity),
			    place ? "," : "");
	if (place)
		write_end(out, "", &place->at);
	if (place && place->peer.guid)
		write_end(out, "peer_", &place->peer);
	evbuffer_add_printf(out, "} %" PRId64 "\n", problem->since_us / 1000000);
}

/* Returns false if the piece is full. */
static bool write_problems(struct scrape *scrape, struct evbuffer *out)
{
	for (; scrape->next_problem < scrape->problems.count; scrape->next_problem++) {
		const struct shown_problem *shown = &scrape->problems.list[scrape->next_problem];

		if (evbuffer_get_length(out) >= SCRAPE_PIECE_BYTES)
			return false;
		if (!shown->is_unlisted)
			write_problem(out, &shown->problem);
	}
	return true;
}

static void write_outages(struct evbuffer *out, struct manager *manager)
{
	struct evidence evidence = manager_evidence(manager);
	uint32_t latest;

	write_gauge(out, "lost_links", evidence_count_lost_links(&evidence, &latest),
		    "Links that weftd has seen since it started, and that are down now.");
	write_gauge(out, "drains", manager_record_drains(manager)->drains.count,
		    "Switches and cables that are drained or isolated.");
}

static void write_manager(const struct scrape *scrape, struct evbuffer *out)
{
	struct manager *manager = scrape->manager;

	write_state(out, manager_status(manager));
	write_problem_counts(out, &scrape->problems);
	write_outages(out, manager);
	write_census(out, scrape->view->fabric);
	write_gauge(out, "multicast_groups", manager_groups(manager)->count, "Multicast groups.");
	write_work(out, manager_status(manager));
	write_sa(out, manager_sa_load(manager));
	declare(out, "problem_start_time_seconds", "gauge",
		"When each listed problem began. The labels give its first place.");
}

static void write_port(struct scrape *scrape, struct evbuffer *out, const char *prefix,
		       uint32_t index)
{
	const struct fabric *fabric = scrape->view->fabric;
	const struct port *port = &fabric->ports[index];

	if (!scrape->node_labels[port->node])
		scrape->node_labels[port->node] = escape(node_name(fabric, port->node).text);
	write_place(out, prefix, fabric->nodes[port->node].guid, port->number,
		    scrape->node_labels[port->node]);
}

/* A port whose link is down keeps its last peer, so that its series goes on. */
static void write_link_labels(struct scrape *scrape, struct evbuffer *out, uint32_t port)
{
	uint32_t peer = scrape->view->fabric->ports[port].last_peer;

	write_port(scrape, out, "", port);
	if (peer != NO_INDEX)
		write_port(scrape, out, "peer_", peer);
}

static void write_link_rate(struct scrape *scrape, struct evbuffer *out)
{
	uint32_t index = scrape->port;
	const struct port *port = &scrape->view->fabric->ports[index];

	if (!index)
		declare(out, "port_rate_bytes_per_second", "gauge",
			"What the port's link can carry. The labels name its other end.");
	if (port->peer == NO_INDEX)
		return;
	evbuffer_add_printf(out, "weft_port_rate_bytes_per_second{");
	write_link_labels(scrape, out, index);
	evbuffer_add_printf(out, "} %" PRIu64 "\n", (uint64_t)port_rate_mbps(port) * (1000000 / 8));
}

static void write_port_counter(struct scrape *scrape, struct evbuffer *out)
{
	const struct counters *counters = manager_counters(scrape->manager);
	const struct fabric *fabric = scrape->view->fabric;
	const char *name = counter_name(scrape->family);
	uint32_t port = scrape->port;

	if (!port)
		evbuffer_add_printf(out,
				    "# HELP weft_port_%s_total The port's total of %s.\n"
				    "# TYPE weft_port_%s_total counter\n",
				    name, name, name);
	if (port >= counters->count || !counters->ports[port].read_us ||
	    !fabric_node_of(fabric, port)->present)
		return;
	evbuffer_add_printf(out, "weft_port_%s_total{", name);
	write_link_labels(scrape, out, port);
	evbuffer_add_printf(out, "} %" PRIu64 "\n", counters->ports[port].totals[scrape->family]);
}

bool scrape_write_piece(struct scrape *scrape, struct evbuffer *out)
{
	const struct fabric *fabric = scrape->view->fabric;

	if (!scrape->begun)
		write_manager(scrape, out);
	scrape->begun = true;
	if (!write_problems(scrape, out))
		return false;
	for (; scrape->family < PORT_FAMILIES; scrape->family++, scrape->port = 0) {
		for (; scrape->port < fabric->port_count; scrape->port++) {
			if (evbuffer_get_length(out) >= SCRAPE_PIECE_BYTES)
				return false;
			if (scrape->family == FAMILY_LINK_RATE)
				write_link_rate(scrape, out);
			else
				write_port_counter(scrape, out);
		}
	}
	return true;
}

struct scrape *scrape_create(struct manager *manager, bool with_ports)
{
	struct scrape *scrape = xcalloc(1, sizeof(*scrape));

	scrape->manager = manager;
	scrape->view = view_get(manager_view(manager));
	scrape->problems = problem_summary_of(manager_problems(manager));
	scrape->node_labels = xcalloc(scrape->view->fabric->node_count, sizeof(char *));
	/* A standby's data about ports is stale, and the master already exports the same ports. */
	if (!with_ports || manager_status(manager)->state != SM_MASTER)
		scrape->family = PORT_FAMILIES;
	return scrape;
}

void scrape_destroy(struct scrape *scrape)
{
	if (!scrape)
		return;
	for (uint32_t node = 0; node < scrape->view->fabric->node_count; node++)
		free(scrape->node_labels[node]);
	free(scrape->node_labels);
	problem_summary_release(&scrape->problems);
	view_put(scrape->view);
	free(scrape);
}
