/* What a topology file says, line by line, until all of it is there and can be checked. */
#pragma once

#include "fabric/topology/topology_line.h"

/* What stands above a node's own line. */
struct draft_preamble {
	uint64_t system_guid, port0_guid;
	struct abilities abilities;
	uint32_t vendor_id;
	uint16_t device_id;
	uint8_t guid_type; /* The type of node that was given a GUID, or 0. */
};

struct draft_node {
	char *id;
	uint32_t line; /* 0 while the node has only been mentioned. */
	uint64_t guid;
	struct draft_preamble preamble;
	uint16_t lid;
	uint8_t type, port_count, lmc;
	bool enhanced_port0;
	uint8_t description[NODE_DESCRIPTION_SIZE];
};

/* One end's account of a cable. */
struct draft_end {
	uint64_t guid, peer_guid;
	uint32_t line, node, peer;
	uint16_t lid;
	uint8_t number, peer_number, lmc;
	struct link_fields link;
};

/* Starts zeroed. */
struct draft {
	struct draft_node *nodes; /* In the order of first mention. */
	struct draft_end *ends;
	uint32_t node_count, end_count;
	uint64_t origin_guid;

	size_t node_capacity, end_capacity;
	struct guid_map by_id;
	struct draft_preamble preamble;
	uint64_t next_guid[NODE_ROUTER + 1]; /* By type; 0 until there is one. */
	uint32_t current; /* One more than the index of the node that port lines belong to. */
	bool listed; /* The lines are from -p. */
};

/* Returns 0 or -EINVAL. */
int topology_draft_add(struct draft *draft, const struct topology_line *line, uint32_t line_number,
		       struct error *err);
void topology_draft_release(struct draft *draft);
