/* Finds the node or port that a user has named on a command line. */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"

struct place {
	uint32_t node;
	uint32_t port; /* NO_INDEX if only a node was named. A LID or a port GUID names a port. */
};

/*
 * `name` is NODE or NODE:PORT, or anything that fabric/names.h prints. NODE is a description, a
 * host name (a description's first word), a Slurm hostlist, a GUID or a LID. Returns 0; -ENOENT; or
 * -ENOTUNIQ, with some of the candidates in `err`.
 *
 * Hosts choose their own descriptions, so a GUID wins over any description, and a description that
 * is also another port's LID is ambiguous. A name from the node-name-map replaces its node's
 * description, and wins over all but a GUID. Among the rest, a match in the same letter case wins,
 * then a present node, then a whole description. A switch's GUID names the node, and its LID names
 * port 0.
 */
int fabric_lookup(const struct fabric *fabric, const char *name, struct place *place,
		  struct error *err);

/*
 * Finds all nodes or ports that match equally well, such as the adapters of one host. Returns their
 * number and an array for the caller to free, or -ENOENT and NULL.
 */
int fabric_lookup_all(const struct fabric *fabric, const char *name, struct place **places,
		      struct error *err);
/*
 * Returns those matches as a bit set of ports, in which a node's port 0 stands for the node. The
 * caller frees it. NULL if nothing matches.
 */
uint64_t *fabric_lookup_ports(const struct fabric *fabric, const char *name, struct error *err);

/* False for a node, and for a switch's LID, which names port 0 but means the whole switch. */
static inline bool place_is_one_port(const struct fabric *fabric, struct place place)
{
	return place.port != NO_INDEX && place.port != fabric->nodes[place.node].first_port;
}
