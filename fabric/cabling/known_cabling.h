/*
 * The known cabling: every node and cable as it was last seen. It is a fabric whose cables stay
 * connected when their links go down, so whatever it has and the view lacks is lost.
 *
 * A cable is forgotten when one of its ports gets another cable, or when it has been moved to other
 * ports of the same two switches. A switch in the place of an absent one inherits its cables. An
 * absent adapter is forgotten when one that is new to the fabric takes its name. A node is
 * `present` for as long as it has a cable.
 */
#pragma once

#include "fabric/fabric.h"

/* Starts zeroed, and needs known_cabling_replace() before any other use. */
struct known_cabling {
	struct fabric *fabric;
	uint64_t changes; /* Grows whenever `fabric` changes. */
	/* These two are by node. `live_nodes` has NO_INDEX for a node that the last view lacked. */
	uint64_t *hosts; /* As host_keys() gives them. */
	uint32_t *live_nodes;
	uint32_t *known_nodes; /* By the view's node. It only saves lookups, and may be wrong. */
	size_t host_capacity, live_capacity, known_capacity;
};

/* Takes ownership of `fabric`. */
void known_cabling_replace(struct known_cabling *known, struct fabric *fabric);
void known_cabling_release(struct known_cabling *known);

/* Enters the view's nodes and cables. Returns whether it has a switch that the last view lacked. */
bool known_cabling_learn(struct known_cabling *known, const struct fabric *live);
/* Returns the same port in the view that was last learnt, or NO_INDEX if its node is absent. */
uint32_t known_cabling_live_port(const struct known_cabling *known, const struct fabric *live,
				 uint32_t port);
/* Returns whether that view has a link at the port; for a switch's port 0, the switch. */
bool known_cabling_is_up(const struct known_cabling *known, const struct fabric *live,
			 uint32_t port);
void known_cabling_forget(struct known_cabling *known, uint32_t port);

/*
 * Fills `hosts`, by node, with a number that the adapters of one host share, or with 0 for a node
 * of no host. A name without a domain is the same host as that name with one, unless the fabric has
 * it with several domains.
 */
void host_keys(const struct fabric *fabric, uint64_t *hosts);
/* Returns whether the names of the two nodes say that they belong to different hosts. */
bool hosts_differ(const struct fabric *a, uint32_t a_node, const struct fabric *b, uint32_t b_node);
/* Returns the port with that node GUID and number, or NO_INDEX. */
uint32_t cabling_port(const struct fabric *fabric, uint64_t guid, unsigned number);
bool cabling_has_cable(const struct fabric *fabric, uint32_t node);
/*
 * Returns the end by which the port's cable goes: a host's end, or else the one with the lower GUID
 * and number. It is the same end in every fabric that has the cable.
 */
uint32_t cabling_first_end(const struct fabric *fabric, uint32_t port);
