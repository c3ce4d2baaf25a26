/* Finds the nodes and ports that a user has named on a command line. */
#pragma once

#include "fabric/name_index.h"
#include "util/hostlist.h"

/* Each name with a wildcard is compared with every node, so their number is limited. */
enum { PLACE_SET_MAX_PATTERNS = 64 };

/* Starts zeroed. */
struct place_set {
	struct place *places; /* In the order in which they were named, each once. */
	size_t count, capacity;
	/* The names that match nothing, escaped, and the refusal that the first of them gets. */
	struct hostlist unknown;
	struct error why_unknown;
	/*
	 * Empty unless a name without wildcards matches several nodes that are not the adapters of
	 * one host. A command that changes something refuses with this.
	 */
	struct error ambiguity;
};

/*
 * Each word is a hostlist of names as name_index_find() takes them, which may have the wildcards of
 * util/name_pattern.h; or, if that matches nothing, one such name. Returns 0, even if names are
 * unknown; or -EINVAL or -E2BIG for a malformed word or too many names. The caller releases the set
 * in every case.
 */
int place_set_find(struct place_set *set, const struct fabric *fabric, const char *const *words,
		   size_t count, struct error *err);
/*
 * `other` is what the same words match in another fabric. Moves into `set` those of its places
 * whose nodes `fabric` has too, by GUID. Afterwards a name is unknown in `set` only if it was in
 * both.
 */
void place_set_absorb(struct place_set *set, const struct fabric *fabric, struct place_set *other,
		      const struct fabric *other_fabric);
/* Returns a bit set of ports, in which a node's port 0 stands for the node. The caller frees it. */
uint64_t *place_set_ports(const struct place_set *set, const struct fabric *fabric);
void place_set_release(struct place_set *set);

/*
 * Finds all that one word matches. Returns their number and an array for the caller to free, or
 * -ENOENT and NULL.
 */
int fabric_lookup_all(const struct fabric *fabric, const char *name, struct place **places,
		      struct error *err);
/*
 * Finds the one node or port that a word means. Among several matches a present node wins, and then
 * one whose whole description was given. Returns 0; -ENOENT; or -ENOTUNIQ, with some of the
 * candidates in `err`.
 */
int fabric_lookup(const struct fabric *fabric, const char *name, struct place *place,
		  struct error *err);
