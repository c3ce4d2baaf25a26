#include "fabric/name_index.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fabric/node_name_map.h"
#include "util/alloc.h"
#include "util/name_pattern.h"
#include "util/text.h"

enum { GUID_DIGITS = 16 };

/* A hash table of nodes. Each is listed under its name, its plain name and its LIDs. */
struct name_index {
	const struct fabric *fabric;
	uint32_t *buckets; /* One more than the index of the first entry, or 0. */
	uint32_t bucket_count;
	struct entry {
		uint32_t node, next;
	} * entries;
	size_t count, capacity;
};

/* Penalties for inexact matches. They add up, and the matches with the lowest sum are returned. */
enum flaw {
	FLAW_NOT_A_SWITCH = 1, /* The name is not a switch's whole or plain name. */
	FLAW_SPLIT = 2, /* The name was read as NODE:PORT. */
	FLAW_ABSENT = 4, /* The LID is that of an absent port. */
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
};

/* Names that can match each other agree, in lower case, up to their first space, dot or slash. */
static uint32_t key_of(const char *name)
{
	uint32_t key = 2166136261U; /* The hash is FNV-1a. */

	for (name += strspn(name, " "); *name && !strchr(" ./", *name); name++)
		key = (key ^ (uint32_t)tolower((unsigned char)*name)) * 16777619U;
	return key;
}

static void list_node(struct name_index *index, uint32_t key, uint32_t node)
{
	uint32_t *bucket = &index->buckets[key % index->bucket_count];

	if (*bucket && index->entries[*bucket - 1].node == node)
		return;
	GROW(index->entries, index->capacity, index->count + 1);
	index->entries[index->count++] = (struct entry){ node, *bucket };
	*bucket = index->count;
}

struct name_index *name_index_create(const struct fabric *fabric)
{
	struct name_index *index = xcalloc(1, sizeof(*index));

	index->fabric = fabric;
	index->bucket_count = 2 * fabric->node_count + 1;
	index->buckets = xcalloc(index->bucket_count, sizeof(*index->buckets));
	for (uint32_t node = 0; node < fabric->node_count; node++) {
		const struct node *listed = &fabric->nodes[node];
		unsigned last = listed->type == NODE_SWITCH ? 0 : listed->port_count;

		list_node(index, key_of(node_name(fabric, node).text), node);
		if (listed->type == NODE_SWITCH)
			list_node(index, key_of(node_plain_name(fabric, node).text), node);
		for (unsigned number = 0; number <= last; number++) {
			const struct endpoint *endpoint =
				fabric_endpoint_of(fabric, listed->first_port + number);
			uint32_t base = endpoint->lid ?: endpoint->found_lid;

			for (uint32_t lid = base; base && lid < base + (1U << endpoint->lmc); lid++)
				list_node(index, lid, node);
		}
	}
	return index;
}

void name_index_destroy(struct name_index *index)
{
	free(index->buckets);
	free(index->entries);
	free(index);
}

#define FOREACH_ENTRY(entry, index, key)                                                  \
	for (uint32_t entry = (index)->buckets[(key) % (index)->bucket_count]; (entry)--; \
	     (entry) = (index)->entries[entry].next)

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

/* Returns the node's end port that has the LID, or NO_INDEX. */
static uint32_t port_with_lid(const struct fabric *fabric, uint32_t node, uint64_t lid)
{
	for (unsigned number = 0; number <= fabric->nodes[node].port_count; number++) {
		uint32_t index = fabric_port_at(fabric, node, number);
		const struct endpoint *endpoint = fabric_endpoint_of(fabric, index);
		uint32_t base = endpoint->lid ?: endpoint->found_lid;

		if (base && lid >= base && lid < base + (1U << endpoint->lmc))
			return index;
	}
	return NO_INDEX;
}

