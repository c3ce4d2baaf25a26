/* A request on the control socket, as the commands see it. */
#pragma once

#include "daemon/control/control_host.h"
#include "daemon/control/reply.h"

#include "sweep/admin_set.h"
#include "sweep/status.h"

/* One request being carried out. The caller sets the first two fields and zeroes the rest. */
struct call {
	struct control_host *host;
	bool trusted; /* May change things. */

	struct reply reply;
	/*
	 * Set by a command that cannot answer yet. Call it whenever the manager has run, until it
	 * returns true: it has then filled in the reply.
	 */
	bool (*finish)(struct call *call);
	/*
	 * Unless NULL, called once when the wait is over, also if the client has gone or its time
	 * is up. It frees what finish() needed, and takes back what should not outlast the call.
	 */
	void (*cancel)(struct call *call);

	/* For finish() and cancel(). */
	uint64_t awaited, began_us;

	struct {
		struct drain_trial trial;
		uint64_t lossy_rewrites; /* As in the status, when the change was made. */
		struct admin_set admin_set;
		bool forced;
	} steering;
	struct verify_job *verify_job;
	struct cmd_partition *partition;
	struct topology_json_job *topology_json;
};

/* One of a request's arguments, or NULL if it was not given. */
static inline const char *call_argument(const json_t *args, size_t index)
{
	return json_string_value(json_array_get(args, index));
}

/* Says `what`, and then the manager's own account of why. */
void call_refuse_with_reason(struct call *call, const char *what);
/* These two return whether they have refused. `action` completes "only root may ...". */
bool call_refuse_unless_trusted(struct call *call, const char *action);
bool call_refuse_unless_master(struct call *call);
/* Adds a warning to an answer, if any manager has not stored the change that it confirms. */
void reply_warn_of_standbys(struct reply *reply, const struct manager *manager);
