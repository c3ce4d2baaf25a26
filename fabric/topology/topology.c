/*
 * Reading has three steps: topology_line.c parses each line, topology_draft.c collects the nodes
 * and cable ends, and this file checks them and builds the fabric.
 *
 * A file lists every cable twice, once from each end. Checking the two lines against each other
 * detects a truncated file, and makes it safe to skip unknown lines.
 */
#include "fabric/topology/topology.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/topology/cabling.h"
#include "fabric/topology/topology_draft.h"
#include "util/alloc.h"
#include "util/text.h"

#define UTF8_BOM "\xef\xbb\xbf"

struct reader {
	FILE *file;
	size_t bytes;
	uint32_t line; /* The line being read or checked; 0 for an error in the file as a whole. */
	struct error *err;
	struct draft draft;
	struct fabric *fabric;
	uint32_t *node_index; /* Maps a draft node to its index in the fabric. */
	const struct draft_end **end_at; /* Maps a port of the fabric to its cable end. */
};

static int next_byte(struct reader *r)
{
	return r->bytes++ > TOPOLOGY_MAX_BYTES ? EOF : getc_unlocked(r->file);
}

/*
 * Consumes the rest of a line ending. A terminal's log may have several CRs before an LF, or CRs
 * alone.
 */
static void finish_line_end(struct reader *r)
{
	int c;

	do
		c = next_byte(r);
	while (c == '\r');
	if (c != '\n' && c != EOF) {
		ungetc(c, r->file);
		r->bytes--;
	}
}

static int refuse_binary(struct reader *r, const char *start)
{
	static const char *const kinds[][2] = {
		{ "\xfd\x37zXZ", "compressed; unpack it first, with xz -d or xzcat" },
		{ "\x1f\x8b", "compressed; unpack it first, with gzip -d or zcat" },
		{ "\xff\xfe", "UTF-16; convert it first, with iconv -f UTF-16 -t UTF-8" },
		{ "\xfe\xff", "UTF-16; convert it first, with iconv -f UTF-16 -t UTF-8" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && r->line == 1; i++) {
		if (!strncmp(start, kinds[i][0], strlen(kinds[i][0]))) {
			r->line = 0;
			return error_set(r->err, -EINVAL, "the file is %s", kinds[i][1]);
		}
	}
	return error_set(r->err, -EINVAL, "a NUL byte; this is not plain text");
}

/* Returns 1 for a line, 0 at the end, or a negative errno. */
static int read_line(struct reader *r, char text[TOPOLOGY_MAX_LINE + 1])
{
	size_t length = 0;
	int c;

	r->line++;
	while ((c = next_byte(r)) > 0 && c != '\n' && c != '\r') {
		if (length == TOPOLOGY_MAX_LINE)
			return error_set(r->err, -EINVAL, "the line is longer than %d bytes",
					 TOPOLOGY_MAX_LINE);
		text[length++] = (char)c;
	}
	text[length] = '\0';
	if (c == '\r')
		finish_line_end(r);
	if (!c)
		return refuse_binary(r, text);
	if (c == EOF && ferror(r->file)) {
		int cause = errno;

		return error_set(r->err, -cause, "%s", strerror(cause));
	}
	if (r->bytes > (size_t)TOPOLOGY_MAX_BYTES + 1)
		return error_set(r->err, -EFBIG, "the file is larger than 1 GiB");
	return c != EOF || length;
}

static int read_draft(struct reader *r)
{
	char *text = xcalloc(TOPOLOGY_MAX_LINE + 1, 1);
	int rc;

	while ((rc = read_line(r, text)) > 0) {
		size_t bom = strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM);
		struct topology_line line;

		if ((rc = topology_line_parse(text + bom, &line, r->err)) ||
		    (rc = topology_draft_add(&r->draft, &line, r->line, r->err)))
			break;
	}
	free(text);
	if (rc || r->draft.node_count)
		return rc;
	r->line = 0;
	return error_set(r->err, -EINVAL, "no nodes; expected the output of ibnetdiscover");
}

static int set_end_port(struct reader *r, uint32_t port, uint64_t guid, uint32_t lid, unsigned lmc)
{
	uint32_t other = fabric_port_by_guid(r->fabric, guid);

	if (other != NO_INDEX)
		return error_set(r->err, -EINVAL,
				 "port GUID 0x%016" PRIx64 " also belongs to node 0x%016" PRIx64,
				 guid, fabric_node_of(r->fabric, other)->guid);
	fabric_set_port_guid(r->fabric, port, guid);
	fabric_edit_endpoint(r->fabric, port)->found_lid = lid;
	fabric_edit_endpoint(r->fabric, port)->lmc = lmc;
	return 0;
}

