/* White space between fields is optional everywhere, because mail and terminals lose tabs. */
#include "fabric/topology/topology_line.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabric/topology/device_caps.h"
#include "util/alloc.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

static int damaged(struct error *err)
{
	return error_set(err, -EINVAL, "this line is damaged or cut off");
}

static void skip_spaces(char **at)
{
	while (**at == ' ' || **at == '\t')
		++*at;
}

/* The take functions skip white space, and return whether they found and consumed their item. */
static bool take(char **at, const char *word)
{
	size_t length = strlen(word);

	skip_spaces(at);
	if (strncasecmp(*at, word, length) != 0)
		return false;
	*at += length;
	return true;
}

/* A number that is too large becomes UINT32_MAX, which every range check refuses. */
static bool take_number(char **at, uint32_t *number)
{
	skip_spaces(at);
	if (!isdigit((unsigned char)**at))
		return false;

	unsigned long long value = strtoull(*at, at, 10);

	*number = value > UINT32_MAX ? UINT32_MAX : value;
	return true;
}

static bool take_wide(char **at, int base, uint64_t *value)
{
	skip_spaces(at);
	if (!isxdigit((unsigned char)**at))
		return false;

	char *start = *at;

	errno = 0;
	*value = strtoull(start, at, base);
	return !errno && *at != start;
}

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

/* With ibnetdiscover -g, a chassis port is followed by its external number, as in [ext 5]. */
static bool take_optional_label(char **at)
{
	uint32_t label;

	return !take(at, "[ext") || (take_number(at, &label) && take(at, "]"));
}

static void take_lid_and_lmc(char **at, struct topology_line *line)
{
	if (take(at, "lid") && take_number(at, &line->lid) && take(at, "lmc"))
		take_number(at, &line->lmc);
}

static bool take_rate(char **at, struct link_fields *link)
{
	uint32_t width = 0;

	if (!take(at, "??") &&
	    !(take_number(at, &width) && take(at, "x") &&
	      (width == 1 || width == 2 || width == 4 || width == 8 || width == 12)))
		return false;
	link->width = width;
	link->has_rate = true;
	if (take(at, "???"))
		return true;
	/* The enum has FDR10 before FDR, so "FDR" cannot match the start of "FDR10". */
	for (link->speed = SPEED_SDR; link->speed < SPEED_COUNT; link->speed++)
		if (take(at, link_speed_name(link->speed)))
			return !isalnum((unsigned char)**at);
	return false;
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
		return damaged(err);
	if (!take(&at, "#"))
		return 0;
	skip_spaces(&at);
	if (*at != '"')
		take_bare_description(&at, &line->description);
	else if (!take_description(&at, &line->description))
		return damaged(err);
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
			return error_set(err, -EINVAL,
					 "the width and speed are unknown, or the line is cut off");
	}
	take_options(&at, &line->link);
	return 0;
}

/* A shell prompt or job number also starts with "[", but has no quoted node id, and is skipped. */
static int parse_port(char *at, struct topology_line *line, struct error *err)
{
	if (!take_number(&at, &line->number) || !take(&at, "]") || !take_optional_label(&at) ||
	    !take_optional_guid(&at, &line->port_guid) || !take(&at, "\""))
		return 0;
	at--;
	line->kind = LINE_PORT;
	if (!take_quoted(&at, &line->id) || !take(&at, "[") ||
	    !take_number(&at, &line->peer_number) || !take(&at, "]") || !take_optional_label(&at) ||
	    !take_optional_guid(&at, &line->peer_guid))
		return damaged(err);
	take_options(&at, &line->link);
	return take(&at, "#") ? parse_port_comment(at, line, err) : 0;
}

static bool take_listed_end(char **at, enum node_type *type, uint32_t *lid, uint32_t *number,
			    uint64_t *guid)
{
	*type = take(at, "SW")	 ? NODE_SWITCH
		: take(at, "CA") ? NODE_ADAPTER
		: take(at, "RT") ? NODE_ROUTER
				 : 0;
	return *type && take_number(at, lid) && take_number(at, number) && take(at, "0x") &&
	       take_wide(at, 16, guid);
}

/* Parses the rest of a line of ibnetdiscover -p. `at` points past the near end's fields. */
static int parse_listed_port(char *at, struct topology_line *line, struct error *err)
{
	enum node_type peer_type;
	uint32_t peer_lid;
	char *end;

	line->kind = LINE_LISTED_PORT;
	if (!take_rate(&at, &line->link))
		return error_set(err, -EINVAL,
				 "the width and speed are unknown, or the line is cut off");
	if (take(&at, "'"))
		end = strrchr(at, '\'');
	else if (take(&at, "-") &&
		 take_listed_end(&at, &peer_type, &peer_lid, &line->peer_number,
				 &line->peer_guid) &&
		 line->peer_guid && take(&at, "(") && take(&at, "'") && strrchr(at, ')'))
		end = strstr(at, "' - '");
	else
		end = NULL;
	if (!end)
		return damaged(err);
	*end = '\0';
	line->description = at;
	return 0;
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

	if (take(&at, "["))
		return parse_port(at, line, err);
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
	at = text;
	if (take_listed_end(&at, &line->type, &line->lid, &line->number, &line->port_guid))
		return parse_listed_port(at, line, err);
	return parse_assignment(text, line, err);
}

int topology_line_parse(char *text, struct topology_line *line, struct error *err)
{
	*line = (struct topology_line){ 0 };
	if (parse(text, line, err))
		return -EINVAL;
	if (line->kind < LINE_NODE)
		return 0;
	if (!line->number || line->number > NODE_MAX_PORTS || line->peer_number > NODE_MAX_PORTS)
		return error_set(err, -EINVAL, "ports are numbered from 1 to %d", NODE_MAX_PORTS);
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
