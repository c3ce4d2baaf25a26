#include "ctl/export/export.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ctl/capture.h"
#include "ctl/export/export_name_map.h"
#include "ctl/export/export_opensm.h"
#include "ctl/export/export_slurm.h"
#include "fabric/names.h"
#include "fabric/topology/topology.h"
#include "routing/graph.h"
#include "util/alloc.h"

struct format {
	const char *name;
	/* A format has exactly one of these two. Warnings go to `errors`. */
	void (*write_fabric)(FILE *out, FILE *errors, const struct fabric *fabric);
	void (*write_hosts)(FILE *out, FILE *errors, const struct fabric *fabric,
			    const struct host_list *list);
	/* The file outlasts a fault, so it shows what is down now where it was last seen. */
	bool includes_lost;
	/* May be NULL. Warns of what a capture lacks for this format. */
	void (*check_capture)(FILE *errors, const struct fabric *capture);
};

static void write_ibnetdiscover(FILE *out, FILE *errors, const struct fabric *fabric)
{
	topology_write(fabric, out);
}

/*
 * Backslashes and "&" are escaped, since Graphviz interprets escapes, and entities such as &#10;,
 * in a label.
 */
static void write_dot_node(FILE *out, const struct fabric *fabric, uint32_t index)
{
	const struct node *node = &fabric->nodes[index];
	struct label name = node_name(fabric, index);

	fprintf(out, "\t\"0x%016" PRIx64 "\" [shape=%s, label=\"", node->guid,
		node->type == NODE_SWITCH ? "box" : "ellipse");
	for (const char *at = name.text; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
		if (*at == '&')
			fputs("amp;", out);
	}
	fputs("\"];\n", out);
}

static void write_dot_edge(FILE *out, const struct fabric *fabric, uint32_t index)
{
	const struct port *port = &fabric->ports[index];

	fprintf(out,
		"\t\"0x%016" PRIx64 "\" -- \"0x%016" PRIx64
		"\" [taillabel=%u, headlabel=%u, tooltip=\"%ux%s\"];\n",
		fabric_node_of(fabric, index)->guid, fabric_node_of(fabric, port->peer)->guid,
		port->number, fabric->ports[port->peer].number, port->width,
		link_speed_name(port->speed));
}

/* Returns each node's height: 1 for a host, and one more for each link from the nearest host. */
static uint32_t *find_heights(const struct fabric *fabric)
{
	uint32_t *height = xcalloc(fabric->node_count, sizeof(*height));
	uint32_t *queue = xcalloc(fabric->node_count, sizeof(*queue)), count = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t node = fabric->ports[port].node;

		if (!height[node] && graph_is_host(fabric, port)) {
			height[node] = 1;
			queue[count++] = node;
		}
	}
	for (uint32_t i = 0; i < count; i++) {
		for (unsigned number = 1; number <= fabric->nodes[queue[i]].port_count; number++) {
			uint32_t peer =
				fabric->ports[fabric_port_at(fabric, queue[i], number)].peer;

			if (peer == NO_INDEX || height[fabric->ports[peer].node])
				continue;
			height[fabric->ports[peer].node] = height[queue[i]] + 1;
			queue[count++] = fabric->ports[peer].node;
		}
	}
	free(queue);
	return height;
}

/* dot draws an edge's first node above its second, so each edge starts at its higher end. */
static void write_graphviz(FILE *out, FILE *errors, const struct fabric *fabric)
{
	uint32_t *height = find_heights(fabric);

	fputs("graph fabric {\n\tranksep=2;\n\tedge [fontsize=8];\n", out);
	for (uint32_t node = 0; node < fabric->node_count; node++)
		write_dot_node(out, fabric, node);
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;

		if (peer == NO_INDEX || peer < port)
			continue;

		bool upper = height[fabric->ports[port].node] >= height[fabric->ports[peer].node];

		write_dot_edge(out, fabric, upper ? port : peer);
	}
	fputs("}\n", out);
	free(height);
}

static void write_host_order(FILE *out, FILE *errors, const struct fabric *fabric,
			     const struct host_list *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		fprintf(out, "%s\n", list->hosts[i].name);
}

