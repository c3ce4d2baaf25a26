/*
 * The layouts of the SA records that describe the fabric, and of the MultiPathRecord. The enums
 * number their fields as mad/sa_records.h explains.
 */
#pragma once

#include "mad/sa_records.h"

/* All but the MultiPathRecord start with the LID of an end port. Only fields in use are named. */
enum { RECORD_LID = 0 };
enum { NODE_RECORD_GUID = 7, NODE_RECORD_PORT_GUID, NODE_RECORD_PORT = 12, NODE_RECORD_TEXT = 14 };
enum { PORT_RECORD_PORT = 1, PORT_RECORD_OPTIONS, PORT_RECORD_BASE_LID = 5 };
enum { LINK_RECORD_FROM_PORT = 1, LINK_RECORD_TO_PORT, LINK_RECORD_TO_LID };
enum { GUID_RECORD_BLOCK = 1, GUID_RECORD_FIRST_GUID = 4 };
enum { PKEY_RECORD_BLOCK = 1, PKEY_RECORD_PORT };
enum { SL2VL_RECORD_IN = 1, SL2VL_RECORD_OUT };
enum { VLARB_RECORD_PORT = 1, VLARB_RECORD_BLOCK };
enum { LFT_RECORD_BLOCK = 1 };
enum { MFT_RECORD_POSITION = 1, MFT_RECORD_BLOCK = 3 };
enum { SM_RECORD_GUID = 2 };

/* The byte at which a record holds its SMP attribute: an Info, or a block of a table. */
enum { RECORD_INFO = 4, RECORD_TABLE = 8 };
/* In a PortInfoRecord's Options: the requester understands extended link speeds. */
enum { PORT_OPTION_EXTENDED_SPEEDS = 0x80 };

enum multipath_field {
	MULTIPATH_RAW_TRAFFIC,
	MULTIPATH_FLOW_LABEL = 2,
	MULTIPATH_HOP_LIMIT,
	MULTIPATH_TRAFFIC_CLASS,
	MULTIPATH_REVERSIBLE,
	MULTIPATH_NUMB_PATH,
	MULTIPATH_PKEY,
	MULTIPATH_QOS_CLASS,
	MULTIPATH_SL,
	MULTIPATH_MTU_SELECTOR,
	MULTIPATH_MTU,
	MULTIPATH_RATE_SELECTOR,
	MULTIPATH_RATE,
	MULTIPATH_LIFETIME_SELECTOR,
	MULTIPATH_LIFETIME,
	MULTIPATH_SERVICE_ID_HIGH,
	MULTIPATH_INDEPENDENCE,
	MULTIPATH_SGID_COUNT = 19,
	MULTIPATH_DGID_COUNT,
	MULTIPATH_SERVICE_ID_LOW,
};

/* The sources' GIDs follow the record, and then the destinations'. */
enum { MULTIPATH_RECORD_SIZE = 24, MULTIPATH_MAX_GIDS = 2 * 255 };

extern const struct sa_layout node_record_layout, port_record_layout, switch_record_layout,
	link_record_layout, guid_record_layout, pkey_record_layout, sl2vl_record_layout,
	vlarb_record_layout, lft_record_layout, mft_record_layout, sm_record_layout,
	multipath_layout;
