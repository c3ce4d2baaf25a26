/* The control socket: one JSON object a line, each way. */
#pragma once

#include "daemon/control/control_host.h"

/* weftctl(8) states these. Root and the daemon's user are trusted, and counted apart. */
enum {
	CONTROL_MAX_REQUEST = 4096, /* Bytes, with the newline. */
	CONTROL_MAX_CLIENTS = 64, /* Trusted ones, and as many others. */
	CONTROL_MAX_CLIENTS_PER_USER = 16, /* Of a user who is not trusted. */
	CONTROL_MAX_VIEWS = 4, /* Held for trusted clients, and as many for others. */
	CONTROL_IDLE_SECONDS = 60,
	CONTROL_WAIT_SECONDS = 600, /* For a command to finish. */
};

struct control;

/* NULL, with `err` filled in, if the path is unusable or another daemon listens there. */
struct control *control_open(struct control_host *host, const char *path, struct error *err);
/* Call after each manager_run(): answers clients that wait for a sweep. Cheap when none does. */
void control_poll(struct control *control);
/* Drops the clients and removes the socket. Accepts NULL. */
void control_close(struct control *control);
