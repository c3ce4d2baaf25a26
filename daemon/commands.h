/* From a request line to its reply. A new command is one row in the table in commands.c. */
#pragma once

#include "daemon/control_host.h"
#include "daemon/reply.h"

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

	/* For finish(). */
	uint64_t awaited;
	unsigned sweeps_asked;
	bool was_yielding;
	struct inspection *inspection;
	struct partition_call *partition;
	struct portrait_job *portrait;
};

/* Takes any bytes. Fills in the reply, which the caller releases, or else sets finish. */
void command_run(struct call *call, const char *line, size_t length);
/* Ends the wait for finish(), whether or not it has returned true. The reply stays. */
void command_end_wait(struct call *call);
