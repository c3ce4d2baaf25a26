/*
 * Parses one line of ibnetdiscover's format into its fields. ibdiagnet's .ibnetdiscover and ibsim's
 * net files are dialects of it.
 */
#pragma once

#include "fabric/topology/topology_scan.h"

enum line_kind {
	LINE_OTHER,
	LINE_ORIGIN, /* # Initiated from node ... port `port_guid` */
	LINE_DEVICE_CAPS, /* # weft: `caps` */
	LINE_VENDOR_ID, /* vendid=`value` */
	LINE_DEVICE_ID, /* devid=`value` */
	LINE_SYSTEM_GUID, /* sysimgguid=`value` */
	LINE_NODE_GUID, /* switchguid=`value`(`port_guid`) */
	LINE_NODE, /* Switch `number` "`id`" # "`description`" base port 0 lid `lid` lmc `lmc` */
	LINE_PORT, /* [`number`](`port_guid`) "`id`"[`peer_number`](`peer_guid`) # ... 4xEDR */
};

/* The strings point into the parsed text. A field that the line lacks is 0. */
struct topology_line {
	enum line_kind kind;
	enum node_type type;
	const char *id, *description;
	uint64_t value, port_guid, peer_guid;
	uint32_t number, peer_number, lid, lmc;
	struct link_fields link;
	struct device_caps caps;
	bool enhanced_port0;
	bool lacks_guid; /* What the line has in the place of `port_guid` is no number. */
};

/*
 * Modifies `text`. Returns 0, or -EINVAL for a line that starts like a line of the format, or
 * names a peer's port, but is damaged. Any other line is LINE_OTHER.
 */
int topology_line_parse(char *text, struct topology_line *line, struct error *err);
/* Returns the GUID in a node id such as S-0002c90300000010, or 0 if the id has another form. */
uint64_t topology_id_guid(const char *id);
