#include "daemon/port_keeper.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/loop.h"
#include "mad/umad/sysfs.h"
#include "mad/umad/umad_port.h"
#include "util/alloc.h"
#include "util/log.h"

struct port_keeper {
	struct event_base *base;
	struct manager *manager;
	struct event *after;
	struct trace *trace; /* May be NULL. */
	char *wanted_name;
	uint64_t wanted_guid;
	struct state_lookup state;

	struct mad_port *port; /* NULL while no port is open. */
	struct event *readable[PORT_QUEUE_COUNT];
	struct device_port at;
	/* The open port's name and GUID. The name is empty while no port is open. */
	struct port_mark mark;
	/* The last reason given to the manager for having no port. Empty while a port is open. */
	struct error absence;
};

static void pass_on(void *context, const struct mad_packet *packet)
{
	struct port_keeper *keeper = context;

	trace_add(keeper->trace, packet, false);
	manager_receive(keeper->manager, packet);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	struct port_keeper *keeper = context;

	for (int queue = 0; queue < PORT_QUEUE_COUNT; queue++) {
		struct reader *reader = mad_port_reader(keeper->port, queue);

		if (reader_event_fd(reader) == fd)
			reader_deliver(reader, pass_on, keeper);
	}
	event_active(keeper->after, 0, 0);
}

static void report_absence(struct port_keeper *keeper, const struct error *why)
{
	if (!strcmp(keeper->absence.text, why->text))
		return;
	keeper->absence = *why;
	manager_port_closed(keeper->manager, why->text);
	event_active(keeper->after, 0, 0);
}

static void adopt(struct port_keeper *keeper, const struct port_choice *choice)
{
	struct port_mark stored = port_mark_read(keeper->state.directory);

	/*
	 * From now on only the GUID counts. Names can change when a driver reloads, and another
	 * port may be on another subnet.
	 */
	keeper->wanted_name[0] = '\0';
	keeper->wanted_guid = choice->guid;
	keeper->absence.text[0] = '\0';
	keeper->at = choice->smi;
	keeper->mark = port_mark_of(choice);
	for (int queue = 0; queue < PORT_QUEUE_COUNT; queue++)
		keeper->readable[queue] = loop_watch(
			keeper->base, reader_event_fd(mad_port_reader(keeper->port, queue)),
			EV_READ, on_readable, keeper);
	log_info("using port %s, GUID 0x%016" PRIx64, keeper->mark.name, choice->guid);
	if (stored.guid != choice->guid || strcmp(stored.name, keeper->mark.name) != 0)
		manager_mark_port(keeper->manager, &keeper->mark);
	manager_port_opened(keeper->manager);
	event_active(keeper->after, 0, 0);
}

/* Stops reading from the port, and returns it for the caller to close. */
static struct mad_port *detach_port(struct port_keeper *keeper)
{
	struct mad_port *port = keeper->port;

	for (int queue = 0; queue < PORT_QUEUE_COUNT; queue++)
		loop_free(keeper->readable[queue]);
	keeper->port = NULL;
	keeper->mark.name[0] = '\0';
	return port;
}

static int try_to_open(struct port_keeper *keeper, struct error *err)
{
	struct port_choice choice;
	struct port_wish wish = { keeper->wanted_name, keeper->wanted_guid };
	int rc = state_lookup_run(&keeper->state, wish, &choice, err)
			 ?: port_check_planes(&choice, err);

	if (rc == 0)
		rc = mad_port_open(&choice, &keeper->port, err);
	if (rc == 0)
		adopt(keeper, &choice);
	if (rc != -ENODEV)
		return rc;
	report_absence(keeper, err);
	return 0;
}

/* udev and `rdma dev set` can rename a device while we have it open. */
static void follow_renaming(struct port_keeper *keeper)
{
	struct port_choice choice;
	struct error absent;

	if (sysfs_ports(keeper->at.device) ||
	    port_select(&(struct port_wish){ "", keeper->wanted_guid }, &choice, &absent) < 0 ||
	    !strcmp(choice.smi.device, keeper->at.device))
		return;
	log_info("%s has been renamed to %s", keeper->at.device, choice.smi.device);
	keeper->at = choice.smi;
	keeper->mark = port_mark_of(&choice);
	event_active(keeper->after, 0, 0);
}

static void check_health(struct port_keeper *keeper)
{
	struct reader_health health = mad_port_report(keeper->port);
	struct error why;

	if (health.shed)
		log_warning("the SA is overloaded: %" PRIu64 " requests were dropped", health.shed);
	if (health.oversized)
		log_warning("%" PRIu64 " requests of more than %d bytes were dropped",
			    health.oversized, MAD_RECEIVE_MAX);
	if (!health.error) {
		follow_renaming(keeper);
		return;
	}
	error_format(&why, "port %s has gone away: %s", keeper->mark.name, strerror(-health.error));
	mad_port_close(detach_port(keeper));
	report_absence(keeper, &why);
}

int port_keeper_tend(struct port_keeper *keeper, struct error *err)
{
	if (!keeper->port)
		return try_to_open(keeper, err);
	check_health(keeper);
	return 0;
}

struct port_keeper *port_keeper_create(struct event_base *base, struct manager *manager,
				       const struct config *config,
				       const struct state_lookup *state, struct event *after)
{
	struct port_keeper *keeper = xcalloc(1, sizeof(*keeper));

	keeper->base = base;
	keeper->manager = manager;
	keeper->after = after;
	keeper->wanted_name = xstrdup(config->port);
	keeper->wanted_guid = config->guid;
	keeper->state = *state;
	return keeper;
}

void port_keeper_destroy(struct port_keeper *keeper)
{
	if (!keeper)
		return;
	if (keeper->port)
		mad_port_close_at_exit(detach_port(keeper));
	free(keeper->wanted_name);
	free(keeper);
}

void port_keeper_set_trace(struct port_keeper *keeper, struct trace *trace)
{
	keeper->trace = trace;
}

int port_keeper_send(struct port_keeper *keeper, const struct mad_packet *packet)
{
	int rc = keeper->port ? mad_port_send(keeper->port, packet) : -ENODEV;

	if (rc == 0)
		trace_add(keeper->trace, packet, true);
	return rc;
}

const char *port_keeper_name(const struct port_keeper *keeper)
{
	return keeper->mark.name;
}
