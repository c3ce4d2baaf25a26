#include "fabric/lookup.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabric/names.h"
#include "fabric/node_name_map.h"
#include "util/alloc.h"
#include "util/bitset.h"
#include "util/name_pattern.h"
#include "util/text.h"

enum { CANDIDATES_SHOWN = 6, GUID_DIGITS = 16 };

/* Penalties for inexact matches. They add up, and the matches with the lowest sum are returned. */
enum flaw {
	FLAW_SPLIT = 1, /* The name was read as NODE:PORT. */
	FLAW_FIRST_WORD = 2,
	FLAW_ABSENT = 4,
	FLAW_CASE = 8,
	FLAW_NOT_GIVEN = 16, /* The name is not from the node-name-map. */
	FLAW_NOT_A_GUID = 32,
	NO_MATCH = 64,
};

/* One way to read the name. */
struct parsed_name {
	struct label node; /* Escaped like a description. */
	bool split;
	unsigned long port;
};

struct search {
	const struct fabric *fabric;
	struct place *places;
	size_t count, capacity;
	unsigned flaws; /* The penalty that all of `places` have. */
	uint32_t lacks_port; /* A node that matches as well, but has no such port. */
	struct error hostlist_fault; /* Empty unless the name's brackets are no valid hostlist. */
};

static void offer(struct search *search, const struct parsed_name *parsed_name, struct place place,
		  unsigned flaws)
{
	const struct node *node = &search->fabric->nodes[place.node];

	flaws += parsed_name->split ? FLAW_SPLIT : 0;
	if (flaws > search->flaws)
		return;
	if (flaws < search->flaws) {
		search->count = 0;
		search->flaws = flaws;
	}
	if (parsed_name->split) {
		if (parsed_name->port > node->port_count ||
		    (!parsed_name->port && node->type != NODE_SWITCH)) {
			search->lacks_port = place.node;
			return;
		}
		place.port = node->first_port + parsed_name->port;
	}
	GROW(search->places, search->capacity, search->count + 1);
	search->places[search->count++] = place;
}

/* Decimal, or hexadecimal after 0x or with all of a GUID's digits. */
static bool parse_number(const char *text, uint64_t *number, bool *hex)
{
	char *end;

	*hex = !strncasecmp(text, "0x", 2) || strlen(text) == GUID_DIGITS;
	errno = 0;
	*number = strtoull(text, &end, *hex ? 16 : 10);
	return isxdigit((unsigned char)*text) && !*end && !errno;
}

static void match_guid(struct search *search, const struct parsed_name *parsed_name, uint64_t guid)
{
	const struct fabric *fabric = search->fabric;
	uint32_t node = fabric_node_by_guid(fabric, guid), port = fabric_port_by_guid(fabric, guid);

	if (node != NO_INDEX &&
	    (port == NO_INDEX || fabric->ports[port].node != node || !fabric->ports[port].number))
		offer(search, parsed_name, (struct place){ node, NO_INDEX }, 0);
	else if (port != NO_INDEX)
		offer(search, parsed_name, (struct place){ fabric->ports[port].node, port }, 0);
}

static bool match_lid(struct search *search, const struct parsed_name *parsed_name, uint32_t node,
		      uint64_t lid)
{
	const struct fabric *fabric = search->fabric;
	bool found = false;

	for (unsigned number = 0; number <= fabric->nodes[node].port_count; number++) {
		uint32_t index = fabric_port_at(fabric, node, number);
		const struct endpoint *endpoint = fabric_endpoint_of(fabric, index);
		uint32_t base = endpoint->lid ?: endpoint->found_lid;

		if (!base || lid < base || lid >= base + (1U << endpoint->lmc) ||
		    !fabric_is_end_port(fabric, index))
			continue;
		offer(search, parsed_name, (struct place){ node, index },
		      FLAW_NOT_A_GUID + FLAW_NOT_GIVEN +
			      (fabric_is_live_end_port(fabric, index) ? 0 : FLAW_ABSENT));
		found = true;
	}
	return found;
}

static void match_description(struct search *search, const struct parsed_name *parsed_name,
			      uint32_t node)
{
	struct label name = node_name(search->fabric, node);
	const char *text = name.text + strspn(name.text, " "), *wanted = parsed_name->node.text;
	size_t length = strlen(wanted);
	unsigned flaws = FLAW_NOT_A_GUID;

	if (!length || strncasecmp(text, wanted, length) != 0)
		return;
	if (text[length]) {
		if (strcspn(text, " ") != length)
			return;
		flaws += FLAW_FIRST_WORD;
	}
	if (!node_name_map_find(fabric_names(search->fabric), search->fabric->nodes[node].guid))
		flaws += FLAW_NOT_GIVEN;
	flaws += strncmp(text, wanted, length) ? FLAW_CASE : 0;
	flaws += search->fabric->nodes[node].present ? 0 : FLAW_ABSENT;
	offer(search, parsed_name, (struct place){ node, NO_INDEX }, flaws);
}

/* Absent hosts match too, since whoever asks about a job's hosts wants to hear of them. */
static void match_hostlist(struct search *search, const struct parsed_name *parsed_name)
{
	const char *hostlist = parsed_name->node.text;

	if (!strchr(hostlist, '[') || strpbrk(hostlist, "*?") ||
	    name_pattern_check(hostlist, &search->hostlist_fault) < 0)
		return;
	for (uint32_t node = 0; node < search->fabric->node_count; node++)
		if (name_pattern_matches(hostlist, node_name(search->fabric, node).text))
			offer(search, parsed_name, (struct place){ node, NO_INDEX },
			      FLAW_NOT_A_GUID);
}

