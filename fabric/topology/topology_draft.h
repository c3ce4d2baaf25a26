/*
 * Collects the nodes and cable ends of a topology file as its lines are read. A line may refer to a
 * node that is described later, so topology.c checks the draft only once the file has ended.
 */
#pragma once

#include "fabric/topology/port_list.h"
#include "fabric/topology/topology_line.h"

/* The values from the lines above a node's own line, such as vendid= and switchguid=. */
struct draft_preamble {
	uint64_t system_guid, port0_guid;
	struct device_caps caps;
	uint32_t vendor_id;
	uint16_t device_id;
	uint8_t guid_type; /* The node type of the switchguid=, caguid= or rtguid= line, or 0. */
};

struct draft_node {
	char *id;
	/* The line that describes the node; 0 while it has only appeared as a peer. */
	uint32_t line;
	uint64_t guid;
	struct draft_preamble preamble;
	uint16_t lid;
	uint8_t type, port_count, lmc;
	bool enhanced_port0;
	uint8_t description[NODE_DESCRIPTION_SIZE];
};

/* A cable, as the port line of one of its ends describes it. */
struct draft_end {
	uint64_t guid, peer_guid;
	/* In iblinkinfo's plain output: the two ports' addresses, by which `peer` is found later.
	 */
	uint64_t address, peer_address;
	uint32_t line, node, peer;
	uint16_t lid, peer_lid;
	uint8_t number, peer_number, lmc;
	bool may_be_only_line; /* As in a listed_port. */
	struct link_fields link;
};

/* Starts zeroed. */
struct draft {
	struct draft_node *nodes; /* In the order of first mention. */
	struct draft_end *ends;
	uint32_t node_count, end_count;
	uint64_t origin_guid;
	enum capture_format format;
	uint32_t silent_peers, first_silent_line; /* Links whose far end did not answer. */

	size_t node_capacity, end_capacity;
	struct guid_map by_id;
	struct draft_preamble preamble;
	/* By node type: the next GUID to assign, or 0 at first. */
	uint64_t next_guid[NODE_ROUTER + 1];
	/* The index, plus 1, of the node that port lines now belong to; 0 for none. */
	uint32_t current;
	/* The last heading of iblinkinfo. Its `guid` is 0 unless it is a switch's. */
	struct draft_node heading;
};

/* These return 0 or -EINVAL. */
int topology_draft_add(struct draft *draft, const struct topology_line *line, uint32_t line_number,
		       struct error *err);
int topology_draft_add_listed(struct draft *draft, const struct listed_port *port,
			      uint32_t line_number, struct error *err);
/*
 * Call this after the last line. It adds what a port list only implies: each end's peer, and the
 * second end of a cable that is listed once. On failure, it sets `*line_number`.
 */
int topology_draft_finish(struct draft *draft, uint32_t *line_number, struct error *err);

void topology_draft_release(struct draft *draft);
