/* The control socket: one JSON object a line, each way. */
#pragma once

#include <event2/event.h>

#include "daemon/manager.h"

/* What commands may ask of the daemon around them. All is borrowed until control_close(). */
struct control_host {
	struct event_base *base;
	struct manager *manager;
	/* As SIGHUP: returns 0, or a negative errno with the refusal in `err`. */
	int (*reload)(struct control_host *host, struct error *err);
	/* A command has changed the manager: see that manager_run() is called soon. */
	void (*wake)(struct control_host *host);
	/* "mlx5_0:1", or "" while there is no port. */
	const char *(*port_name)(struct control_host *host);
};

struct control;

/* NULL, with `err` filled in, if the path is unusable or another daemon listens there. */
struct control *control_open(struct control_host *host, const char *path, struct error *err);
/* Call after each manager_run(): answers clients that wait for a sweep. Cheap when none does. */
void control_poll(struct control *control);
/* Drops the clients and removes the socket. Accepts NULL. */
void control_close(struct control *control);
