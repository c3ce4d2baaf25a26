/*
 * One request while it is carried out, whichever carrier (such as the control socket) brought it.
 * call_start() checks the caller's permission and the arguments against
 * daemon/protocol/command_table.c, and then runs the command's handler. So a handler finds only
 * arguments that it has declared, each of the declared type.
 */
#pragma once

#include "daemon/control/audit_trail.h"
#include "daemon/control/control_host.h"
#include "daemon/control/reply.h"
#include "daemon/protocol/command_table.h"
#include "fabric/jobs.h"
#include "fabric/lookup.h"

/* The sender of a request, as the carrier has identified it. */
struct caller {
	unsigned permissions; /* A set of enum permission. */
	const char *who_may; /* Goes into the error "permission denied: only ... may run". */
	/* For the audit trail: a user's name, or a token's. It must outlast the call. */
	const char *who;
};

/* The carrier sets `host`, and zeroes the rest. */
struct call {
	struct control_host *host;
	const struct command_spec *command; /* NULL if the request named no command. */
	json_t *args; /* From arguments_check(). Handlers read it with call_text() and the like. */
	struct audit_request audit; /* Its `given` is NULL unless the call is to be audited. */
	bool shows_more; /* The caller holds the command's `shows_more_with` permission. */
	struct reply reply;

	/*
	 * A handler that cannot answer yet sets finish(). It is called after each manager_run(),
	 * until it fills in the reply and returns true. It may set `finish` to another function,
	 * for the next stage.
	 */
	bool (*finish)(struct call *call);
	/*
	 * If set, this is called once when the call ends, whether it has finished, timed out or
	 * lost its client. It undoes whatever must not outlast the call, and frees what the members
	 * of `state` point to.
	 */
	void (*cancel)(struct call *call);
	void *state; /* The handler's own allocation, or NULL. It is freed after cancel(). */
};

struct command_handler {
	const char *command;
	void (*run)(struct call *call); /* Fills in the reply, or sets finish(). */
};

/* For carriers */

/* Fills in the reply, or sets finish(). `args` is an object of named arguments, or NULL. */
void call_start(struct call *call, const struct caller *caller, const struct command_spec *command,
		const json_t *args);
/*
 * Ends the call, whether or not finish() has returned true, and enters a change in the audit trail.
 * The reply stays for the carrier.
 */
void call_end(struct call *call);

/* For handlers: the arguments, by their declared names. They are valid until the call ends. */

/* NULL if the argument was not given. */
const char *call_text(const struct call *call, const char *name);
bool call_flag(const struct call *call, const char *name);
/* Reads a number, duration, choice or P_Key. Returns `absent` if the argument was not given. */
int64_t call_number(const struct call *call, const char *name, int64_t absent);
/* A JSON array, or NULL if the argument was not given. */
const json_t *call_list(const struct call *call, const char *name);

/* For handlers: common steps */

/* Sets finish(), and schedules a manager_run(), after which finish() is first called. */
void call_wait(struct call *call, bool (*finish)(struct call *call));
/* Refuses with the text `what`, followed by the reason that status gives for the SM's state. */
void call_refuse_with_reason(struct call *call, enum error_code code, const char *what);
/* Refuses the call because fabric_lookup() failed with `rc` and `err`. */
void call_refuse_lookup(struct call *call, int rc, const struct error *err);
/* These two return true if they have refused the call. */
bool call_refuse_unless_master(struct call *call);
bool call_refuse_unless_routed(struct call *call);
/*
 * Finds the one node or port that the argument `name` names. If there is none or several, refuses
 * the call and returns false.
 */
bool call_lookup(struct call *call, const char *name, struct place *place);
/*
 * Finds all that the list argument `name` names. Returns false, having refused the call and left
 * the set empty, if a word is malformed or the names are too many. The caller releases the set.
 */
bool call_find_set(struct call *call, const char *name, struct place_set *set);
/* The same in another fabric than the view's. */
bool call_find_set_in(struct call *call, const char *name, const struct fabric *fabric,
		      struct place_set *set);
/*
 * As call_find_set(), but also by the names in the known cabling, which outlast a restart and a
 * host's reboot. `earlier` gets the places in the known cabling whose nodes the view lacks. A name
 * is unknown only if both lack it. The caller releases both sets.
 */
bool call_find_known(struct call *call, const char *name, struct place_set *set,
		     struct place_set *earlier);
/*
 * For a listing: sets the reply's `ports` to what the list argument `name` names, if it was given,
 * and starts the reply's head, with the names that match nothing. Returns false, having refused the
 * call, if nothing matches at all.
 */
bool call_select_ports(struct call *call, const char *name);
/* The same in another fabric than the view's. */
bool call_select_ports_in(struct call *call, const char *name, const struct fabric *fabric);
/* As call_find_set(), for a command that changes something: an unknown or ambiguous name is refused
 * too. */
bool call_lookup_set(struct call *call, const char *name, struct place_set *set);
/* Adds to the list `warnings` in the reply's head, which must exist. */
__attribute__((format(printf, 2, 3))) void call_warn(struct call *call, const char *format, ...);
/* Borrows the running job that the argument `name` names, or refuses the call and gives NULL. */
const struct job *call_find_job(struct call *call, const char *name);
/*
 * If the option "job" was given, adds that job's hosts to the list "node", and sets `*job`, which
 * is NULL otherwise. Returns false if it has refused the call.
 */
bool call_expand_job(struct call *call, const struct job **job);
/* Adds a warning to the reply, if a standby has not stored the change that the reply confirms. */
void call_warn_of_standbys(struct call *call);
