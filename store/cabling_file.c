/*
 * A node's line has its type, GUID, system image GUID and number of ports. Then come "N=GUID" for
 * each port GUID, "N>LINE.M" for each cable to this or an earlier node, and a colon and the
 * description. All numbers are hexadecimal, and the first node's line is number 0.
 */
#include "store/cabling_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/cabling/known_cabling.h"
#include "util/alloc.h"
#include "util/hex.h"

#define HEADING "weft-cabling 1"
#define END "end"

/* The room that one port, and the rest of a line, may take. */
enum { PORT_ROOM = 40, LINE_ROOM = 64 + 3 * NODE_DESCRIPTION_SIZE };

/* Writing. A large fabric has half a million numbers, for which printf() is too slow. */

static char *put_number(char *at, char before, uint64_t number)
{
	*at++ = before;
	return hex_put(at, number);
}

static char *put_description(char *at, const uint8_t *description)
{
	*at++ = ':';
	for (size_t i = 0; i < NODE_DESCRIPTION_SIZE && description[i]; i++) {
		uint8_t byte = description[i];

		if (byte >= ' ' && byte <= '~' && byte != '%' && byte != LINE_END_BAR)
			*at++ = (char)byte;
		else
			at = hex_put(put_number(at, '%', byte >> 4), byte & 15);
	}
	return at;
}

static char *put_node(char *at, const struct fabric *fabric, const struct node *node,
		      const uint32_t *lines)
{
	at = put_number(hex_put(at, node->type), ' ', node->guid);
	at = put_number(put_number(at, ' ', node->system_guid), ' ', node->port_count);
	for (unsigned number = 0; number <= node->port_count; number++) {
		uint32_t port = node->first_port + number, peer = fabric->ports[port].peer;

		if (fabric_guid_of(fabric, port))
			at = put_number(put_number(at, ' ', number), '=',
					fabric_guid_of(fabric, port));
		if (peer < port) {
			at = put_number(put_number(at, ' ', number), '>',
					lines[fabric->ports[peer].node]);
			at = put_number(at, '.', fabric->ports[peer].number);
		}
	}
	return put_description(at, node->description);
}

char *cabling_encode(const struct fabric *fabric, enum line_end line_end)
{
	uint32_t *lines = xcalloc(fabric->node_count, sizeof(*lines)), count = 0;
	char *text = xreallocarray(NULL,
				   (fabric->node_count + 1) * (size_t)LINE_ROOM +
					   fabric->port_count * (size_t)PORT_ROOM,
				   1);
	char *at = stpcpy(text, HEADING);

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		if (!cabling_has_cable(fabric, node))
			continue;
		lines[node] = count++;
		*at++ = (char)line_end;
		at = put_node(at, fabric, &fabric->nodes[node], lines);
	}
	*at++ = (char)line_end;
	at = stpcpy(at, line_end == LINE_END_NEWLINE ? END "\n" : END);
	free(lines);
	return xreallocarray(text, at + 1 - text, 1);
}

/* Reading */

/* Reads the character `before` and a number of at most `most`, and moves `*at` past them. */
static bool take_number(const char **at, char before, uint64_t most, uint64_t *number)
{
	const char *end = **at == before ? hex_take(*at + 1, number) : NULL;

	if (!end || *number > most)
		return false;
	*at = end;
	return true;
}

static bool take_description(const char *at, uint8_t *description)
{
	if (*at++ != ':')
		return false;
	for (size_t i = 0; *at && i < NODE_DESCRIPTION_SIZE; i++) {
		bool is_escaped = at[0] == '%' && isxdigit((unsigned char)at[1]) &&
				  isxdigit((unsigned char)at[2]);

		description[i] =
			is_escaped ? strtoul((char[]){ at[1], at[2], 0 }, NULL, 16) : (uint8_t)*at;
		at += is_escaped ? 3 : 1;
	}
	return !*at;
}

static bool take_port(const char **at, struct fabric *fabric, uint32_t port)
{
	uint64_t guid, node, number;

	if (take_number(at, '=', UINT64_MAX, &guid)) {
		if (!guid || !fabric_is_end_port(fabric, port))
			return false;
		fabric_set_port_guid(fabric, port, guid);
		return true;
	}
	if (!take_number(at, '>', fabric->node_count - 1, &node) ||
	    !take_number(at, '.', fabric->nodes[node].port_count, &number))
		return false;

	uint32_t peer = fabric_port_at(fabric, node, number);

	if (!number || !fabric->ports[port].number || peer == port ||
	    fabric->ports[port].peer != NO_INDEX || fabric->ports[peer].peer != NO_INDEX)
		return false;
	fabric_connect(fabric, port, peer);
	return true;
}

static bool take_node(const char *line, struct fabric *fabric)
{
	uint64_t type, guid, system_guid, port_count, number;
	const char *at = hex_take(line, &type);

	if (!at || type < NODE_ADAPTER || type > NODE_ROUTER ||
	    !take_number(&at, ' ', UINT64_MAX, &guid) ||
	    !take_number(&at, ' ', UINT64_MAX, &system_guid) ||
	    !take_number(&at, ' ', NODE_MAX_PORTS, &port_count))
		return false;

	uint32_t node = fabric_add_node(fabric, guid, type, port_count);

	if (node == NO_INDEX)
		return false;
	fabric->nodes[node].system_guid = system_guid;
	while (take_number(&at, ' ', port_count, &number))
		if (!take_port(&at, fabric, fabric_port_at(fabric, node, number)))
			return false;
	return take_description(at, fabric->nodes[node].description);
}

static bool take_lines(char *text, struct fabric *fabric, struct error *err)
{
	static const char line_ends[] = { '\r', LINE_END_NEWLINE, LINE_END_BAR, 0 };
	char *rest, *line = strtok_r(text, line_ends, &rest);

	if (!line || strcmp(line, HEADING) != 0) {
		error_format(err, "it is not a cabling that this release of weft can read");
		return false;
	}
	for (size_t number = 2; (line = strtok_r(NULL, line_ends, &rest)); number++) {
		if (!strcmp(line, END))
			return true;
		if (!take_node(line, fabric)) {
			error_format(err, "line %zu is damaged", number);
			return false;
		}
	}
	error_format(err, "it is cut off");
	return false;
}

struct fabric *cabling_decode(const char *text, struct error *err)
{
	struct fabric *fabric = fabric_create();
	char *copy = xstrdup(text);
	bool is_sound = take_lines(copy, fabric, err);

	free(copy);
	if (is_sound)
		return fabric;
	fabric_destroy(fabric);
	return NULL;
}
