/*
 * Each part of a bundle comes from running weftctl again, so one part's failure does not spoil the
 * others.
 */
#include "ctl/commands/support.h"

#include <endian.h>
#include <infiniband/umad.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "ctl/output_file.h"
#include "ctl/request.h"
#include "ctl/table.h"
#include "util/alloc.h"

struct part {
	const char *key;
	const char *words[2];
	bool is_text;
};

/* The status comes first. If the daemon does not give that, it is not asked for the other parts. */
static const struct part parts[] = {
	{ "status", .words = { "status" } },
	{ "config", .words = { "config" } },
	{ "nodes", .words = { "nodes" } },
	{ "links", .words = { "links" } },
	{ "routes", .words = { "routes" } },
	{ "groups", .words = { "groups" } },
	{ "events", .words = { "events" } },
	{ "counters", .words = { "counters" } },
	{ "topology", .words = { "export", "ibnetdiscover" }, .is_text = true },
};

static json_t *text_json(const char *text)
{
	char *printable = printable_copy(text);
	json_t *value = json_string(printable);

	free(printable);
	return value;
}

static json_t *versions(void)
{
	struct utsname system = { 0 };

	uname(&system);
	return json_pack("{s:s, s:o, s:o, s:I}", "weftctl", PACKAGE_VERSION, "kernel",
			 text_json(system.release), "machine", text_json(system.machine), "time",
			 (json_int_t)time(NULL));
}

static json_t *port_facts(const umad_ca_t *adapter, const umad_port_t *port)
{
	return json_pack("{s:o, s:i, s:o, s:o, s:o, s:o, s:i, s:i, s:i, s:i, s:i, s:i, s:o}",
			 "device", text_json(adapter->ca_name), "port", port->portnum, "type",
			 text_json(adapter->ca_type), "firmware", text_json(adapter->fw_ver),
			 "link_layer", text_json(port->link_layer), "guid",
			 json_sprintf("0x%016" PRIx64, (uint64_t)be64toh(port->port_guid)), "state",
			 port->state, "physical_state", port->phys_state, "rate_gbps", port->rate,
			 "lid", port->base_lid, "lmc", port->lmc, "sm_lid", port->sm_lid,
			 "capabilities", json_sprintf("0x%08x", be32toh(port->capmask)));
}

static json_t *local_ports(void)
{
	struct umad_device_node *devices = umad_get_ca_device_list();
	json_t *ports = json_array();
	umad_ca_t adapter;

	for (const struct umad_device_node *device = devices; device; device = device->next) {
		if (umad_get_ca(device->ca_name, &adapter) < 0)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(adapter.ports); i++)
			if (adapter.ports[i])
				json_array_append_new(ports,
						      port_facts(&adapter, adapter.ports[i]));
		umad_release_ca(&adapter);
	}
	umad_free_ca_device_list(devices);
	return ports;
}

/*
 * Runs weftctl for one part, with its output on the two descriptors. Returns true if it exits with
 * 0.
 */
static bool run_self(const struct invocation *invocation, const struct part *part, int out,
		     int errors)
{
	struct cell timeout = cell_printf("%u", invocation->timeout_seconds);
	json_t *error = socket_choose(invocation->socket, invocation->timeout_seconds);
	const char *socket = invocation->socket->chosen;
	const char *argv[] = { "weftctl",      "--socket",     socket,
			       "--timeout",    timeout.text,   part->is_text ? "--" : "--json",
			       part->words[0], part->words[1], NULL };
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t child;

	if (error) {
		dprintf(errors, "weftctl: %s", field_text(error, "error"));
		json_decref(error);
		return false;
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);

	int rc = posix_spawn(&child, "/proc/self/exe", &actions, NULL, (char **)argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (rc)
		dprintf(errors, "cannot run weftctl: %s", strerror(rc));
	else
		waitpid(child, &status, 0);
	return status == 0;
}

/* Reads the whole file and closes the descriptor. The caller frees the text. */
static char *take_text(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);
	char *text = xcalloc(size > 0 ? size + 1 : 1, 1);

	if (size > 0 && pread(fd, text, size, 0) < 0)
		*text = '\0';
	close(fd);
	return text;
}

static void begin_field(FILE *file, const char *key)
{
	fprintf(file, ",\n\"%s\": ", key);
}

static void write_value(FILE *file, json_t *value)
{
	json_dumpf(value ?: json_null(), file, JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
	json_decref(value);
}

/* Writes the part to `file`. If the part cannot be had, adds the reason to `missing` instead. */
static bool write_part(const struct invocation *invocation, const struct part *part, FILE *file,
		       json_t *missing)
{
	int out = memfd_create("out", MFD_CLOEXEC), errors = memfd_create("errors", MFD_CLOEXEC);
	bool succeeded = run_self(invocation, part, out, errors);
	char *text = take_text(out), *complaint = take_text(errors);

	if (!succeeded) {
		complaint[strcspn(complaint, "\n")] = '\0';
		json_object_set_new(missing, part->key, text_json(complaint));
	} else if (part->is_text) {
		begin_field(file, part->key);
		write_value(file, json_string(text) ?: text_json(text));
	} else {
		begin_field(file, part->key);
		fputs(text, file);
	}
	free(text);
	free(complaint);
	return succeeded;
}

static void report(const struct invocation *invocation, json_t *missing, bool has_output)
{
	const char *key;
	json_t *why;

	json_object_foreach (missing, key, why)
		fprintf(invocation->errors, "Left out %s: %s\n", key, json_string_value(why));
	if (!has_output)
		return;
	if (invocation->json)
		write_value(invocation->out,
			    json_pack("{s:o, s:O}", "file", text_json(invocation->args[0]),
				      "missing", missing));
	else
		fputs("Written. It holds the fabric's names and GUIDs, and no keys.",
		      invocation->out);
	fputc('\n', invocation->out);
}

static int run_bundle(const struct invocation *invocation)
{
	FILE *file = output_file_create(invocation);

	if (!file)
		return CLI_FAILED;

	json_t *missing = json_object();
	bool has_output = file != invocation->out;

	fputs("{\"versions\": ", file);
	write_value(file, versions());
	begin_field(file, "local_ports");
	write_value(file, local_ports());
	if (write_part(invocation, &parts[0], file, missing))
		for (size_t i = 1; i < ARRAY_SIZE(parts); i++)
			write_part(invocation, &parts[i], file, missing);
	begin_field(file, "missing");
	write_value(file, json_incref(missing));
	fputs("}\n", file);

	int status = output_file_close(invocation, file);

	if (status == CLI_DONE)
		report(invocation, missing, has_output);
	json_decref(missing);
	return status;
}

const struct command support_bundle_command = {
	"support-bundle", "FILE",	 "write what a bug report needs to one file, without keys",
	.min_args = 1,	  .max_args = 1, .run = run_bundle,
};
