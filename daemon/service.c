/*
 * Every callback that calls into the manager activates the `run` event afterwards. So one
 * manager_run() handles everything that arrived in a turn of the loop. The same event is also the
 * timer for the manager's next deadline.
 */
#include "daemon/service.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sysexits.h>

#include "daemon/commands/handlers.h"
#include "daemon/control/audit_trail.h"
#include "daemon/control/control.h"
#include "daemon/event_log.h"
#include "daemon/http/metrics_server.h"
#include "daemon/loop.h"
#include "daemon/manager/manager.h"
#include "daemon/port_keeper.h"
#include "daemon/reload.h"
#include "daemon/sd_notify.h"
#include "daemon/trace.h"
#include "daemon/unmanaged_ports.h"
#include "daemon/worker.h"
#include "util/alloc.h"
#include "util/log.h"

/*
 * How long --once waits for a usable port, and how long after the first sweep it waits for the
 * fabric to become quiet.
 */
enum { ONCE_PATIENCE_S = 5, ONCE_UNREST_S = 60 };
/* --once waits this much longer if routes are still being repaired after ONCE_UNREST_S. */
enum { ONCE_REPAIR_S = 10 };
/*
 * How long a stop waits for the handover. After that, the standby notices that our port has cleared
 * IsSM.
 */
enum { HANDOVER_PATIENCE_S = 2 };
/*
 * Before the handover, how long a stop waits for the last change to be stored and copied to the
 * standbys.
 */
enum { SETTLING_PATIENCE_S = 20 };

static const int handled_signals[] = { SIGHUP, SIGINT, SIGTERM };

/*
 * Each kind of job has its own thread, so that a long job cannot delay a repair, or a write that an
 * SA response waits for.
 */
enum { FOR_REPAIRS, FOR_BACKGROUND, FOR_COMMANDS, FOR_WRITES, FOR_FILES, WORKER_COUNT };

struct service {
	struct sm_io io;
	struct control_host host; /* Also holds the event base and the manager. */
	struct reloader reloader; /* Holds the running configuration. */
	const struct state_lookup *state;
	struct worker *workers[WORKER_COUNT];
	uint64_t jobs_offloaded;
	struct port_keeper *keeper;
	struct unmanaged_ports unmanaged_ports;
	struct call_queue *calls;
	struct control *control;
	struct event_log *event_log;
	struct trace trace;
	struct metrics_server *metrics;
	struct notifier *notifier;
	struct event *run, *second, *stop_timer, *signals[ARRAY_SIZE(handled_signals)];
	enum { RUNNING, SETTLING, HANDING_OVER } life;
	bool once;
	unsigned waited_s;
	int exit_status;
};

static int64_t io_time_of_day_us(struct sm_io *io)
{
	return loop_time_of_day_us();
}

static uint64_t io_now_us(struct sm_io *io)
{
	return loop_now_us();
}

static int io_send(struct sm_io *io, const struct mad_packet *packet)
{
	struct service *service = CONTAINER_OF(io, struct service, io);

	return service->keeper ? port_keeper_send(service->keeper, packet) : -ENODEV;
}

static void submit(struct service *service, unsigned worker, struct sm_job *job)
{
	service->jobs_offloaded++;
	worker_submit(service->workers[worker], job);
}

static void io_offload(struct sm_io *io, struct sm_job *job)
{
	submit(CONTAINER_OF(io, struct service, io), job->background ? FOR_BACKGROUND : FOR_REPAIRS,
	       job);
}

static void io_offload_write(struct sm_io *io, struct sm_job *job, bool is_bulk)
{
	submit(CONTAINER_OF(io, struct service, io), is_bulk ? FOR_FILES : FOR_WRITES, job);
}

static void host_offload(struct control_host *host, struct sm_job *job)
{
	submit(CONTAINER_OF(host, struct service, host), FOR_COMMANDS, job);
}

static void wake(struct control_host *host)
{
	event_active(CONTAINER_OF(host, struct service, host)->run, 0, 0);
}

static const char *port_name(struct control_host *host)
{
	return port_keeper_name(CONTAINER_OF(host, struct service, host)->keeper);
}

static struct config *read_config(struct control_host *host, struct error *err)
{
	return reloader_read_config(&CONTAINER_OF(host, struct service, host)->reloader, err);
}

static uint64_t reload(struct control_host *host)
{
	return reloader_request(&CONTAINER_OF(host, struct service, host)->reloader);
}

static void on_reloaded(struct reloader *reloader)
{
	struct service *service = CONTAINER_OF(reloader, struct service, reloader);

	metrics_server_listen(service->metrics, reloader->config->metrics_listen);
	event_log_note(service->event_log, "reload", "configuration reloaded");
}

static void leave_loop(struct service *service, int exit_status)
{
	service->exit_status = exit_status;
	event_base_loopbreak(service->host.base);
}

