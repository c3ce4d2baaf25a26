#include "fabric/topology/topology_line.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/topology/device_caps.h"
#include "util/alloc.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

static bool take_quoted(char **at, const char **text)
{
	char *end = take(at, "\"") ? strchr(*at, '"') : NULL;

	if (!end)
		return false;
	*text = *at;
	*end = '\0';
	*at = end + 1;
	return true;
}

static bool take_optional_guid(char **at, uint64_t *guid)
{
	return !take(at, "(") || (take_wide(at, 16, guid) && take(at, ")"));
}

/*
 * Takes what follows a port's number. ibnetdiscover -g adds a chassis's external number, as in
 * [ext 5]. ibdiagnet adds a label, as in (1/2/1) or (65). An adapter's port GUID comes last, also
 * in parentheses. A label can look like a GUID, so `*guid` means nothing for a port of a switch.
 */
static bool take_labels_and_guid(char **at, uint64_t *guid, bool *lacks_guid)
{
	uint32_t external;

	if (take(at, "[ext") && !(take_number(at, &external) && take(at, "]")))
		return false;
	while (take(at, "(")) {
		char *end = *at + strcspn(*at, "()\"");

		if (*end != ')')
			return false;
		*lacks_guid = !take_wide(at, 16, guid) || !take(at, ")");
		if (*lacks_guid)
			*guid = 0;
		*at = end + 1;
	}
	return true;
}

static void take_lid_and_lmc(char **at, struct topology_line *line)
{
	if (take(at, "lid") && take_number(at, &line->lid) && take(at, "lmc"))
		take_number(at, &line->lmc);
}

/*
 * Applies an option such as w=2. With ibnetdiscover -f, s=, w= and v= are PortInfo's codes for
 * speed, width and VLs. In an ibsim net file, s=, w= and e= are masks of the enabled speeds, widths
 * and extended speeds.
 */
static void apply_option(struct link_fields *link, char key, unsigned long code)
{
	if (key == 'v' && code >= 1 && code <= 5)
		link->data_vls = code == 5 ? 15 : 1 << (code - 1);
	if (link->has_rate || !code)
		return;
	if (key == 'w')
		link->width = code & 8 ? 12 : code & 4 ? 8 : code & 2 ? 4 : code & 16 ? 2 : 1;
	if (key == 's' && link->speed < SPEED_FDR)
		link->speed = code & 4 ? SPEED_QDR : code & 2 ? SPEED_DDR : SPEED_SDR;
	if (key == 'e')
		link->speed = code & 8	 ? SPEED_NDR
			      : code & 4 ? SPEED_HDR
			      : code & 2 ? SPEED_EDR
					 : SPEED_FDR;
}

static void take_options(char **at, struct link_fields *link)
{
	for (skip_spaces(at); **at && (*at)[1] == '='; skip_spaces(at)) {
		char key = **at;

		apply_option(link, key, strtoul(*at + 2, at, 0));
	}
}

/* A NodeDescription may contain quotes, so it runs from the first quote to the line's last. */
static bool take_description(char **at, const char **description)
{
	char *end = strrchr(*at, '"');

	if (!take(at, "\"") || end < *at)
		return false;
	*description = *at;
	*end = '\0';
	*at = end + 1;
	return true;
}

/* Early versions of ibnetdiscover put no quotes around the description. */
static void take_bare_description(char **at, const char **description)
{
	char *end = strstr(*at, " enhanced port 0") ?: strstr(*at, " base port 0");

	*description = *at;
	if (end)
		*end = '\0';
	*at = end ? end + 1 : strchr(*at, '\0');
}

static int parse_node(char *at, struct topology_line *line, struct error *err)
{
	line->kind = LINE_NODE;
	if (!take_quoted(&at, &line->id))
		return scan_damaged(err);
	if (!take(&at, "#"))
		return 0;
	skip_spaces(&at);
	if (*at != '"')
		take_bare_description(&at, &line->description);
	else if (!take_description(&at, &line->description))
		return scan_damaged(err);
	line->enhanced_port0 = take(&at, "enhanced port 0");
	take(&at, "base port 0");
	take_lid_and_lmc(&at, line);
	return 0;
}

static int parse_port_comment(char *at, struct topology_line *line, struct error *err)
{
	const char *peer_description;
	uint32_t peer_lid;

	take_lid_and_lmc(&at, line);
	if (take_description(&at, &peer_description) && take(&at, "lid") &&
	    take_number(&at, &peer_lid)) {
		skip_spaces(&at);
		if (*at && !take_rate(&at, &line->link))
			return scan_unknown_rate(err);
	}
	take_options(&at, &line->link);
	return 0;
}

/*
 * `at` points past the port's number. A shell's notice of a job starts in the same way, as in
 * "[1] 4242" or "[1]+ Done", and is skipped.
 */
