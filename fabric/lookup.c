#include "fabric/lookup.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/bitset.h"
#include "util/rng.h"

enum { CANDIDATES_SHOWN = 6 };

struct gathering {
	struct place_set *set;
	const struct fabric *fabric;
	struct name_index *index;
	uint64_t *has_port, *has_node; /* Bit sets of what is in the set already. */
	size_t name_count, pattern_count;
};

static void add_places(struct gathering *gathering, const struct place *places, int count)
{
	struct place_set *set = gathering->set;

	for (int i = 0; i < count; i++) {
		bool is_port = place_is_one_port(gathering->fabric, places[i]);
		uint64_t *has = is_port ? gathering->has_port : gathering->has_node;
		uint32_t index = is_port ? places[i].port : places[i].node;

		if (bitset_has(has, index))
			continue;
		bitset_add(has, index);
		GROW(set->places, set->capacity, set->count + 1);
		set->places[set->count++] = places[i];
	}
}

static int refuse_ambiguous(const struct fabric *fabric, const char *name,
			    const struct place *places, int count, struct error *err)
{
	error_format(err, "\"%s\" has %d matches:", name_as_typed(name).text, count);
	for (int i = 0; i < count && i < CANDIDATES_SHOWN; i++) {
		struct label label = places[i].port == NO_INDEX
					     ? node_label(fabric, places[i].node)
					     : port_label(fabric, places[i].port);

		error_format(err, "%s%s %s", err->text, i ? "," : "", label.text);
	}
	return error_set(err, -ENOTUNIQ, "%s%s", err->text,
			 count > CANDIDATES_SHOWN ? ", ..." : "");
}

/* Two names with different domains belong to different hosts. */
static bool are_one_host(const struct fabric *fabric, const struct place *places, int count)
{
	struct label first = node_host_name(fabric, places[0].node), domain = { "" };

	for (int i = 0; i < count; i++) {
		struct label name = node_name(fabric, places[i].node);
		char *word = name.text + strspn(name.text, " "),
		     *own = word + name_without_domain(word);

		own[strcspn(own, " ")] = '\0';
		if (!*first.text ||
		    strcasecmp(first.text, node_host_name(fabric, places[i].node).text) != 0 ||
		    (*own && *domain.text && strcasecmp(own, domain.text) != 0))
			return false;
		if (*own)
			snprintf(domain.text, sizeof(domain.text), "%s", own);
	}
	return true;
}

/* Returns whether the name, taken literally, matches anything. */
static bool add_name(struct gathering *gathering, const char *name, struct error *err)
{
	struct place *places;
	int count = name_index_find(gathering->index, name, &places, err);

	add_places(gathering, places, count);
	if (count > 1 && !*gathering->set->ambiguity.text &&
	    !are_one_host(gathering->fabric, places, count))
		refuse_ambiguous(gathering->fabric, name, places, count,
				 &gathering->set->ambiguity);
	free(places);
	return count > 0;
}

/* Adds one name of a hostlist. Returns 1 if it matches, 0 if not, or a negative errno. */
static int add_member(struct gathering *gathering, const char *name, struct error *err)
{
	struct place_set *set = gathering->set;
	struct error why;
	int count = 0;

	if (strpbrk(name, "*?[")) {
		if (++gathering->pattern_count > PLACE_SET_MAX_PATTERNS)
			return error_set(err, -E2BIG, "more than %d names have wildcards",
					 PLACE_SET_MAX_PATTERNS);

		struct place *places;

		count = name_index_match(gathering->index, name, &places, err);
		add_places(gathering, places, count);
		free(places);
	}
	if (count > 0 || add_name(gathering, name, &why))
		return 1;
	if (!set->unknown.count)
		set->why_unknown = why;
	hostlist_add(&set->unknown, name_as_typed(name).text);
	return count;
}

/*
 * A description may itself look like a hostlist or a pattern. Any host can choose its own, so a
 * word is taken literally only if it matches nothing otherwise.
 */
static int add_word(struct gathering *gathering, const char *word, struct error *err)
{
	struct hostlist names = { 0 }, *unknown = &gathering->set->unknown;
	size_t unknown_before = unknown->count;
	struct error why, ignored;
	bool matches = false;
	/* A pattern may hold a hostlist, and is then matched in one pass over the nodes. */
	int rc =
		strpbrk(word, "*?") && !strchr(word, ',') ? 0 : hostlist_expand(&names, word, &why);

	if (!rc && !names.count)
		hostlist_add(&names, word);
	gathering->name_count += names.count;
	if (!rc && gathering->name_count > HOSTLIST_MAX_NAMES)
		rc = error_set(&why, -E2BIG, "there are more than %d names", HOSTLIST_MAX_NAMES);
	for (size_t i = 0; rc >= 0 && i < names.count; i++) {
		rc = add_member(gathering, names.names[i], &why);
		matches |= rc > 0;
	}
	hostlist_release(&names);
	if (!matches && rc != -E2BIG && add_name(gathering, word, &ignored)) {
		while (unknown->count > unknown_before)
			free(unknown->names[--unknown->count]);
		return 0;
	}
	return rc < 0 ? error_set(err, rc, "in \"%s\": %s", name_as_typed(word).text, why.text) : 0;
}