bool service_once_is_over(const struct sweep_status *status, unsigned waited_s)
{
	if (status->state == SM_STANDBY)
		return true;
	if (!status->sweeps)
		return status->is_idle && waited_s >= ONCE_PATIENCE_S;
	return status->is_idle ||
	       waited_s >= ONCE_UNREST_S + (status->routes_broken ? ONCE_REPAIR_S : 0);
}

static void end_once(struct service *service, const struct sweep_status *status)
{
	/* A master's `reason` only says why it is master. What went wrong is already in the log. */
	if (!status->subnet_up)
		log_error("the subnet was not brought up: %s",
			  status->state == SM_MASTER ? "see the warnings above" : status->reason);
	leave_loop(service, status->subnet_up ? EXIT_SUCCESS : EXIT_FAILURE);
}

/*
 * Whether the last change has been stored and copied to the standbys. A stop waits for that, so
 * that a change made by SIGHUP is as durable as one that weftctl confirmed.
 */
static bool is_settled(const struct service *service)
{
	return !service->reloader.is_running && !manager_standby_lags(service->host.manager);
}

/* From now on, the loop runs only for as long as a handover to a standby is in progress. */
static void begin_handing_over(struct service *service)
{
	service->life = HANDING_OVER;
	manager_set_yielding(service->host.manager, true);
	loop_start_timer(service->stop_timer, SECONDS(HANDOVER_PATIENCE_S));
	wake(&service->host);
}

static void on_run(evutil_socket_t fd, short what, void *context)
{
	struct service *service = context;
	uint64_t deadline_us = manager_run(service->host.manager), now_us = loop_now_us();
	const struct sweep_status *status = manager_status(service->host.manager);

	if (deadline_us == NO_DEADLINE)
		event_del(service->run);
	else
		loop_start_timer(service->run, deadline_us > now_us ? deadline_us - now_us : 0);
	event_log_follow(service->event_log, status, manager_view(service->host.manager)->fabric);
	notifier_show(service->notifier, status, port_keeper_name(service->keeper));
	if (service->life == SETTLING && is_settled(service))
		begin_handing_over(service);
	else if (service->life == HANDING_OVER && !status->handing_over)
		leave_loop(service, EXIT_SUCCESS);
	else if (service->once && service_once_is_over(status, service->waited_s))
		end_once(service, status);
	call_queue_poll(service->calls);
}

/* Returns false, and sets the exit status, if the daemon cannot go on. */
static bool tend_port(struct service *service, struct error *err)
{
	int rc = port_keeper_tend(service->keeper, err);

	/*
	 * The port appeared late, and has its state in another directory. That is rare, so we let
	 * systemd restart us rather than reopen the store.
	 */
	if (rc == -ESTALE)
		error_format(err, "%s, so weftd must be started again", err->text);
	if (rc < 0)
		service->exit_status = rc == -EEXIST ? EX_CONFIG : EXIT_FAILURE;
	return rc == 0;
}

static void on_second(evutil_socket_t fd, short what, void *context)
{
	struct service *service = context;
	const struct sweep_status *status;
	struct error err;

	event_log_tick(service->event_log);
	event_log_check_store(service->event_log, manager_problems(service->host.manager));
	trace_tick(&service->trace);
	if (!tend_port(service, &err)) {
		log_error("%s", err.text);
		leave_loop(service, service->exit_status);
		return;
	}
	metrics_server_listen(service->metrics, service->reloader.config->metrics_listen);
	unmanaged_ports_tick(&service->unmanaged_ports, &service->host,
			     service->reloader.config->sweep_interval_s);
	status = manager_status(service->host.manager);
	service->waited_s += status->is_idle || status->sweeps;
	if (service->once && service_once_is_over(status, service->waited_s))
		end_once(service, status);
}

static void on_stop_overdue(evutil_socket_t fd, short what, void *context)
{
	struct service *service = context;

	if (service->life == SETTLING) {
		log_warning("the last change was not stored and copied within %d s",
			    SETTLING_PATIENCE_S);
		begin_handing_over(service);
		return;
	}
	log_warning("no standby has taken the subnet within %d s", HANDOVER_PATIENCE_S);
	leave_loop(service, EXIT_SUCCESS);
}