static int parse_port(char *at, struct topology_line *line, struct error *err)
{
	bool peer_lacks_guid;

	if (*at == '+' || *at == '-' || !strpbrk(at, "\"[("))
		return 0;
	line->kind = LINE_PORT;
	if (!take_labels_and_guid(&at, &line->port_guid, &line->lacks_guid) ||
	    !take_quoted(&at, &line->id) || !take(&at, "[") ||
	    !take_number(&at, &line->peer_number) || !take(&at, "]") ||
	    !take_labels_and_guid(&at, &line->peer_guid, &peer_lacks_guid))
		return scan_damaged(err);
	take_options(&at, &line->link);
	return take(&at, "#") ? parse_port_comment(at, line, err) : 0;
}

/* Whether the text has a peer, such as "S-0002c90300000010"[3], whatever comes before it. */
static bool has_peer(const char *text)
{
	for (; (text = strstr(text, "\"[")); text++) {
		size_t digits = strspn(text + 2, "0123456789");

		if (digits && text[2 + digits] == ']')
			return true;
	}
	return false;
}

static int parse_assignment(char *text, struct topology_line *line, struct error *err)
{
	static const struct {
		const char *key;
		enum line_kind kind;
		enum node_type type;
		uint64_t most;
	} keys[] = {
		{ "vendid=", LINE_VENDOR_ID, 0, 0xffffff },
		{ "devid=", LINE_DEVICE_ID, 0, UINT16_MAX },
		{ "sysimgguid=", LINE_SYSTEM_GUID, 0, UINT64_MAX },
		{ "switchguid=", LINE_NODE_GUID, NODE_SWITCH, UINT64_MAX },
		{ "caguid=", LINE_NODE_GUID, NODE_ADAPTER, UINT64_MAX },
		{ "hcaguids=", LINE_NODE_GUID, NODE_ADAPTER, UINT64_MAX },
		{ "rtguid=", LINE_NODE_GUID, NODE_ROUTER, UINT64_MAX },
	};
	static const char *const directives[] = {
		"include \"", "module=", "width=", "speed=", "extspeed=",
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!take(&text, keys[i].key))
			continue;
		line->kind = keys[i].kind;
		line->type = keys[i].type;
		if (!take_wide(&text, 0, &line->value) || line->value > keys[i].most ||
		    isalnum((unsigned char)*text) || !take_optional_guid(&text, &line->port_guid))
			return error_set(err, -EINVAL, "the value of %s is wrong or cut off",
					 keys[i].key);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(directives); i++)
		if (take(&text, directives[i]))
			return error_set(err, -EINVAL, "ibsim's directive %.*s is not supported",
					 (int)strcspn(directives[i], " ="), directives[i]);
	return 0;
}

static bool take_node_head(char **at, struct topology_line *line)
{
	line->type = take(at, "Switch")			 ? NODE_SWITCH
		     : take(at, "Ca") || take(at, "Hca") ? NODE_ADAPTER
		     : take(at, "Rt")			 ? NODE_ROUTER
							 : 0;
	if (!line->type || !take_number(at, &line->number))
		return false;
	skip_spaces(at);
	return **at == '"';
}

static int parse(char *text, struct topology_line *line, struct error *err)
{
	char *at = text;

	if (take(&at, "[") && take_number(&at, &line->number) && take(&at, "]"))
		return parse_port(at, line, err);
	at = text;
	if (take(&at, "#")) {
		if (take(&at, DEVICE_CAPS_MARK)) {
			line->kind = LINE_DEVICE_CAPS;
			return device_caps_parse(at, &line->caps, err);
		}
		if (take(&at, "Initiated from node") && take_wide(&at, 16, &line->value) &&
		    take(&at, "port") && take_wide(&at, 16, &line->port_guid))
			line->kind = LINE_ORIGIN;
		return 0;
	}
	if (take_node_head(&at, line))
		return parse_node(at, line, err);
	return has_peer(text) ? scan_damaged(err) : parse_assignment(text, line, err);
}

int topology_line_parse(char *text, struct topology_line *line, struct error *err)
{
	*line = (struct topology_line){ 0 };
	if (parse(text, line, err))
		return -EINVAL;
	if (line->kind < LINE_NODE)
		return 0;
	if (!line->number || line->number > NODE_MAX_PORTS || line->peer_number > NODE_MAX_PORTS)
		return scan_bad_port_number(err);
	if (line->lid > UINT16_MAX || line->lmc > 7)
		return error_set(err, -EINVAL, "a LID is at most 65535, and an LMC at most 7");
	return 0;
}

uint64_t topology_id_guid(const char *id)
{
	if (!*id || !strchr("SHRshr", *id) || id[1] != '-' || strspn(id + 2, HEX_DIGITS) != 16 ||
	    id[18])
		return 0;
	return strtoull(id + 2, NULL, 16);
}
