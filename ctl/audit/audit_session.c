#include "ctl/audit/audit_session.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/param.h>
#include <time.h>

#include "mad/infiniband/codec.h"
#include "mad/umad/umad_client.h"
#include "mad/umad/umad_port.h"
#include "mad/wire.h"
#include "sweep/perfmgr/perfmgr.h"
#include "util/alloc.h"

#define PROGRESS_INTERVAL_US SECONDS(2)

static uint64_t now_us(struct sm_io *io)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return SECONDS(now.tv_sec) + now.tv_nsec / 1000;
}

static int send_get(struct sm_io *io, const struct mad_packet *packet)
{
	struct audit_session *session = CONTAINER_OF(io, struct audit_session, io);
	struct mad_packet get = *packet;

	if (packet->bytes[MAD_METHOD] != UMAD_METHOD_GET)
		return -EPERM;
	if (!mad_is_smp(packet->bytes))
		get.address.pkey_index = session->pkey_index;
	session->gets++;
	return mad_port_send(session->port, &get);
}

int audit_session_open(struct audit_session *session, const struct port_choice *choice,
		       const struct config *config, uint64_t m_key, FILE *progress,
		       struct error *err)
{
	*session =
		(struct audit_session){ .io = { now_us, .send = send_get }, .progress = progress };

	int rc = local_default_pkey_index(&choice->gsi, &session->pkey_index, err)
			 ?: mad_port_open_client(choice, &session->port, err);

	if (rc)
		return rc;

	struct m_keys m_keys = { 0 };

	m_keys_set(&m_keys, m_key, NULL, 0);
	session->began_us = now_us(&session->io);
	audit_reader_init(&session->reader, &session->io, &infiniband_codec, config,
			  &session->problems, &m_keys);
	return 0;
}

void audit_session_close(struct audit_session *session)
{
	mad_port_close_at_exit(session->port);
	audit_reader_release(&session->reader);
	problems_release(&session->problems);
}

void audit_session_show(struct audit_session *session, const char *activity)
{
	struct fabric_census census = fabric_census(session->reader.survey.fabric);

	session->activity = activity;
	session->shown_us = now_us(&session->io);
	fprintf(session->progress, "%6.1f s  %s: %u switches, %u adapter ports, %" PRIu64 " Gets\n",
		(double)(session->shown_us - session->began_us) / 1e6, activity, census.switches,
		census.hosts, session->gets);
}

static void receive(void *context, const struct mad_packet *packet)
{
	struct audit_session *session = context;
	enum mad_kind kind = infiniband_codec.classify(packet);

	if (kind == MAD_SMP_REPLY)
		window_receive(session->reader.survey.window, packet);
	else if (kind == MAD_PERFORMANCE && session->perfmgr)
		perfmgr_receive(session->perfmgr, session->view, packet);
}

static int take_packets(struct audit_session *session, uint64_t deadline_us, const char *activity,
			struct error *err)
{
	uint64_t now = now_us(&session->io), show_us = session->shown_us + PROGRESS_INTERVAL_US;
	uint64_t until_us = MAX(MIN(deadline_us, show_us), now);
	struct pollfd events[PORT_QUEUE_COUNT];

	for (int queue = 0; queue < PORT_QUEUE_COUNT; queue++)
		events[queue] =
			(struct pollfd){ reader_event_fd(mad_port_reader(session->port, queue)),
					 .events = POLLIN };
	poll(events, ARRAY_SIZE(events), (int)howmany(until_us - now, 1000));
	for (int queue = 0; queue < PORT_QUEUE_COUNT; queue++)
		if (events[queue].revents)
			reader_deliver(mad_port_reader(session->port, queue), receive, session);
	if (now < show_us)
		return 0;
	audit_session_show(session, activity);

	int cause = mad_port_report(session->port).error;

	return cause ? error_set(err, -EIO, "the port has gone away: %s", strerror(-cause)) : 0;
}

int audit_session_run(struct audit_session *session, const char *activity, struct error *err)
{
	uint64_t deadline_us;
	int rc = 0;

	if (activity != session->activity)
		audit_session_show(session, activity);
	while (!rc && !audit_reader_run(&session->reader, &deadline_us))
		rc = take_packets(session, deadline_us, activity, err);
	return rc;
}

int audit_session_read_counters(struct audit_session *session, const struct view *view,
				struct counter_totals *totals, struct error *err)
{
	static const char activity[] = "reading error counters";
	uint64_t deadline_us;
	int rc = 0;

	session->perfmgr =
		perfmgr_create(&session->io, &infiniband_codec, totals, NULL, &session->problems);
	session->view = view;
	audit_session_show(session, activity);
	while (!rc && !perfmgr_read_once(session->perfmgr, view, &deadline_us))
		rc = take_packets(session, deadline_us, activity, err);
	perfmgr_destroy(session->perfmgr);
	session->perfmgr = NULL;
	return rc;
}