static void match(struct search *search, const struct parsed_name *parsed_name)
{
	uint64_t number;
	bool hex, numeric = parse_number(parsed_name->node.text, &number, &hex);

	if (numeric && hex)
		match_guid(search, parsed_name, number);
	for (uint32_t node = 0; node < search->fabric->node_count; node++)
		if (!numeric || number > MAX_UNICAST_LID ||
		    !match_lid(search, parsed_name, node, number))
			match_description(search, parsed_name, node);
	match_hostlist(search, parsed_name);
}

/* Removes a final :PORT from the name, and returns whether there was one. */
static bool split(struct parsed_name *parsed_name)
{
	char *colon = strrchr(parsed_name->node.text, ':'), *end;

	if (!colon || !isdigit((unsigned char)colon[1]))
		return false;
	parsed_name->port = strtoul(colon + 1, &end, 10);
	if (*end)
		return false;
	*colon = '\0';
	parsed_name->split = true;
	return true;
}

/* Matches `leaf3 (0x...)` or `leaf3:19 (0x...)`, as copied from one of weft's messages. */
static void match_label(struct search *search, struct parsed_name parsed_name)
{
	char *bracket = strrchr(parsed_name.node.text, '('), *end;

	if (!bracket || bracket == parsed_name.node.text || strncmp(bracket - 1, " (0x", 4) != 0)
		return;

	uint32_t node = fabric_node_by_guid(search->fabric, strtoull(bracket + 1, &end, 16));

	if (node == NO_INDEX || strcmp(end, ")") != 0)
		return;
	bracket[-1] = '\0';

	struct label name = node_name(search->fabric, node);
	const char *text = name.text + strspn(name.text, " ");

	if (!strcmp(parsed_name.node.text, text) ||
	    (split(&parsed_name) && !strcmp(parsed_name.node.text, text)))
		offer(search, &parsed_name, (struct place){ node, NO_INDEX }, 0);
}

/*
 * Trims and escapes what the user typed, so that it can be compared with node_name(). Text that is
 * already escaped stays as it is, so a description may be typed raw or as weft prints it.
 */
static struct label tidy(const char *name)
{
	struct label typed;
	size_t length;

	while (isspace((unsigned char)*name))
		name++;
	for (length = strlen(name); length && name[length - 1] == ' ';)
		length--;
	text_escape(typed.text, sizeof(typed.text), name, length);
	return typed;
}

int fabric_lookup_all(const struct fabric *fabric, const char *name, struct place **places,
		      struct error *err)
{
	struct search search = { .fabric = fabric, .flaws = NO_MATCH, .lacks_port = NO_INDEX };
	struct parsed_name parsed_name = { .node = tidy(name) };

	match_label(&search, parsed_name);
	match(&search, &parsed_name);
	if (split(&parsed_name))
		match(&search, &parsed_name);
	*places = search.count ? search.places : NULL;
	if (search.count)
		return (int)search.count;
	free(search.places);
	if (search.lacks_port != NO_INDEX)
		return error_set(err, -ENOENT, "%s has no such port; its last is %u",
				 node_label(fabric, search.lacks_port).text,
				 fabric->nodes[search.lacks_port].port_count);
	return error_set(err, -ENOENT, "no node has the name, GUID or LID \"%s\"%s%s",
			 tidy(name).text, *search.hostlist_fault.text ? "; as a hostlist, " : "",
			 search.hostlist_fault.text);
}

uint64_t *fabric_lookup_ports(const struct fabric *fabric, const char *name, struct error *err)
{
	struct place *places;
	int count = fabric_lookup_all(fabric, name, &places, err);

	if (count < 0)
		return NULL;

	uint64_t *ports = xcalloc(BITSET_WORDS(fabric->port_count), sizeof(*ports));

	for (int i = 0; i < count; i++) {
		const struct node *node = &fabric->nodes[places[i].node];

		for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
		     port++)
			if (!place_is_one_port(fabric, places[i]) || port == places[i].port ||
			    port == node->first_port)
				bitset_add(ports, port);
	}
	free(places);
	return ports;
}

static int refuse_ambiguous(const struct fabric *fabric, const char *name,
			    const struct place *places, int count, struct error *err)
{
	error_format(err, "\"%s\" has %d matches:", tidy(name).text, count);
	for (int i = 0; i < count && i < CANDIDATES_SHOWN; i++) {
		struct label label = places[i].port == NO_INDEX
					     ? node_label(fabric, places[i].node)
					     : port_label(fabric, places[i].port);

		error_format(err, "%s%s %s", err->text, i ? "," : "", label.text);
	}
	return error_set(err, -ENOTUNIQ, "%s%s", err->text,
			 count > CANDIDATES_SHOWN ? ", ..." : "");
}

int fabric_lookup(const struct fabric *fabric, const char *name, struct place *place,
		  struct error *err)
{
	struct place *places;
	int rc = fabric_lookup_all(fabric, name, &places, err);

	if (rc == 1) {
		*place = places[0];
		rc = 0;
	} else if (rc > 1) {
		rc = refuse_ambiguous(fabric, name, places, rc, err);
	}
	free(places);
	return rc;
}
