/*
 * Parses one line of a port list: a capture that has a line for each port, with both ends of its
 * cable. Unlike ibnetdiscover's plain format, a port list has no record for each node.
 */
#pragma once

#include "fabric/topology/topology_scan.h"

enum capture_format {
	FORMAT_NONE,
	FORMAT_IBNETDISCOVER, /* The only one that is no port list. */
	FORMAT_IBNETDISCOVER_PORTS, /* ibnetdiscover -p */
	FORMAT_LST, /* OpenSM's opensm-subnet.lst, and ibdiagnet's .lst */
	FORMAT_IBLINKINFO,
	FORMAT_IBLINKINFO_LINES, /* iblinkinfo -l */
};

/* One end of a cable. A field that the format lacks is 0, and only a .lst has them all. */
struct listed_end {
	enum node_type type;
	const char *description; /* Points into the parsed text. */
	uint64_t node_guid, system_guid, port_guid;
	uint32_t number, port_count, lid, vendor_id, device_id;
	bool has_sm;
};

struct listed_port {
	enum capture_format format; /* FORMAT_NONE if the line is not from a port list. */
	/* A `near.number` of 0 marks iblinkinfo's heading of a node, and a `far.number` no cable.
	 */
	struct listed_end near, far;
	struct link_fields link;
	bool peer_is_silent; /* The link is up, but the far end did not answer. */
	bool may_be_only_line; /* The file's writer lists a cable from one of its ends only. */
};

/*
 * Modifies `text` only if the line is from a port list. Returns 0, or -EINVAL for a line that
 * describes a port but is damaged.
 */
int port_list_parse(char *text, struct listed_port *port, struct error *err);
