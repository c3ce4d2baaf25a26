/*
 * The audit trail. Each command that changes something becomes an event and a log line, which say
 * who asked for it, why, and how it ended. daemon/protocol/command_table.c declares which commands
 * those are, so no handler has to do anything.
 */
#pragma once

#include "daemon/control/control_host.h"
#include "daemon/control/reply.h"
#include "daemon/protocol/command_table.h"

struct audit_request {
	const struct command_spec *command;
	const char *who; /* A user's name, or a token's. */
	json_t *given; /* The arguments as they came. They have passed arguments_check(). */
};

/* Records a request whose handler has run. The reply is blank if the caller left before it. */
void audit_trail_add(struct control_host *host, const struct audit_request *request,
		     const struct reply *reply);
/* Records that a signal, such as "SIGHUP", has asked for what that command does. */
void audit_trail_add_signal(struct control_host *host, const char *signal, const char *command);
/* Who has asked, as "root" or "alice (as root)". The caller frees the text. */
char *audit_trail_asker(const struct audit_request *request);
