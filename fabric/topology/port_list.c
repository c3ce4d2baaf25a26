#include "fabric/topology/port_list.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/* A program may print a name from the node-name-map, which can be longer than a description. */
enum { MAX_NAME_LENGTH = 256 };

static bool take_type(char **at, enum node_type *type)
{
	*type = take(at, "SW")	 ? NODE_SWITCH
		: take(at, "CA") ? NODE_ADAPTER
		: take(at, "RT") ? NODE_ROUTER
				 : 0;
	return *type;
}

static bool take_guid(char **at, uint64_t *guid)
{
	return take(at, "0x") && take_wide(at, 16, guid) && *guid;
}

/* Takes a lane's speed in Gbit/s, as iblinkinfo prints it, or rounded as in a .lst. */
static bool take_lane_speed(char **at, struct link_fields *link)
{
	static const char *const spellings[SPEED_COUNT][2] = {
		[SPEED_SDR] = { "2.5", "2.5" },	   [SPEED_DDR] = { "5", "5.0" },
		[SPEED_QDR] = { "10", "10.0" },	   [SPEED_FDR10] = { "FDR10", "FDR10" },
		[SPEED_FDR] = { "14", "14.0625" }, [SPEED_EDR] = { "25", "25.78125" },
		[SPEED_HDR] = { "50", "53.125" },  [SPEED_NDR] = { "100", "106.25" },
		[SPEED_XDR] = { "200", "212.5" },
	};

	for (link->speed = SPEED_SDR; link->speed < SPEED_COUNT; link->speed++) {
		for (size_t i = 0; i < ARRAY_SIZE(*spellings); i++) {
			char *end = *at;

			if (take(&end, spellings[link->speed][i]) &&
			    !isdigit((unsigned char)*end) && *end != '.') {
				*at = end;
				return true;
			}
		}
	}
	link->speed = SPEED_UNKNOWN;
	return false;
}

static char *find_last(char *text, const char *word)
{
	char *last = NULL;

	for (; (text = strstr(text, word)); text++)
		last = text;
	return last;
}

/* ibnetdiscover -p:  SW 7 1 0xa0 4x HDR - CA 12 2 0xb2 ( 'leaf' - 'host' ) */

static bool take_discovered_end(char **at, struct listed_end *end)
{
	return take_type(at, &end->type) && take_number(at, &end->lid) &&
	       take_number(at, &end->number) && take(at, "0x") &&
	       take_wide(at, 16, &end->port_guid);
}

/* `at` points past the near end's fields. */
static int parse_discovered_port(char *at, struct listed_port *port, struct error *err)
{
	char *end = NULL;

	port->format = FORMAT_IBNETDISCOVER_PORTS;
	if (!take_rate(&at, &port->link))
		return scan_unknown_rate(err);
	if (take(&at, "'"))
		end = strrchr(at, '\'');
	else if (take(&at, "-") && take_discovered_end(&at, &port->far) && port->far.port_guid &&
		 port->far.number && take(&at, "(") && take(&at, "'") && strrchr(at, ')'))
		end = strstr(at, "' - '");
	if (!end)
		return scan_damaged(err);
	*end = '\0';
	port->near.description = at;
	return 0;
}

/*
 * .lst:  { SW Ports:24 SystemGUID:a0 NodeGUID:a0 PortGUID:a0 VenID:0002C9 DevID:C738 Rev:000000A1
 * {leaf} LID:0007 PN:01 } { CA-SM Ports:01 ... } PHY=4x LOG=ACT SPD=14
 */

#define LST_DESCRIPTION_END "} LID:"

static bool take_hex_field(char **at, const char *key, uint32_t *field)
{
	uint64_t value;

	if (!take(at, key) || !take_wide(at, 16, &value))
		return false;
	*field = MIN(value, UINT32_MAX);
	return true;
}

/* Takes an end's fields up to the brace that opens its description. */
static bool take_lst_head(char **at, struct listed_end *end)
{
	uint32_t revision;

	if (!take(at, "{") || !take_type(at, &end->type))
		return false;
	end->has_sm = take(at, "-SM");
	if (!take_hex_field(at, "Ports:", &end->port_count) || !take(at, "SystemGUID:") ||
	    !take_wide(at, 16, &end->system_guid) || !take(at, "NodeGUID:") ||
	    !take_wide(at, 16, &end->node_guid) || !take(at, "PortGUID:") ||
	    !take_wide(at, 16, &end->port_guid) || !take_hex_field(at, "VenID:", &end->vendor_id) ||
	    !take_hex_field(at, "DevID:", &end->device_id) ||
	    !take_hex_field(at, "Rev:", &revision) || !take(at, "{"))
		return false;
	/* OpenSM prints the far end's DeviceID as the upper half of 32 bits. */
	if (end->device_id > UINT16_MAX)
		end->device_id >>= 16;
	end->description = *at;
	return end->node_guid && end->vendor_id <= 0xffffff;
}

