/*
 * The control socket: the unix socket on which weftctl and scripts reach the daemon. It carries one
 * JSON object a line, each way. Root and the daemon's user hold every permission, the scheduler's
 * user may read and announce jobs, and other users may only read.
 */
#pragma once

#include "daemon/control/call_queue.h"

/* weftctl(8) states these limits. Privileged clients are those of root and the daemon's user. */
enum {
	/* Bytes, with the newline, for a user who may only read. Others have REQUEST_MAX_BYTES. */
	CONTROL_MAX_REQUEST = 65536,
	CONTROL_MAX_CLIENTS = 64, /* Counted separately for privileged clients and for others. */
	CONTROL_MAX_CLIENTS_PER_USER = 16, /* For a user who is not privileged. */
	CONTROL_MAX_SCHEDULER_CLIENTS = 256, /* A scheduler can start many jobs at once. */
	CONTROL_IDLE_SECONDS = 60,
};

struct control;

/* Returns NULL, with `err` filled in, if the path is unusable or another daemon listens there. */
struct control *control_open(struct event_base *base, struct call_queue *calls, const char *path,
			     struct error *err);
/* Drops the clients and removes the socket. Accepts NULL. */
void control_close(struct control *control);
