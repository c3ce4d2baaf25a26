/* The parts of the daemon that a command handler may use. weftd and the tests each fill one in. */
#pragma once

#include <event2/event.h>

#include "daemon/manager/manager.h"

/* Everything here is borrowed until call_queue_destroy(). */
struct control_host {
	struct event_base *base;
	struct manager *manager;
	/*
	 * Starts a reload, as SIGHUP does. Returns the value that `reloads_ended` will have once
	 * that reload is over.
	 */
	uint64_t (*reload)(struct control_host *host);
	/* Schedules a manager_run(). A handler calls this after it has changed the manager. */
	void (*wake)(struct control_host *host);
	/*
	 * Runs a job as sm_io.offload() does, but on a worker that routing does not use.
	 * call_queue_poll() is called after the job is done.
	 */
	void (*offload)(struct control_host *host, struct sm_job *job);
	/* The local port, such as "mlx5_0:1", or "" while the daemon has none. */
	const char *(*port_name)(struct control_host *host);
	/*
	 * Reads the configuration as a reload would, but does not load its routing file or plug-in.
	 * The caller owns the result, which is NULL with `err` filled in if the files are refused.
	 */
	struct config *(*read_config)(struct control_host *host, struct error *err);
	const struct command_handler *handlers; /* Ends with an entry whose command is NULL. */
	struct partition_mgr *partition_mgr; /* Belongs to the manager. */
	/*
	 * These three belong to weftd and not to the manager, since they use the time of day. Each
	 * may be NULL.
	 */
	struct history *history;
	struct event_log *event_log;
	struct trace *trace;
	uint64_t reloads_ended;
	struct error reload_refusal; /* Why the last reload was refused; empty if it succeeded. */
};
