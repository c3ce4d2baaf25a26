/* Chooses the daemon that the command line means, and sends all of a command's requests to it. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "ctl/connection.h"
#include "ctl/daemons.h"
#include "ctl/table.h"

/*
 * The daemon is chosen at the first request, so a command that sends none works however many
 * daemons are running.
 */
struct socket_choice {
	struct daemon_filter filter;
	/* The socket's path, or NULL until it is chosen. The struct's owner frees it. */
	char *chosen;
};

/* Sets `socket->chosen` and returns NULL, or returns an error if no daemon fits or several do. */
json_t *socket_choose(struct socket_choice *socket, unsigned timeout_seconds);
/* As connection_ask() and connection_stream(), on that socket. */
json_t *request_send(struct socket_choice *socket, unsigned timeout_seconds, const char *command,
		     const json_t *args);
json_t *request_stream(struct socket_choice *socket, unsigned timeout_seconds, const char *command,
		       const struct item_taker *taker);
/*
 * For a command that sends MADs itself: gives the local port of the running daemon, so that the
 * MADs go to that daemon's subnet. The port is "" if no daemon runs, or if --socket named a socket
 * and not a directory. Fails if several daemons run.
 */
int socket_local_port(const struct socket_choice *socket, unsigned timeout_seconds,
		      struct cell *port, struct error *err);