static bool take_lst_tail(char **at, struct listed_end *end)
{
	return take(at, "}") && take_hex_field(at, "LID:", &end->lid) &&
	       take_hex_field(at, "PN:", &end->number) && end->number && take(at, "}");
}

/*
 * A description may contain braces, and even "} LID:". It is too short to hold the far end's fields
 * as well, so the near one ends at the first place after which those follow.
 */
static bool take_lst_ends(char **at, struct listed_port *port)
{
	if (!take_lst_head(at, &port->near))
		return false;
	for (char *end = *at; (end = strstr(end, LST_DESCRIPTION_END)); end++) {
		*at = end;
		if (!take_lst_tail(at, &port->near) || !take_lst_head(at, &port->far))
			continue;
		*end = '\0';
		*at = end = find_last(*at, LST_DESCRIPTION_END);
		if (!end || !take_lst_tail(at, &port->far))
			return false;
		*end = '\0';
		return true;
	}
	return false;
}

/*
 * For a width or speed that is newer than itself, OpenSM prints "??", and the first ibdiagnet
 * prints nothing. The oldest files have no SPD.
 */
static int parse_lst_link(char *at, struct link_fields *link, struct error *err)
{
	if (!take(&at, "PHY="))
		return scan_damaged(err);
	skip_spaces(&at);
	if (isdigit((unsigned char)*at) && !take_width(&at, link))
		return scan_unknown_rate(err);
	at += strspn(at, "?");
	if (!take(&at, "LOG=") ||
	    !(take(&at, "ACT") || take(&at, "ARM") || take(&at, "INI") || take(&at, "DWN")))
		return scan_damaged(err);
	link->has_rate = take(&at, "SPD=");
	if (link->has_rate && !take(&at, "?") && !take_lane_speed(&at, link))
		return scan_unknown_rate(err);
	at += strspn(at, "? \t");
	return *at ? scan_damaged(err) : 0;
}

static int parse_lst(char *at, struct listed_port *port, struct error *err)
{
	const char *vendor = strstr(at, "VenID:");

	port->format = FORMAT_LST;
	/* OpenSM and weft list a cable from both ends, and only they print this in six digits. */
	port->may_be_only_line = !vendor || strcspn(vendor, " \t") != strlen("VenID:0002C9");
	return take_lst_ends(&at, port) ? parse_lst_link(at, &port->link, err) : scan_damaged(err);
}

/*
 * iblinkinfo:  Switch: 0xa0 leaf:
 *                  7 1[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 12 2[  ] "host" ( )
 * An adapter's heading has no GUID, and its lines start with the port's. With -l there are no
 * headings, each line starts with a GUID and a quoted description, and the far end has its GUID.
 */

static void parse_heading(char *at, struct listed_port *port)
{
	struct listed_end *node = &port->near;
	char *end = strrchr(at, ':');

	node->type = take(&at, "CA:")	    ? NODE_ADAPTER
		     : take(&at, "Router:") ? NODE_ROUTER
		     : take(&at, "Switch")  ? NODE_SWITCH
					    : 0;
	if (node->type == NODE_SWITCH) {
		take(&at, ":");
		if (!take_guid(&at, &node->port_guid))
			return;
	}
	skip_spaces(&at);
	if (!node->type || !end || end < at || end[1 + strspn(end + 1, " \t")])
		return;
	*end = '\0';
	node->description = at;
	port->format = FORMAT_IBLINKINFO;
}

/* Takes a LID, a port's number and, in brackets, its number on the outside of a chassis. */
static int take_address(char **at, struct listed_end *end, struct error *err)
{
	uint32_t external;

	if (!take_number(at, &end->lid))
		return scan_damaged(err);
	skip_spaces(at);

	size_t length = strcspn(*at, "[ \t");

	if ((*at)[length] == '[' && strspn(*at, "0123456789") < length)
		return error_set(err, -EINVAL,
				 "this port has a label in place of its number, as in ibdiagnet's "
				 ".iblinkinfo; use its .ibnetdiscover or .lst instead");
	if (!take_number(at, &end->number) || !end->number || !take(at, "["))
		return scan_damaged(err);
	take_number(at, &external);
	return take(at, "]") ? 0 : scan_damaged(err);
}

/* For a width or speed that is newer than itself, iblinkinfo prints "undefined (CODE)". */
static bool take_undefined(char **at)
{
	uint32_t code;

	return take(at, "undefined") && take(at, "(") && take_number(at, &code) && take(at, ")");
}