static void match_lid(struct search *search, const struct parsed_name *parsed_name, uint32_t node,
		      uint64_t lid)
{
	uint32_t port = port_with_lid(search->fabric, node, lid);

	if (port != NO_INDEX)
		offer(search, parsed_name, (struct place){ node, port },
		      FLAW_NOT_A_GUID + FLAW_NOT_GIVEN + FLAW_NOT_A_SWITCH +
			      (fabric_is_live_end_port(search->fabric, port) ? 0 : FLAW_ABSENT));
}

/*
 * Returns how many letters `wanted` shares with the first word of `name`, if both name the same
 * host, or else 0. One of them may lack the domain.
 */
static size_t same_host(const char *name, const char *wanted)
{
	size_t length = strcspn(name, " "), wanted_length = strlen(wanted);
	size_t shared = length < wanted_length ? length : wanted_length;
	const char *longer = length < wanted_length ? wanted : name;

	if (strncasecmp(name, wanted, shared) != 0 || strchr(wanted, ' '))
		return 0;
	/* A final :PORT is no part of a domain. */
	return length == wanted_length ||
			       (name_without_domain(longer) == shared && !strchr(wanted, ':'))
		       ? shared
		       : 0;
}

/* Returns the flaws of `wanted` as the name `name`. */
static unsigned compare_names(const char *name, const char *wanted, bool is_switch)
{
	name += strspn(name, " ");

	bool is_whole = !strcasecmp(name, wanted);
	size_t length = is_whole ? strlen(name) : same_host(name, wanted);

	/* The chips of a director switch are NAME/L01/U1 and so on. */
	if (!length && is_switch && strcspn(name, "/") == strlen(wanted) &&
	    !strncasecmp(name, wanted, strlen(wanted)))
		length = strlen(wanted);
	if (!length)
		return NO_MATCH;
	return (strncmp(name, wanted, length) ? FLAW_CASE : 0) +
	       (is_whole && is_switch && !isdigit((unsigned char)*name) ? 0 : FLAW_NOT_A_SWITCH);
}

static void match_description(struct search *search, const struct parsed_name *parsed_name,
			      uint32_t node)
{
	const struct fabric *fabric = search->fabric;
	const char *wanted = parsed_name->node.text;
	bool is_switch = fabric->nodes[node].type == NODE_SWITCH;
	unsigned flaws = compare_names(node_name(fabric, node).text, wanted, is_switch);

	if (flaws == NO_MATCH && is_switch)
		flaws = compare_names(node_plain_name(fabric, node).text, wanted, true);
	if (flaws == NO_MATCH)
		return;
	if (!node_name_map_find(fabric_names(fabric), fabric->nodes[node].guid))
		flaws += FLAW_NOT_GIVEN;
	offer(search, parsed_name, (struct place){ node, NO_INDEX }, flaws + FLAW_NOT_A_GUID);
}