static const struct format formats[] = {
	{ "ibnetdiscover", .write_fabric = write_ibnetdiscover },
	{ "graphviz", .write_fabric = write_graphviz },
	{ "slurm", .write_hosts = export_slurm, .includes_lost = true },
	{ "hosts", .write_hosts = write_host_order },
	{ "node-name-map", .write_fabric = export_name_map, .includes_lost = true,
	  .check_capture = export_name_map_check },
};

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(name, formats[i].name))
			return &formats[i];
	return NULL;
}

static void write_with_hosts(FILE *out, FILE *errors, const struct format *format,
			     struct fabric *fabric)
{
	struct host_list list = host_list_create(fabric);

	format->write_hosts(out, errors, fabric, &list);
	if (list.nameless_count)
		fprintf(errors,
			"weftctl: adapter ports left out, since they name no host: %u, such as %s. "
			"Run rdma-ndd there, or name them in the node_name_map\n",
			list.nameless_count, port_label(fabric, list.first_nameless).text);
	free(list.hosts);
}

static char *export_text(const struct invocation *invocation, json_t **error)
{
	const struct format *format = find_format(invocation->args[0]);
	const char *path = invocation->arg_count > 1 ? invocation->args[1] : NULL;

	/*
	 * Programs that read this format expect NodeDescriptions and apply a node-name-map
	 * themselves, so the daemon's text is passed on unchanged.
	 */
	if (!path && format->write_fabric == write_ibnetdiscover)
		return capture_text(invocation, error);

	struct fabric *fabric = !path && format->includes_lost
					? capture_load_with_lost(invocation, error)
					: capture_load(invocation, path, error);

	if (!fabric)
		return NULL;

	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	assert(out);
	if (format->write_fabric)
		format->write_fabric(out, invocation->errors, fabric);
	else
		write_with_hosts(out, invocation->errors, format, fabric);
	fclose(out);
	if (path && format->check_capture)
		format->check_capture(invocation->errors, fabric);
	fabric_destroy(fabric);
	return text;
}

static bool is_for_opensm(const struct invocation *invocation)
{
	return !strcasecmp(invocation->args[0], "opensm");
}

static json_t *answer_export(const struct invocation *invocation)
{
	if (is_for_opensm(invocation))
		return export_opensm(invocation, invocation->args[1]);

	json_t *error = NULL;
	char *text = export_text(invocation, &error);
	json_t *answer = text ? json_pack("{s:s}", "text", text) : error;

	free(text);
	return answer;
}

static void show_export(FILE *out, const json_t *answer)
{
	const json_t *files = json_object_get(answer, "files");

	fputs(json_string_value(json_object_get(answer, "text")) ?: "", out);
	for (size_t i = 0; i < json_array_size(files); i++)
		fprintf(out, "%s\n", json_string_value(json_array_get(files, i)));
}

static int check_export(const struct invocation *invocation, struct error *err)
{
	if (is_for_opensm(invocation) && invocation->arg_count < 2)
		return error_set(err, -EINVAL, "export opensm needs a directory to write to");
	if (is_for_opensm(invocation) || find_format(invocation->args[0]))
		return 0;
	return error_set(err, -EINVAL, "unknown format \"%s\"", invocation->args[0]);
}

const struct command export_command = {
	.name = "export",
	.args = "FORMAT [CAPTURE]",
	.summary = "the fabric, or a capture, in another program's format",
	.details =
		"  ibnetdiscover  for diff, plan, ibsim and other readers of its output\n"
		"  graphviz       for dot\n"
		"  slurm          topology.conf\n"
		"  hosts          host names in the order that suits the routes, for MPI\n"
		"  node-name-map  a first draft of one, from the nodes' names\n"
		"  opensm DIR     the files that take OpenSM back, and those that ibdmchk reads\n",
	.min_args = 1,
	.max_args = 2,
	.timeout_seconds = WAITING_TIMEOUT_SECONDS,
	.check = check_export,
	.answer = answer_export,
	.show = show_export,
};
