#include "sim/program/commands.h"

#include "sim/program/cmd_add.h"
#include "sim/program/cmd_faults.h"
#include "sim/program/cmd_reports.h"
#include "util/alloc.h"

static const struct command {
	const char *name, *args;
	size_t min_args, max_args;
	command_fn *run;
	const char *summary; /* NULL hides a command that only `weftsim exec` sends. */
} commands[] = {
	{ "unlink", "NODE[:PORT]", 1, 1, cmd_unlink, "pull a cable, or all of a node's" },
	{ "relink", "NODE[:PORT]", 1, 1, cmd_relink, "put pulled cables back" },
	{ "link", "NODE:PORT NODE:PORT", 2, 2, cmd_link, "plug a new cable in" },
	{ "add", "switch|adapter NAME PORTS [GUID]", 3, 4, cmd_add, "add a node, without cables" },
	{ "add-rack", "LEAF NAME HOST-PREFIX", 3, 3, cmd_add_rack,
	  "add a leaf and hosts, cabled like LEAF" },
	{ "replace", "NODE [GUID]", 1, 2, cmd_replace, "move its cables to a factory-new node" },
	{ "flap", "NODE:PORT [COUNT [PERIOD]]", 1, 3, cmd_flap, "take a link down and up" },
	{ "degrade", "NODE:PORT [WIDTH]", 1, 2, cmd_degrade, "narrow a link; 0 restores it" },
	{ "errors", "NODE:PORT COUNTER [AMOUNT]", 2, 3, cmd_errors, "add to an error counter" },
	{ "trap", "NODE[:PORT] NUMBER", 2, 2, cmd_trap, "send a trap" },
	{ "reboot", "NODE [TIME]", 1, 2, cmd_reboot, "lose all that was programmed" },
	{ "mute", "NODE", 1, 1, cmd_mute, "forward, but answer nothing" },
	{ "unmute", "NODE", 1, 1, cmd_unmute, "answer again" },
	{ "loss", "NODE|all REQUESTS [REPLIES]", 2, 3, cmd_loss, "lose these shares of MADs" },
	{ "delay", "NODE|all TIME [JITTER]", 2, 3, cmd_delay, "delay MADs; jitter reorders" },
	{ "only", "NODE|all ATTRIBUTE [sets]", 2, 3, cmd_only, "confine loss and delay" },
	{ "refuse", "NODE ATTRIBUTE|none [STATUS [MODIFIER|any [sets]]]", 2, 5, cmd_refuse,
	  "answer with a status" },
	{ "slow", "NODE TIME", 2, 2, cmd_slow, "take so long for each MAD" },
	{ "slow-port0", "SWITCH TIME [sets]", 2, 3, cmd_slow_port0,
	  "take so long for PortInfo of port 0" },
	{ "port0", "SWITCH down|up", 2, 2, cmd_port0, "keep an enhanced port 0 Down" },
	{ "lack", "NODE|all FEATURE,...|none", 2, 2, cmd_lack, "do without optional capabilities" },
	{ "adaptive", "SWITCH|all MODE [stays]", 2, 3, cmd_adaptive,
	  "turn NVIDIA's adaptive routing on or off" },
	{ "vports", "HOST|all COUNT|off", 2, 2, cmd_vports, "have live virtual ports" },
	{ "duplicate", "NODE ORIGINAL", 2, 2, cmd_duplicate, "take another node's GUIDs" },
	{ "capacity", "SWITCH LIDS MLIDS", 3, 3, cmd_capacity, "resize the tables" },
	{ "describe", "NODE TEXT", 2, 2, cmd_describe, "set the node description" },
	{ "remove", "NODE", 1, 1, cmd_remove, "take the device from its host" },
	{ "restore", "NODE", 1, 1, cmd_restore, "give the device back" },
	{ "stats", "[reset]", 0, 1, cmd_stats, "SMPs, rejected Sets, drops, joins" },
	{ "audit", "[NODE [SL]]", 0, 2, cmd_audit, "check links, LIDs, routes and loops" },
	{ "send", "FROM TO [PKEY [SL]]", 2, 4, cmd_send, "who would receive a packet" },
	{ "save", "", 0, 0, cmd_save, "print the topology as it is now" },
	{ "devices-of", "HOST", 1, 1, cmd_host, NULL },
};

static const struct command *find(const char *name, size_t arg_count, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const struct command *command = &commands[i];

		if (strcmp(command->name, name) != 0)
			continue;
		if (arg_count >= command->min_args && arg_count <= command->max_args)
			return command;
		error_format(err, "usage: weftsim %s %s", name, command->args);
		return NULL;
	}
	error_format(err, "there is no command \"%s\"; see weftsim --help", name);
	return NULL;
}

int command_check(const char *name, size_t arg_count, struct error *err)
{
	return find(name, arg_count, err) ? 0 : WRONG_USAGE;
}

void command_print_list(FILE *out)
{
	enum { WIDTH = 35 };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].summary)
			fprintf(out, "  %s %-*s %s\n", commands[i].name,
				(int)(WIDTH - strlen(commands[i].name)), commands[i].args,
				commands[i].summary);
}

int command_run(struct emulation *emulation, const char *words, size_t size, json_t *result)
{
	struct error err;
	struct request request = { emulation, emulation->sim, sim_fabric(emulation->sim),
				   .result = result, .err = &err };
	size_t count = 0;

	for (size_t at = strlen(words) + 1; at < size; at += strlen(words + at) + 1, count++)
		if (count < COMMAND_MAX_ARGS)
			request.args[count] = words + at;

	const struct command *command = find(words, count, &err);
	int rc = command ? command->run(&request) : WRONG_USAGE;

	if (rc)
		json_object_set_new(result, "error", json_printable(err.text));
	return exit_status(rc);
}
