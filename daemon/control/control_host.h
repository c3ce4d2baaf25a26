/* What commands may ask of the daemon around them. */
#pragma once

#include <event2/event.h>

#include "daemon/manager/manager.h"

/* All is borrowed until call_queue_destroy(). */
struct control_host {
	struct event_base *base;
	struct manager *manager;
	/* As SIGHUP. Returns what `reloads_ended` will be once that reload has. */
	uint64_t (*reload)(struct control_host *host);
	/* A command has changed the manager: see that manager_run() is called soon. */
	void (*wake)(struct control_host *host);
	/* As sm_io.offload(), on a worker that routing does not use. call_queue_poll() follows. */
	void (*offload)(struct control_host *host, struct sm_job *job);
	/* "mlx5_0:1", or "" while there is no port. */
	const char *(*port_name)(struct control_host *host);
	/* What a reload would read, for the caller to own; or NULL, with the refusal in `err`. */
	struct config *(*read_config)(struct control_host *host, struct error *err);
	const struct command_handler *handlers; /* One for each command, and then one with none. */
	struct partition_mgr *partition_mgr; /* The manager's. */
	/* The shell's own, since they go by the time of day. Each may be NULL. */
	struct history *history;
	struct trace *trace;
	uint64_t reloads_ended;
	struct error reload_refusal; /* Of the last; empty if it worked. */
};