static int add_node(struct reader *r, const struct draft_node *from)
{
	struct fabric *fabric = r->fabric;

	r->line = from->line;
	if (fabric_node_by_guid(fabric, from->guid) != NO_INDEX)
		return error_set(r->err, -EINVAL, "a second node with the GUID 0x%016" PRIx64,
				 from->guid);

	uint32_t index = cabling_add_node(fabric, from->guid, from->type, from->port_count);

	if (index == NO_INDEX)
		return error_set(r->err, -EINVAL, "more than %d ports", FABRIC_MAX_PORTS);

	struct node *node = &fabric->nodes[index];

	r->node_index[from - r->draft.nodes] = index;
	if (from->preamble.caps.known) {
		fabric->device_caps =
			fabric->device_caps
				?: xcalloc(r->draft.node_count, sizeof(*fabric->device_caps));
		fabric->device_caps[index] = from->preamble.caps;
	}
	node->system_guid = from->preamble.system_guid;
	node->vendor_id = from->preamble.vendor_id;
	node->device_id = from->preamble.device_id;
	memcpy(node->description, from->description, NODE_DESCRIPTION_SIZE);
	if (from->type != NODE_SWITCH)
		return 0;
	fabric->switches[node->switch_index].enhanced_port0 = from->enhanced_port0;
	return set_end_port(r, node->first_port, from->preamble.port0_guid ?: from->guid, from->lid,
			    from->lmc);
}

static int compare_lines(const void *left, const void *right)
{
	const struct draft_node *const *a = left, *const *b = right;

	return (int)(*a)->line - (int)(*b)->line;
}

/* Adds the nodes in the order in which the file describes them, not that of first mention. */
static int add_nodes(struct reader *r)
{
	const struct draft_node **order = xcalloc(r->draft.node_count, sizeof(*order));
	int rc = 0;

	r->node_index = xcalloc(r->draft.node_count, sizeof(*r->node_index));
	for (uint32_t i = 0; i < r->draft.node_count; i++)
		order[i] = &r->draft.nodes[i];
	qsort(order, r->draft.node_count, sizeof(*order), compare_lines);
	for (uint32_t i = 0; i < r->draft.node_count && !rc; i++)
		if (order[i]->line)
			rc = add_node(r, order[i]);
	free(order);
	return rc;
}

static int find_port(struct reader *r, uint32_t node, unsigned number, uint32_t *port)
{
	const struct draft_node *named = &r->draft.nodes[node];

	if (!named->line)
		return error_set(r->err, -EINVAL, "\"%s\" is never described; is the file cut off?",
				 named->id);
	if (!number || number > named->port_count)
		return error_set(r->err, -EINVAL, "\"%s\" (line %u) has no port %u", named->id,
				 named->line, number);
	*port = fabric_port_at(r->fabric, r->node_index[node], number);
	return 0;
}

static int index_end(struct reader *r, const struct draft_end *end)
{
	uint32_t port;

	if (find_port(r, end->node, end->number, &port))
		return -EINVAL;
	if (r->end_at[port])
		return error_set(r->err, -EINVAL, "port %u is already on line %u", end->number,
				 r->end_at[port]->line);
	r->end_at[port] = end;
	return 0;
}

static unsigned lower_known(unsigned a, unsigned b)
{
	return a && b ? MIN(a, b) : a + b;
}

/*
 * If ibnetdiscover could not read one end's extended speed (FDR or faster), that end shows a speed
 * of at most QDR. The two ends then differ although the file is correct.
 */
static bool hides_extended_speed(const struct link_fields *a, const struct link_fields *b)
{
	return a->has_rate && b->has_rate && (a->speed <= SPEED_QDR) != (b->speed <= SPEED_QDR);
}

static int check_rates(struct reader *r, const struct draft_end *near, const struct draft_end *far)
{
	const struct link_fields *a = &near->link, *b = &far->link;
	bool captured = topology_id_guid(r->draft.nodes[near->node].id) || r->draft.listed;

	if (!captured)
		return 0;
	if (!a->has_rate && b->has_rate)
		return error_set(r->err, -EINVAL,
				 "this line is cut off before the width and speed");
	if ((a->width && b->width && a->width != b->width) ||
	    (a->speed && b->speed && a->speed != b->speed && !hides_extended_speed(a, b)))
		return error_set(r->err, -EINVAL, "the link is %ux%s here, but %ux%s on line %u",
				 a->width, link_speed_name(a->speed), b->width,
				 link_speed_name(b->speed), far->line);
	return 0;
}