static bool take_link_info(char **at, struct link_fields *link)
{
	link->has_rate = true;
	if (!take_undefined(at) && !take_width(at, link))
		return false;
	if (take_undefined(at) || take(at, "Extended speed"))
		return true;
	if (!take_lane_speed(at, link) || !take(at, "Gbps"))
		return false;
	if (take(at, "(FDR10)"))
		link->speed = SPEED_FDR10;
	return true;
}

static int parse_far_end(char *at, struct listed_port *port, struct error *err)
{
	port->peer_is_silent = take(&at, "\"Port not available\"");
	if (port->peer_is_silent || take(&at, "["))
		return 0;
	if (port->format == FORMAT_IBLINKINFO_LINES && !take_guid(&at, &port->far.port_guid))
		return scan_damaged(err);
	if (take_address(&at, &port->far, err))
		return -EINVAL;

	char *end = strrchr(at, '"');

	if (!take(&at, "\"") || end < at)
		return scan_damaged(err);
	*end = '\0';
	port->far.description = at;
	return 0;
}

/*
 * Returns the quote that closes the description at the start of a line of iblinkinfo -l, or NULL. A
 * description may contain quotes, and what looks like a port's fields. But it is shorter than the
 * real fields, so the quote is the one before the longest such stretch.
 */
static char *find_closing_quote(char *text)
{
	struct listed_end end;
	struct error ignored;
	char *best = NULL;

	for (size_t longest = 0; (text = strchr(text, '"')); text++) {
		char *at = text + 1;
		size_t length = strcspn(at, "\"");

		if (length > longest && !take_address(&at, &end, &ignored) && take(&at, "==(")) {
			best = text;
			longest = length;
		}
	}
	return best;
}

static int parse_link_info(char *at, struct listed_port *port, struct error *err)
{
	port->format = FORMAT_IBLINKINFO;
	if (take_guid(&at, &port->near.port_guid) && take(&at, "\"")) {
		char *end = find_closing_quote(at);

		if (!end)
			return scan_damaged(err);
		*end = '\0';
		skip_spaces(&at);
		port->format = FORMAT_IBLINKINFO_LINES;
		port->near.description = at;
		at = end + 1;
	}
	if (take_address(&at, &port->near, err))
		return -EINVAL;
	if (!take(&at, "==("))
		return scan_damaged(err);
	if (!take(&at, "Down") && !take_link_info(&at, &port->link))
		return scan_unknown_rate(err);
	at = strstr(at, ")==>");
	return at ? parse_far_end(at + strlen(")==>"), port, err) : scan_damaged(err);
}

/* All formats */

/*
 * Whether the line has one of two marks of a format. What follows a quote or a "#" does not count,
 * since a description there may contain anything.
 */
static bool has_mark(const char *text, const char *mark, const char *other)
{
	size_t length = strcspn(text, "\"#");

	return memmem(text, length, mark, strlen(mark)) ||
	       memmem(text, length, other, strlen(other));
}

/* Whether a line that is no comment has fields of a .lst further apart than a description allows.
 */
static bool ends_like_lst(char *text)
{
	const char *first = strstr(text, "SystemGUID:"), *last = find_last(text, " PHY=");

	return !take(&text, "#") && first && last && last - first > NODE_DESCRIPTION_SIZE;
}

static int parse(char *text, struct listed_port *port, struct error *err)
{
	char *at = text;
	uint64_t guid;

	if (take_discovered_end(&at, &port->near))
		return parse_discovered_port(at, port, err);
	port->near = (struct listed_end){ 0 };
	parse_heading(text, port);
	if (port->format)
		return 0;
	port->near = (struct listed_end){ 0 };
	if (has_mark(text, "SystemGUID:", " PHY="))
		return parse_lst(text, port, err);
	at = text;
	if (has_mark(text, "] ==(", ")==>") ||
	    (take_guid(&at, &guid) && take(&at, "\"") && strstr(at, "==")))
		return parse_link_info(text, port, err);
	return has_mark(text, "( '", "' - '") || ends_like_lst(text) ? scan_damaged(err) : 0;
}

static int check_end(const struct listed_end *end, struct error *err)
{
	if (end->number > NODE_MAX_PORTS || end->port_count > NODE_MAX_PORTS)
		return scan_bad_port_number(err);
	if (end->description && strlen(end->description) > MAX_NAME_LENGTH)
		return error_set(err, -EINVAL,
				 "a node's name is longer than %d bytes; are two lines joined?",
				 MAX_NAME_LENGTH);
	return end->lid > UINT16_MAX ? error_set(err, -EINVAL, "a LID is at most 65535") : 0;
}

int port_list_parse(char *text, struct listed_port *port, struct error *err)
{
	*port = (struct listed_port){ 0 };
	if (parse(text, port, err))
		return -EINVAL;
	if (port->format == FORMAT_IBNETDISCOVER_PORTS && !port->near.number)
		return scan_bad_port_number(err);
	return check_end(&port->near, err) ?: check_end(&port->far, err);
}
