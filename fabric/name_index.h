/*
 * Finds the nodes or ports that one name means. The index is built in one pass over a fabric, and
 * each name then costs only as much as its matches. Commands use fabric/lookup.h.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/names.h"
#include "util/error.h"

struct place {
	uint32_t node;
	uint32_t port; /* NO_INDEX if only a node was named. A LID or a port GUID names a port. */
};

struct name_index;

/* Borrows the fabric, which must not change meanwhile. */
struct name_index *name_index_create(const struct fabric *fabric);
void name_index_destroy(struct name_index *index);

/*
 * `name` is NODE or NODE:PORT, or anything that fabric/names.h prints. NODE is a description, a
 * host name with or without its domain, a managed switch's plain name, a GUID or a LID. Returns the
 * number of matches and an array for the caller to free, in the order of their names; or -ENOENT
 * and NULL.
 *
 * Hosts choose their own descriptions, so a GUID wins over any description, and a description that
 * is also another port's LID matches both. A name from the node-name-map replaces its node's
 * description, and wins over all but a GUID. Among the rest, a match in the same letter case wins,
 * and then a switch's own name. A host's name matches all its adapters, absent ones too, unless
 * another has taken their name or their cables. A switch's GUID names the node, and its LID names
 * port 0.
 */
int name_index_find(const struct name_index *index, const char *name, struct place **places,
		    struct error *err);
/*
 * The same for a pattern of util/name_pattern.h, which may end in :PORT. It is compared with every
 * node. Returns 0 if nothing matches, and -EINVAL if the pattern is malformed.
 */
int name_index_match(const struct name_index *index, const char *pattern, struct place **places,
		     struct error *err);

/* Trims and escapes what the user typed, so that it can be printed, or compared with node_name().
 */
struct label name_as_typed(const char *name);

/* False for a node, and for a switch's LID, which names port 0 but means the whole switch. */
static inline bool place_is_one_port(const struct fabric *fabric, struct place place)
{
	return place.port != NO_INDEX && place.port != fabric->nodes[place.node].first_port;
}