static void match(struct search *search, const struct name_index *index,
		  const struct parsed_name *parsed_name)
{
	uint64_t number;
	bool hex, numeric = parse_number(parsed_name->node.text, &number, &hex);
	bool is_lid = numeric && number <= MAX_UNICAST_LID;

	if (numeric && hex)
		match_guid(search, parsed_name, number);
	if (is_lid)
		FOREACH_ENTRY (entry, index, number)
			match_lid(search, parsed_name, index->entries[entry].node, number);
	FOREACH_ENTRY (entry, index, key_of(parsed_name->node.text)) {
		uint32_t node = index->entries[entry].node;

		if (!is_lid || port_with_lid(index->fabric, node, number) == NO_INDEX)
			match_description(search, parsed_name, node);
	}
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

static bool is_called(const struct fabric *fabric, uint32_t node, const char *text)
{
	struct label name = node_name(fabric, node);

	return !strcmp(text, name.text + strspn(name.text, " ")) ||
	       !strcmp(text, node_plain_name(fabric, node).text);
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

	if (is_called(search->fabric, node, parsed_name.node.text) ||
	    (split(&parsed_name) && is_called(search->fabric, node, parsed_name.node.text)))
		offer(search, &parsed_name, (struct place){ node, NO_INDEX }, 0);
}

/* Text that is already escaped stays as it is, so a description may be typed raw or as weft prints
 * it. */
struct label name_as_typed(const char *name)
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

struct match {
	struct place place;
	char *name;
	bool is_present;
};

/* Of nodes with one name, the present ones come first. */
static int compare_matches(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	return strverscmp(a->name, b->name) ?: b->is_present - a->is_present ?: (a->place.node > b->place.node) - (a->place.node < b->place.node);
}

/* Whether nothing else has been plugged in where one of the node's cables was. */
static bool keeps_a_cable(const struct fabric *fabric, uint32_t node)
{
	for (unsigned number = 1; number <= fabric->nodes[node].port_count; number++)
		if (fabric->ports[fabric_port_at(fabric, node, number)].last_peer != NO_INDEX)
			return true;
	return false;
}

/*
 * Sorts the matches, and leaves out nodes that have been replaced, unless there are no others. A
 * node in the node-name-map stays, since its successor does not have its name until the map is
 * corrected.
 */
static int finish(struct search *search, struct place **places)
{
	const struct fabric *fabric = search->fabric;
	struct match *matches = xcalloc(search->count, sizeof(*matches));
	const char *last_present = "";
	size_t kept = 0;

	for (size_t i = 0; i < search->count; i++) {
		uint32_t node = search->places[i].node;

		matches[i] =
			(struct match){ search->places[i], xstrdup(node_name(fabric, node).text),
					fabric->nodes[node].present };
	}
	qsort(matches, search->count, sizeof(*matches), compare_matches);
	for (const struct match *match = matches; match < matches + search->count; match++) {
		if (match->is_present)
			last_present = match->name;
		if (match->is_present ||
		    (strcmp(match->name, last_present) != 0 &&
		     (keeps_a_cable(fabric, match->place.node) ||
		      node_name_map_find(fabric_names(fabric),
					 fabric->nodes[match->place.node].guid))))
			search->places[kept++] = match->place;
	}
	for (size_t i = 0; i < search->count; i++)
		free(matches[i].name);
	free(matches);
	*places = search->count ? search->places : NULL;
	if (!search->count)
		free(search->places);
	return (int)(kept ?: search->count);
}

int name_index_find(const struct name_index *index, const char *name, struct place **places,
		    struct error *err)
{
	const struct fabric *fabric = index->fabric;
	struct search search = { .fabric = fabric, .flaws = NO_MATCH, .lacks_port = NO_INDEX };
	struct parsed_name parsed_name = { .node = name_as_typed(name) };

	match_label(&search, parsed_name);
	match(&search, index, &parsed_name);
	if (split(&parsed_name))
		match(&search, index, &parsed_name);

	int count = finish(&search, places);

	if (count)
		return count;
	if (search.lacks_port != NO_INDEX)
		return error_set(err, -ENOENT, "%s has no such port; its last is %u",
				 node_label(fabric, search.lacks_port).text,
				 fabric->nodes[search.lacks_port].port_count);
	return error_set(err, -ENOENT, "no node has the name, GUID or LID \"%s\"",
			 name_as_typed(name).text);
}

int name_index_match(const struct name_index *index, const char *pattern, struct place **places,
		     struct error *err)
{
	const struct fabric *fabric = index->fabric;
	struct search search = { .fabric = fabric, .flaws = NO_MATCH, .lacks_port = NO_INDEX };
	struct parsed_name parsed_name = { .node = name_as_typed(pattern) };

	*places = NULL;
	split(&parsed_name);
	if (name_pattern_check(parsed_name.node.text, err) < 0)
		return -EINVAL;
	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (name_pattern_matches(parsed_name.node.text, node_name(fabric, node).text) ||
		    (fabric->nodes[node].type == NODE_SWITCH &&
		     name_pattern_matches(parsed_name.node.text,
					  node_plain_name(fabric, node).text)))
			offer(&search, &parsed_name, (struct place){ node, NO_INDEX }, 0);
	return finish(&search, places);
}
