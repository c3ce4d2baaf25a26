/* A command's requests, which all go to the one daemon that its command line means. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "ctl/connection.h"
#include "ctl/daemons.h"
#include "ctl/table.h"

/* It is made when first needed, so a command that needs no daemon does not mind how many run. */
struct socket_choice {
	struct daemon_wish wish;
	char *chosen; /* NULL until then; for the struct's owner to free. */
};

/* Sets `socket->chosen` and returns NULL, or returns an error if no daemon fits or several do. */
json_t *socket_choose(struct socket_choice *socket, unsigned timeout_seconds);
/* As connection_ask() and connection_stream(), on that socket. */
json_t *request_send(struct socket_choice *socket, unsigned timeout_seconds, const char *command,
		     const json_t *args);
json_t *request_stream(struct socket_choice *socket, unsigned timeout_seconds, const char *command,
		       const struct item_taker *taker);
/*
 * For a command that sends its own packets: the port of the one daemon in the directory, so that
 * they go to its subnet; "" if there is none, or a socket was named. Fails if several run.
 */
int socket_local_port(const struct socket_choice *socket, unsigned timeout_seconds,
		      struct cell *port, struct error *err);
