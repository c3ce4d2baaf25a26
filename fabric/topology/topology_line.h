/* One line of a topology file, taken apart. */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"

enum line_kind {
	LINE_OTHER,
	LINE_ORIGIN, /* # Initiated from node ... port `port_guid` */
	LINE_ABILITIES, /* # weft: `abilities` */
	LINE_VENDOR_ID, /* vendid=`value` */
	LINE_DEVICE_ID, /* devid=`value` */
	LINE_SYSTEM_GUID, /* sysimgguid=`value` */
	LINE_NODE_GUID, /* switchguid=`value`(`port_guid`) */
	LINE_NODE, /* Switch `number` "`id`" # "`description`" base port 0 lid `lid` lmc `lmc` */
	LINE_PORT, /* [`number`](`port_guid`) "`id`"[`peer_number`](`peer_guid`) # ... 4xEDR */
	LINE_LISTED_PORT, /* From -p: SW `lid` `number` `port_guid` 4x EDR - CA ... */
};

/* What one end says about its link; 0 where it says nothing. */
struct link_fields {
	uint8_t width, speed, data_vls;
	bool has_rate; /* The line has a field like 4xEDR, be it ????? . */
};

/* Strings point into the text that was parsed. Whatever the line lacks is 0. */
struct topology_line {
	enum line_kind kind;
	enum node_type type;
	const char *id, *description;
	uint64_t value, port_guid, peer_guid;
	uint32_t number, peer_number, lid, lmc;
	struct link_fields link;
	struct abilities abilities;
	bool enhanced_port0;
};

/* Cuts `text` up. Returns 0, or -EINVAL for a line that starts as part of the format and is not. */
int topology_line_parse(char *text, struct topology_line *line, struct error *err);
/* The GUID in an id such as S-0002c90300000010, or 0. */
uint64_t topology_id_guid(const char *id);