static void begin_stopping(struct service *service)
{
	service->life = SETTLING;
	loop_start_timer(service->stop_timer, SECONDS(SETTLING_PATIENCE_S));
	wake(&service->host);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
	struct service *service = context;

	if (number == SIGHUP) {
		audit_trail_add_signal(&service->host, "SIGHUP", "reload");
		reload(&service->host);
		return;
	}
	log_info("stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
	if (service->once || service->life != RUNNING ||
	    manager_status(service->host.manager)->state != SM_MASTER)
		leave_loop(service, service->once ? EXIT_FAILURE : EXIT_SUCCESS);
	else
		begin_stopping(service);
}

static void create_events(struct service *service)
{
	struct event_base *base = loop_create_base();

	service->host.base = base;
	for (size_t i = 0; i < ARRAY_SIZE(handled_signals); i++)
		service->signals[i] =
			loop_watch(base, handled_signals[i], EV_SIGNAL, on_signal, service);
	service->run = loop_timer(base, on_run, service);
	service->second = loop_every(base, SECONDS(1), on_second, service);
	service->stop_timer = loop_timer(base, on_stop_overdue, service);
	service->notifier = notifier_create(base);
}

static void destroy_events(struct service *service)
{
	notifier_destroy(service->notifier);
	loop_free(service->stop_timer);
	loop_free(service->second);
	loop_free(service->run);
	for (size_t i = 0; i < ARRAY_SIZE(handled_signals); i++)
		loop_free(service->signals[i]);
	event_base_free(service->host.base);
}

/* Call this after manager_create(), which locks the state directory. */
static void open_history(struct service *service)
{
	struct control_host *host = &service->host;
	struct problems *problems = manager_problems(host->manager);

	host->history = history_open(service->reloader.config->state_dir, HISTORY_EVENTS);
	service->event_log = event_log_create(host->history, loop_time_of_day_us);
	host->event_log = service->event_log;
	event_log_note(service->event_log, "start", "weftd " PACKAGE_VERSION " started");
	manager_set_observer(host->manager,
			     (struct observer){ event_log_fabric_event, service->event_log });
	for (size_t i = 0; i < problems->count; i++)
		if (problems->list[i].is_logged)
			event_log_problem(service->event_log, &problems->list[i], true);
	problems->observe = event_log_problem;
	problems->observer = service->event_log;
}

static void close_history(struct service *service)
{
	manager_set_observer(service->host.manager, (struct observer){ 0 });
	manager_problems(service->host.manager)->observe = NULL;
	event_log_note(service->event_log, "stop", "weftd stopped");
	event_log_destroy(service->event_log);
	history_close(service->host.history);
}

/* The port is opened last, so that a failed start has no effect on the fabric. */
static bool start(struct service *service, struct error *err)
{
	struct control_host *host = &service->host;

	for (size_t i = 0; i < WORKER_COUNT; i++) {
		service->workers[i] = worker_create(host->base, service->run, err);
		if (!service->workers[i])
			return false;
	}
	host->manager = manager_create(&service->io, service->reloader.config, err);
	if (!host->manager)
		return false;
	open_history(service);
	host->partition_mgr = manager_partition_mgr(host->manager);
	service->metrics = metrics_server_create(host->base, host->manager);
	metrics_server_listen(service->metrics, service->reloader.config->metrics_listen);
	service->keeper = port_keeper_create(host->base, host->manager, service->reloader.config,
					     service->state, service->run);
	host->trace = &service->trace;
	port_keeper_set_trace(service->keeper, host->trace);
	host->handlers = command_handlers;
	service->calls = call_queue_create(host);
	service->control =
		control_open(host->base, service->calls, service->reloader.config->socket, err);
	return service->control && tend_port(service, err);
}

/* Repeats until no job is left, because a job's done() may submit a job to another worker. */
static void finish_jobs(struct service *service)
{
	uint64_t offloaded;

	do {
		offloaded = service->jobs_offloaded;
		for (size_t i = 0; i < WORKER_COUNT; i++)
			worker_finish(service->workers[i]);
	} while (offloaded != service->jobs_offloaded);
}

static void stop(struct service *service)
{
	service->reloader.is_stopped = true;
	port_keeper_destroy(service->keeper);
	service->keeper = NULL;
	control_close(service->control);
	call_queue_destroy(service->calls);
	trace_release(&service->trace);
	metrics_server_destroy(service->metrics);
	if (service->host.manager) {
		finish_jobs(service);
		manager_flush(service->host.manager);
		finish_jobs(service);
		unmanaged_ports_release(&service->unmanaged_ports);
		close_history(service);
		manager_destroy(service->host.manager);
	}
	for (size_t i = 0; i < WORKER_COUNT; i++)
		worker_destroy(service->workers[i]);
}

static void dispatch(struct service *service)
{
	uint64_t took_us;

	do {
		if (loop_run_turn(service->host.base, &took_us) < 0) {
			log_error("the event loop failed: %s", strerror(errno));
			return;
		}
		manager_note_turn(service->host.manager, took_us);
	} while (!event_base_got_break(service->host.base));
}

int service_run(struct config *config, const struct config_source *source,
		const struct state_lookup *state, bool once)
{
	struct service service = {
		.io = { .now_us = io_now_us,
			.send = io_send,
			.offload = io_offload,
			.offload_write = io_offload_write,
			.time_of_day_us = io_time_of_day_us },
		.host = { .reload = reload,
			  .read_config = read_config,
			  .wake = wake,
			  .port_name = port_name,
			  .offload = host_offload },
		.reloader = { &service.io, &service.host, source, config,
			      .on_reloaded = on_reloaded },
		.state = state,
		.once = once,
		.exit_status = EXIT_FAILURE,
	};
	struct error err;

	create_events(&service);
	if (start(&service, &err)) {
		notify_ready();
		dispatch(&service);
		notify_stopping();
	} else {
		log_error("%s", err.text);
	}
	stop(&service);
	destroy_events(&service);
	reloader_release(&service.reloader);
	return service.exit_status;
}
