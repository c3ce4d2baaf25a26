/* From what a user typed to a node or port. */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"

struct place {
	uint32_t node;
	uint32_t port; /* NO_INDEX if only a node was named. A LID or a port GUID names a port. */
};

/*
 * `name` is NODE or NODE:PORT, and NODE a description, a host name (its first word), a Slurm
 * hostlist, a GUID or a LID; or it is anything that fabric/names.h prints. Returns 0; -ENOENT; or
 * -ENOTUNIQ, with some of the candidates in `err`.
 *
 * Hosts choose their descriptions, so a GUID comes before any of them, and a description that is
 * also another port's LID is ambiguous. Otherwise a match in the same letter case comes first, then
 * a present node, then a whole description. A switch's GUID names the node; its LID names port 0.
 * A given name replaces its node's description, and comes before all but a GUID.
 */
int fabric_lookup(const struct fabric *fabric, const char *name, struct place *place,
		  struct error *err);

/*
 * All that match equally well, such as the adapters of one host, in the order of the fabric.
 * Returns their number and an array for the caller to free, or -ENOENT and NULL.
 */
int fabric_lookup_all(const struct fabric *fabric, const char *name, struct place **places,
		      struct error *err);
/*
 * The same as a bit set of ports, for the caller to free, in which port 0 stands for its node. NULL
 * if nothing matches.
 */
uint64_t *fabric_lookup_ports(const struct fabric *fabric, const char *name, struct error *err);

/* A switch's LID names its port 0, and means the whole switch. */
static inline bool place_is_one_port(const struct fabric *fabric, struct place place)
{
	return place.port != NO_INDEX && place.port != fabric->nodes[place.node].first_port;
}
