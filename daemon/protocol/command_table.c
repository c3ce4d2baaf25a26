#include "daemon/protocol/command_table.h"

#include <string.h>

#include "fabric/cabling/lasting_kinds.h"

enum {
	MAX_SL = 15,
	MAX_MEMBERS_PER_REQUEST = 65536,
	MAX_NAMES_PER_REQUEST = 65536,
	MAX_HOSTLIST_BYTES = 65536
};

/* The order must match that of `levels` in daemon/commands/cmd_support.c. */
static const char *const log_levels[] = { "error", "warning", "info", "debug", NULL };
static const char *const lasting_kinds[] = { ACKNOWLEDGED_KINDS, NULL };

#define TEXT(...)                                  \
	{                                          \
		.type = ARGUMENT_TEXT, __VA_ARGS__ \
	}
#define OPTIONAL(key, word, line) TEXT(.name = (key), .placeholder = (word), .help = (line))
#define REQUIRED(key, word, line) \
	TEXT(.name = (key), .placeholder = (word), .help = (line), .is_required = true)
#define FLAG(key, line)                                                 \
	{                                                               \
		(key), ARGUMENT_FLAG, .help = (line), .is_option = true \
	}
#define MEMBERS(required, line)                                               \
	TEXT(.name = "members", .placeholder = "MEMBER", .help = (line),      \
	     .is_required = (required), .max_count = MAX_MEMBERS_PER_REQUEST, \
	     .names = NAMES_MEMBERS)
/* The nodes that a command shows. */
#define SHOWN(key, word, line, required)                                                      \
	TEXT(.name = (key), .placeholder = (word), .help = (line), .is_required = (required), \
	     .max_count = MAX_NAMES_PER_REQUEST, .max = MAX_HOSTLIST_BYTES)
/* The nodes that a command changes. */
#define CHANGED(key, word, line, ...)                                                    \
	TEXT(.name = (key), .placeholder = (word), .help = (line), .names = NAMES_NODES, \
	     __VA_ARGS__)

#define JOB_ID REQUIRED("id", "ID", "the job, as its scheduler calls it")
#define JOB_OPTION(line) TEXT(.name = "job", .placeholder = "ID", .help = (line), .is_option = true)
#define PARTITION_NAME REQUIRED("name", "NAME", "the partition")
#define NEW_MEMBER "a GUID, all or gpu[1-8]; limited unless =full follows"
#define LINK_END                                                                    \
	CHANGED("port", "NODE:PORT", "either end of the link", .is_required = true, \
		.max_count = MAX_NAMES_PER_REQUEST)
#define FORCE_CUT FLAG("force", "even if it is the manager's only path to a switch")
#define FORCE_LOSS FLAG("force", "even if packets are lost while the tables are rewritten")

/* Errors that several commands share. */
enum {
	OF_LOOKUP = ERROR_NOT_FOUND | ERROR_AMBIGUOUS,
	OF_SET = ERROR_NOT_FOUND | ERROR_USAGE | ERROR_LIMIT,
	OF_STATE = ERROR_NOT_MASTER | ERROR_NOT_READY,
	OF_READING = OF_STATE | ERROR_FAILED | ERROR_TIMEOUT,
	OF_DRAIN = ERROR_USAGE | OF_LOOKUP | OF_STATE | ERROR_UNSAFE | ERROR_FAILED | ERROR_TIMEOUT,
	OF_ADMIN_SET = ERROR_USAGE | ERROR_LIMIT | OF_LOOKUP | ERROR_NOT_MASTER | ERROR_CONFLICT |
		       ERROR_FAILED | ERROR_TIMEOUT,
	OF_PARTITION_EDIT = ERROR_USAGE | ERROR_NOT_FOUND | ERROR_LIMIT | OF_STATE |
			    ERROR_CONFLICT | ERROR_FAILED | ERROR_TIMEOUT,
};

const struct argument_spec audit_arguments[] = {
	TEXT(.name = "reason", .placeholder = "TEXT", .help = "why, for the audit trail",
	     .is_option = true, .max = MAX_REASON_BYTES),
	TEXT(.name = "on-behalf-of", .placeholder = "NAME",
	     .help = "who wants this; by default, whoever ran sudo or su", .is_option = true,
	     .max = MAX_PERSON_BYTES),
	{ 0 },
};

