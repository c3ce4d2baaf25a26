/*
 * Prometheus's format requires all series of a metric to be adjacent, so the ports are walked once
 * for each metric family. All labels come from one view. Counter values are read when their piece
 * is written.
 */
#include "daemon/http/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/names.h"
#include "util/alloc.h"

/* The families that have a series for each port: first the counters, and then the link rate. */
enum { FAMILY_LINK_RATE = COUNTER_KINDS, PORT_FAMILIES };

struct scrape {
	struct manager *manager;
	struct view *view;
	bool begun;
	unsigned family;
	uint32_t port; /* The next port to write within the family. */
};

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

static void write_problems(struct evbuffer *out, const struct problems *problems)
{
	size_t unlisted = 0;

	write_gauge(out, "open_problems", problems->count, "Problems that weftctl status counts.");
	declare(out, "problems", "gauge", "The same by kind, for the kinds that there are.");
	for (size_t i = 0; i < problems->kind_count; i++) {
		const struct problem_kind *kind = &problems->kinds[i];

		if (kind->count)
			evbuffer_add_printf(out, "weft_problems{kind=\"%s\"} %zu\n", kind->name,
					    kind->count);
		unlisted += problems_unlisted(kind);
	}
	write_gauge(out, "unlisted_problems", unlisted,
		    "Those that status only counts, since there are too many of their kind.");
}

static void write_manager(const struct scrape *scrape, struct evbuffer *out)
{
	struct manager *manager = scrape->manager;

	write_state(out, manager_status(manager));
	write_problems(out, manager_problems(manager));
	write_census(out, scrape->view->fabric);
	write_gauge(out, "multicast_groups", manager_groups(manager)->count, "Multicast groups.");
	write_work(out, manager_status(manager));
	write_sa(out, manager_sa_load(manager));
}

/* The node GUID and port number make each series unique, even if node descriptions are equal. */
static void write_port_labels(struct evbuffer *out, const char *prefix, const struct fabric *fabric,
			      uint32_t port)
{
	struct label name = node_name(fabric, fabric->ports[port].node);
	char escaped[2 * sizeof(name.text)], *end = escaped;

	for (const char *at = name.text; *at; at++) {
		if (*at == '"' || *at == '\\')
			*end++ = '\\';
		*end++ = *at;
	}
	*end = '\0';
	evbuffer_add_printf(out, "%sguid=\"0x%016" PRIx64 "\",%sport=\"%u\",%snode=\"%s\"", prefix,
			    fabric_node_of(fabric, port)->guid, prefix, fabric->ports[port].number,
			    prefix, escaped);
}

static void write_link_rate(struct evbuffer *out, const struct fabric *fabric, uint32_t index)
{
	const struct port *port = &fabric->ports[index];

	if (!index)
		declare(out, "port_rate_bytes_per_second", "gauge",
			"What the port's link can carry. The labels name its other end.");
	if (port->peer == NO_INDEX)
		return;
	evbuffer_add_printf(out, "weft_port_rate_bytes_per_second{");
	write_port_labels(out, "", fabric, index);
	evbuffer_add_printf(out, ",");
	write_port_labels(out, "peer_", fabric, port->peer);
	evbuffer_add_printf(out, "} %" PRIu64 "\n", (uint64_t)port_rate_mbps(port) * (1000000 / 8));
}

static void write_port_counter(const struct scrape *scrape, struct evbuffer *out)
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
	write_port_labels(out, "", fabric, port);
	evbuffer_add_printf(out, "} %" PRIu64 "\n", counters->ports[port].totals[scrape->family]);
}

bool scrape_write_piece(struct scrape *scrape, struct evbuffer *out)
{
	const struct fabric *fabric = scrape->view->fabric;

	if (!scrape->begun)
		write_manager(scrape, out);
	scrape->begun = true;
	for (; scrape->family < PORT_FAMILIES; scrape->family++, scrape->port = 0) {
		for (; scrape->port < fabric->port_count; scrape->port++) {
			if (evbuffer_get_length(out) >= SCRAPE_PIECE_BYTES)
				return false;
			if (scrape->family == FAMILY_LINK_RATE)
				write_link_rate(out, fabric, scrape->port);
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
	/* A standby's data about ports is stale, and the master already exports the same ports. */
	if (!with_ports || manager_status(manager)->state != SM_MASTER)
		scrape->family = PORT_FAMILIES;
	return scrape;
}

void scrape_destroy(struct scrape *scrape)
{
	if (!scrape)
		return;
	view_put(scrape->view);
	free(scrape);
}