int place_set_find(struct place_set *set, const struct fabric *fabric, const char *const *words,
		   size_t count, struct error *err)
{
	struct gathering gathering = {
		set,
		fabric,
		name_index_create(fabric),
		.has_port = xcalloc(BITSET_WORDS(fabric->port_count), sizeof(uint64_t)),
		.has_node = xcalloc(BITSET_WORDS(fabric->node_count), sizeof(uint64_t)),
	};
	int rc = 0;

	for (size_t i = 0; !rc && i < count; i++)
		rc = add_word(&gathering, words[i], err);
	name_index_destroy(gathering.index);
	free(gathering.has_port);
	free(gathering.has_node);
	return rc;
}

static void keep_unknown_to_both(struct hostlist *unknown, const struct hostlist *other)
{
	struct guid_map in_other = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < other->count; i++)
		guid_map_set(&in_other, rng_digest(other->names[i], strlen(other->names[i])), 0);
	for (size_t i = 0; i < unknown->count; i++) {
		char *name = unknown->names[i];

		if (guid_map_get(&in_other, rng_digest(name, strlen(name))) == NO_INDEX)
			free(name);
		else
			unknown->names[kept++] = name;
	}
	unknown->count = kept;
	guid_map_clear(&in_other);
}

void place_set_absorb(struct place_set *set, const struct fabric *fabric, struct place_set *other,
		      const struct fabric *other_fabric)
{
	uint64_t *has_node = xcalloc(BITSET_WORDS(fabric->node_count), sizeof(*has_node));
	size_t kept = 0;

	for (size_t i = 0; i < set->count; i++)
		bitset_add(has_node, set->places[i].node);
	for (size_t i = 0; i < other->count; i++) {
		struct place place = other->places[i];
		uint32_t node = fabric_node_by_guid(fabric, other_fabric->nodes[place.node].guid);
		unsigned number =
			place.port == NO_INDEX ? 0 : other_fabric->ports[place.port].number;

		if (node == NO_INDEX || number > fabric->nodes[node].port_count) {
			other->places[kept++] = place;
		} else if (!bitset_has(has_node, node)) {
			GROW(set->places, set->capacity, set->count + 1);
			set->places[set->count++] =
				(struct place){ node, number ? fabric_port_at(fabric, node, number)
							     : NO_INDEX };
		}
	}
	other->count = kept;
	keep_unknown_to_both(&set->unknown, &other->unknown);
	free(has_node);
}

uint64_t *place_set_ports(const struct place_set *set, const struct fabric *fabric)
{
	uint64_t *ports = xcalloc(BITSET_WORDS(fabric->port_count), sizeof(*ports));

	for (const struct place *place = set->places; place < set->places + set->count; place++) {
		const struct node *node = &fabric->nodes[place->node];

		for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
		     port++)
			if (!place_is_one_port(fabric, *place) || port == place->port ||
			    port == node->first_port)
				bitset_add(ports, port);
	}
	return ports;
}

void place_set_release(struct place_set *set)
{
	free(set->places);
	hostlist_release(&set->unknown);
	*set = (struct place_set){ 0 };
}

int fabric_lookup_all(const struct fabric *fabric, const char *name, struct place **places,
		      struct error *err)
{
	struct place_set set = { 0 };
	int rc = place_set_find(&set, fabric, &name, 1, err) < 0 ? -ENOENT : (int)set.count;

	if (!rc)
		rc = error_set(err, -ENOENT, "%s", set.why_unknown.text);
	*places = rc > 0 ? xmemdup(set.places, set.count, sizeof(**places)) : NULL;
	place_set_release(&set);
	return rc;
}

/* A lower number is a closer match. */
static int distance(const struct fabric *fabric, const char *typed, struct place place)
{
	struct label name = node_name(fabric, place.node);
	const char *text = name.text + strspn(name.text, " ");
	size_t length = strlen(text);
	bool is_whole =
		!strncasecmp(typed, text, length) && (!typed[length] || typed[length] == ':');

	return 2 * !fabric->nodes[place.node].present +
	       (!is_whole && !isdigit((unsigned char)*typed));
}

int fabric_lookup(const struct fabric *fabric, const char *name, struct place *place,
		  struct error *err)
{
	struct label typed = name_as_typed(name);
	struct place *places;
	int count = fabric_lookup_all(fabric, name, &places, err), kept = 0, best = INT_MAX;

	for (int i = 0; i < count; i++) {
		int found = distance(fabric, typed.text, places[i]);

		if (found < best) {
			best = found;
			kept = 0;
		}
		if (found == best)
			places[kept++] = places[i];
	}
	if (kept == 1)
		*place = places[0];
	else if (kept)
		count = refuse_ambiguous(fabric, name, places, kept, err);
	free(places);
	return count < 0 ? count : 0;
}