const struct command_spec command_table[] = {
	{ "status", "the manager's state, and what is wrong", .permission = PERMISSION_READ },
	{ "why", "what is wrong with these hosts, their leaves and their routes",
	  .permission = PERMISSION_READ, .shows_more_with = PERMISSION_PARTITIONS,
	  .errors = OF_SET | ERROR_TIMEOUT,
	  .arguments = { SHOWN("node", "NODE[:PORT]",
			       "a host with all its adapters, or gpu[001-064]", false),
			 JOB_OPTION("the hosts of this job") } },
	{ "path", "each hop between two nodes, or why there is no path",
	  .permission = PERMISSION_READ, .shows_more_with = PERMISSION_PARTITIONS,
	  .errors = OF_SET | ERROR_AMBIGUOUS | ERROR_DENIED | OF_READING,
	  .arguments = { REQUIRED("from", "FROM", "the source: a node, a port or a LID"),
			 REQUIRED("to", "TO", "the destination; two hosts are paired rail by rail"),
			 { "pkey", ARGUMENT_PKEY, "PKEY", "in this partition", .is_option = true },
			 { "service", ARGUMENT_TEXT, "ID",
			   "for this service ID, which may choose the SL", .is_option = true } } },
	{ "nodes", "switches, adapters and routers", .permission = PERMISSION_READ,
	  .errors = OF_SET | ERROR_NOT_READY | ERROR_FAILED | ERROR_TIMEOUT,
	  .arguments = { SHOWN("node", "NODE", "only these, even if they have left", false),
			 FLAG("cached", "on a standby: at once, without reading the fabric") } },
	{ "links", "cables, with state and rate", .permission = PERMISSION_READ,
	  .errors = OF_SET | ERROR_NOT_READY | ERROR_FAILED | ERROR_TIMEOUT,
	  .arguments = { SHOWN("node", "NODE[:PORT]", "only the cables of these nodes or ports",
			       false) } },
	{ "routes", "a summary of each switch, or one's forwarding table",
	  .permission = PERMISSION_READ,
	  .errors = OF_SET | ERROR_AMBIGUOUS | OF_STATE | ERROR_INVALID,
	  .arguments = { SHOWN("switch", "SWITCH", "show these switches' tables", false) } },
	{ "groups", "multicast groups, or one's members", .permission = PERMISSION_READ,
	  .errors = OF_LOOKUP | ERROR_USAGE | ERROR_NOT_READY,
	  .arguments = { OPTIONAL("group", "MGID|MLID", "show this group's members") } },
	{ "counters", "ports with errors, or one node's counters", .permission = PERMISSION_READ,
	  .errors = OF_SET,
	  .arguments = { SHOWN("node", "NODE[:PORT]", "show these ports, with errors or not",
			       false) } },
	{ "counters clear", "start the totals again from 0", .permission = PERMISSION_ADMIN,
	  .errors = OF_SET,
	  .arguments = { CHANGED("node", "NODE[:PORT]", "only the totals of these nodes or ports",
				 .max_count = MAX_NAMES_PER_REQUEST) } },
	{ "top", "the links with most errors, traffic and waiting", .permission = PERMISSION_READ,
	  .errors = OF_SET,
	  .arguments = { SHOWN("node", "NODE[:PORT]", "only the links of these nodes or ports",
			       false),
			 JOB_OPTION("only the links that this job uses") } },
	{ "events", "what has happened: links, switches, problems, repairs and changes",
	  .permission = PERMISSION_READ, .shows_more_with = PERMISSION_PARTITIONS,
	  .errors = OF_SET | ERROR_NOT_READY,
	  .arguments = { { "since", ARGUMENT_DURATION, "TIME", "only the last 90s, 15m, 1h or 7d",
			   .is_option = true },
			 { "node", ARGUMENT_TEXT, "NODE[:PORT]",
			   "only what concerns these nodes, even if they are gone",
			   .is_option = true, .max_count = MAX_NAMES_PER_REQUEST },
			 { "after", ARGUMENT_NUMBER, "ID",
			   "only what came after the event with this id", .is_option = true,
			   .max = INT64_MAX } } },

	{ "drains", "list what is drained, isolated or disabled", .short_form = "drain",
	  .permission = PERMISSION_READ },
	{ "drain", "move traffic off switches or cables", .permission = PERMISSION_ADMIN,
	  .errors = OF_DRAIN | ERROR_INVALID | ERROR_LIMIT,
	  .arguments = { CHANGED("node", "NODE[:PORT]", "a switch, or either end of a cable",
				 .is_required = true, .max_count = MAX_NAMES_PER_REQUEST),
			 FORCE_LOSS } },
	{ "undrain", "let traffic back", .permission = PERMISSION_ADMIN, .errors = OF_DRAIN,
	  .arguments = { CHANGED("node", "NODE[:PORT]", "what was drained", .is_required = true,
				 .max_count = MAX_NAMES_PER_REQUEST),
			 FORCE_LOSS } },
	{ "port disable", "take a link down, at its switch", .permission = PERMISSION_ADMIN,
	  .errors = OF_ADMIN_SET | ERROR_UNSAFE, .arguments = { LINK_END, FORCE_CUT } },
	{ "port enable", "let a disabled link come up", .permission = PERMISSION_ADMIN,
	  .errors = OF_ADMIN_SET,
	  .arguments = { LINK_END, FLAG("force", "has no effect, since this cuts nothing off") } },
	{ "port reset", "have a link train again", .permission = PERMISSION_ADMIN,
	  .errors = OF_ADMIN_SET | ERROR_UNSAFE, .arguments = { LINK_END, FORCE_CUT } },
	{ "led on", "light a node's LED, to find it in the rack", .permission = PERMISSION_ADMIN,
	  .errors = OF_ADMIN_SET,
	  .arguments = { CHANGED("node", "NODE", "a switch or an adapter", .is_required = true,
				 .max_count = MAX_NAMES_PER_REQUEST) } },
	{ "led off", "put a node's LED out", .permission = PERMISSION_ADMIN, .errors = OF_ADMIN_SET,
	  .arguments = { CHANGED("node", "NODE", "a switch or an adapter", .is_required = true,
				 .max_count = MAX_NAMES_PER_REQUEST) } },
	{ "sweep", "reread the whole fabric, and wait until that is done",
	  .permission = PERMISSION_ADMIN, .only_reads = true, .errors = OF_STATE | ERROR_TIMEOUT },
	{ "verify", "read the switches' tables back, and check and measure them",
	  .permission = PERMISSION_ADMIN, .only_reads = true, .errors = OF_READING },
	{ "rebalance", "solve the routes anew, and wait until they are written",
	  .permission = PERMISSION_ADMIN, .errors = OF_STATE | ERROR_TIMEOUT },
	{ "handover", "give the subnet to a standby, and yield until resume",
	  .permission = PERMISSION_ADMIN,
	  .errors = ERROR_NOT_MASTER | ERROR_CONFLICT | ERROR_FAILED | ERROR_TIMEOUT },
	{ "resume", "stand for election again, with our own priority",
	  .permission = PERMISSION_ADMIN },
	{ "reload", "reread the configuration", .permission = PERMISSION_ADMIN,
	  .errors = ERROR_RELOAD_REFUSED | ERROR_TIMEOUT,
	  .arguments = { FLAG("dry-run", "only show what a reload would change") } },
	{ "forget", "stop waiting for a manager that is gone for good",
	  .permission = PERMISSION_ADMIN,
	  .errors = OF_LOOKUP | ERROR_NOT_MASTER | ERROR_CONFLICT | ERROR_TIMEOUT,
	  .arguments = { CHANGED("manager", "MANAGER", "its name, or its port's GUID",
				 .is_required = true) } },
	{ "acknowledge", "accept what is lost or flaps, until it has come back",
	  .permission = PERMISSION_ADMIN,
	  .errors = OF_SET | ERROR_AMBIGUOUS | OF_STATE | ERROR_TIMEOUT,
	  .arguments = { CHANGED("nodes", "NODE[:PORT]", "the problems at these; hostlists too",
				 .max_count = MAX_NAMES_PER_REQUEST),
			 FLAG("all", "every problem that can be acknowledged"),
			 { "kind", ARGUMENT_CHOICE, "KIND", "only of this kind, such as lost-cable",
			   .is_option = true, .choices = lasting_kinds } } },
	{ "accept-cabling", "expect the cables as they are, and report any change",
	  .permission = PERMISSION_ADMIN,
	  .errors = ERROR_NOT_FOUND | OF_STATE | ERROR_CONFLICT | ERROR_TIMEOUT,
	  .arguments = { FLAG("drop", "expect no cabling any more") } },

	{ "job list", "list the jobs that have been announced", .short_form = "job",
	  .permission = PERMISSION_READ },
	{ "job show", "a job's expected bandwidth, and its worst links",
	  .permission = PERMISSION_READ, .errors = ERROR_NOT_FOUND | OF_STATE | ERROR_TIMEOUT,
	  .arguments = { JOB_ID } },
	{ "job start", "place a job's routes, and wait until they are written",
	  .permission = PERMISSION_JOBS,
	  .errors = OF_LOOKUP | OF_READING | ERROR_CONFLICT | ERROR_USAGE | ERROR_LIMIT,
	  .arguments = { JOB_ID,
			 TEXT(.name = "hosts", .placeholder = "HOSTLIST",
			      .help = "its hosts in rank order, or - for standard input",
			      .is_required = true, .max_count = MAX_NAMES_PER_REQUEST,
			      .max = REQUEST_MAX_BYTES),
			 FLAG("replace",
			      "end every job that has this ID or one of these hosts") } },
	{ "job end", "give a job's hosts the general routes again", .permission = PERMISSION_JOBS,
	  .errors = ERROR_NOT_FOUND | OF_READING | ERROR_LIMIT, .arguments = { JOB_ID } },
	{ "job sync", "start and end jobs, so that exactly these are running",
	  .permission = PERMISSION_JOBS,
	  .errors = OF_READING | ERROR_CONFLICT | ERROR_USAGE | ERROR_LIMIT,
	  .arguments = { TEXT(.name = "jobs", .placeholder = "JOB",
			      .help = "\"ID HOSTLIST\"; by default, each line of standard input",
			      .max_count = MAX_NAMES_PER_REQUEST, .max = REQUEST_MAX_BYTES),
			 TEXT(.name = "as-of", .placeholder = "TIME",
			      .help = "when the list was taken, as from date +%s.%N",
			      .is_option = true) } },

	{ "partition list", "list the partitions", .short_form = "partition",
	  .permission = PERMISSION_PARTITIONS, .only_reads = true, .errors = ERROR_NOT_FOUND,
	  .arguments = { OPTIONAL("name", "NAME", "only this one, with all its members") } },
	{ "partition create", "make a partition", .permission = PERMISSION_PARTITIONS,
	  .errors = OF_PARTITION_EDIT,
	  .arguments = { PARTITION_NAME,
			 { "pkey", ARGUMENT_PKEY, "PKEY", "its P_Key, such as 0x10",
			   .is_required = true },
			 MEMBERS(false, NEW_MEMBER),
			 FLAG("ipoib", "give it an IPoIB broadcast group"),
			 FLAG("index0", "put its key at index 0 of its members' P_Key tables"),
			 { "sl", ARGUMENT_NUMBER, "SL", "its service level, 0 to 15",
			   .is_option = true, .max = MAX_SL } } },
	{ "partition delete", "delete a partition that was made at run time",
	  .permission = PERMISSION_PARTITIONS, .errors = OF_PARTITION_EDIT,
	  .arguments = { PARTITION_NAME } },
	{ "partition add", "add members, or change their membership",
	  .permission = PERMISSION_PARTITIONS, .errors = OF_PARTITION_EDIT,
	  .arguments = { PARTITION_NAME, MEMBERS(true, NEW_MEMBER) } },
	{ "partition remove", "remove members", .permission = PERMISSION_PARTITIONS,
	  .errors = OF_PARTITION_EDIT,
	  .arguments = { PARTITION_NAME, MEMBERS(true, "spelt as it was added") } },
	{ "partition drop-kept", "drop the partitions that no file defines any more",
	  .permission = PERMISSION_PARTITIONS, .errors = OF_PARTITION_EDIT },

	{ "config", "the settings in force, without keys", .permission = PERMISSION_ADMIN,
	  .only_reads = true },
	{ "log-level show", "show the level of the daemon's log", .short_form = "log-level",
	  .permission = PERMISSION_READ },
	{ "log-level", "set the log's level, until the next reload", .permission = PERMISSION_ADMIN,
	  .arguments = { { "level", ARGUMENT_CHOICE, "LEVEL", "error, warning, info or debug",
			   .is_required = true, .choices = log_levels } } },

	/* The remaining commands only supply data, from which weftctl writes its files. */
	{ "backup", "the administrator's record and the LIDs, as the text of a backup",
	  .permission = PERMISSION_ADMIN, .only_reads = true },
	{ "capture", "the fabric, as the text of an ibnetdiscover file",
	  .permission = PERMISSION_READ, .errors = OF_READING },
	{ "opensm", "the files that OpenSM and ibdmchk read, which hold the M_Key",
	  .permission = PERMISSION_ADMIN, .only_reads = true, .errors = OF_READING },
	{ "report", "every node and cable, with routes and counters", .permission = PERMISSION_READ,
	  .errors = ERROR_NOT_FOUND | OF_READING,
	  .arguments = { JOB_OPTION("count only the routes of this job") } },
	{ "trace", "the latest MADs, with keys blanked", .permission = PERMISSION_ADMIN,
	  .only_reads = true, .errors = ERROR_NOT_READY,
	  .arguments = { { "from", ARGUMENT_NUMBER, "NUMBER", "the \"next\" of the previous answer",
			   .max = INT64_MAX } } },
	{ 0 },
};

const struct command_spec *command_find(const char *name)
{
	for (const struct command_spec *command = command_table; command->name; command++)
		if (!strcmp(command->name, name))
			return command;
	return NULL;
}

static const struct argument_spec *find_argument(const struct argument_spec *list, const char *name)
{
	for (const struct argument_spec *argument = list; argument->name; argument++)
		if (!strcmp(argument->name, name))
			return argument;
	return NULL;
}

const struct argument_spec *command_argument(const struct command_spec *command, const char *name)
{
	return find_argument(command->arguments, name)
		       ?: command_is_audited(command) ? find_argument(audit_arguments, name)
						      : NULL;
}

unsigned command_errors(const struct command_spec *command)
{
	/* A carrier gives ERROR_LIMIT if a request is too long, or there are too many clients. */
	return command->errors | ERROR_USAGE | ERROR_LIMIT | ERROR_DENIED;
}