static int check_far_end(struct reader *r, const struct draft_end *near,
			 const struct draft_end *far)
{
	const char *far_id = r->draft.nodes[near->peer].id;

	if (!far)
		return error_set(r->err, -EINVAL,
				 "\"%s\" (line %u) has no line for port %u; is the file cut off?",
				 far_id, r->draft.nodes[near->peer].line, near->peer_number);
	if (far->peer != near->node || far->peer_number != near->number)
		return error_set(r->err, -EINVAL, "line %u cables \"%s\"[%u] to \"%s\"[%u] instead",
				 far->line, far_id, far->number, r->draft.nodes[far->peer].id,
				 far->peer_number);
	if (near->guid && far->peer_guid && near->guid != far->peer_guid)
		return error_set(r->err, -EINVAL, "line %u gives this port another GUID",
				 far->line);
	return check_rates(r, near, far);
}

static void connect_ends(struct fabric *fabric, uint32_t near, uint32_t far,
			 const struct link_fields *a, const struct link_fields *b)
{
	unsigned speed = hides_extended_speed(a, b) ? MAX(a->speed, b->speed)
						    : lower_known(a->speed, b->speed);
	unsigned data_vls = lower_known(a->data_vls, b->data_vls);

	cabling_connect(fabric, near, far, lower_known(a->width, b->width) ?: 4,
			speed ?: SPEED_SDR);
	if (data_vls)
		fabric->ports[near].data_vls = fabric->ports[far].data_vls = data_vls;
}

static int add_cable(struct reader *r, const struct draft_end *end)
{
	const struct draft_node *node = &r->draft.nodes[end->node];
	uint32_t near = fabric_port_at(r->fabric, r->node_index[end->node], end->number), far;

	if (find_port(r, end->peer, end->peer_number, &far) ||
	    check_far_end(r, end, r->end_at[far]))
		return -EINVAL;
	if (near < far)
		connect_ends(r->fabric, near, far, &end->link, &r->end_at[far]->link);
	if (node->type == NODE_SWITCH)
		return 0;
	return set_end_port(r, near, end->guid ?: r->end_at[far]->peer_guid ?: node->guid + end->number,
			    end->lid, end->lmc);
}

static int each_end(struct reader *r, int (*handle)(struct reader *r, const struct draft_end *end))
{
	for (uint32_t i = 0; i < r->draft.end_count; i++) {
		r->line = r->draft.ends[i].line;
		if (handle(r, &r->draft.ends[i]))
			return -EINVAL;
	}
	return 0;
}

static uint32_t choose_own_port(const struct fabric *fabric, uint64_t origin_guid)
{
	uint32_t origin = fabric_port_by_guid(fabric, origin_guid), first_other = NO_INDEX;

	if (origin != NO_INDEX)
		return origin;
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (!fabric_is_live_end_port(fabric, port))
			continue;
		if (fabric_node_of(fabric, port)->type == NODE_ADAPTER)
			return port;
		first_other = MIN(first_other, port);
	}
	return first_other;
}

static int read_fabric(struct reader *r)
{
	int rc = read_draft(r);

	if (rc)
		return rc;
	if (add_nodes(r))
		return -EINVAL;
	r->end_at = xcalloc(r->fabric->port_count, sizeof(*r->end_at));
	if (each_end(r, index_end) || each_end(r, add_cable))
		return -EINVAL;
	if (!r->draft.end_count)
		return error_set(r->err, -EINVAL, "no port is cabled; is the file cut off?");
	r->fabric->own_port = choose_own_port(r->fabric, r->draft.origin_guid);
	if (r->fabric->own_port == NO_INDEX)
		return error_set(r->err, -EINVAL, "no port is cabled to another");
	return 0;
}

struct fabric *topology_read_stream(FILE *file, const char *name, struct error *err)
{
	struct reader reader = { .file = file, .err = err, .fabric = fabric_create() };
	int rc = read_fabric(&reader);

	if (rc) {
		struct error cause;

		text_escape(cause.text, sizeof(cause.text), err->text, sizeof(err->text));
		if (reader.line)
			error_format(err, "%s:%u: %s", name, reader.line, cause.text);
		else
			error_format(err, "%s: %s", name, cause.text);
		fabric_destroy(reader.fabric);
		reader.fabric = NULL;
	}
	topology_draft_release(&reader.draft);
	free(reader.node_index);
	free(reader.end_at);
	errno = -rc;
	return reader.fabric;
}

struct fabric *topology_read(const char *path, struct error *err)
{
	if (!strcmp(path, "-"))
		return topology_read_stream(stdin, "standard input", err);

	FILE *file = fopen(path, "re");
	struct fabric *fabric = file ? topology_read_stream(file, path, err) : NULL;
	int cause = errno;

	if (file)
		fclose(file);
	else
		error_format(err, "%s: %s", path, strerror(cause));
	errno = cause;
	return fabric;
}
