/*
 * The frames of a raw port, which connects weftsim to an adapter driver in a real kernel. Both ends
 * run on one machine, so numbers are in host byte order. The kernel module in tests/kernel includes
 * this header too.
 *
 * Each type's comment begins with the side that sends it.
 */
#pragma once

#include <linux/types.h>

enum raw_type {
	RAW_ATTACH, /* Driver: NODE or NODE:PORT. The answer is RAW_STATE or RAW_DETACHED. */
	RAW_DETACH, /* Driver: gives the port up. */
	RAW_DETACHED, /* Fabric: the port is released. The body, if any, is an error message. */
	RAW_STATE, /* Fabric: struct raw_state, before any frame that depends on it. */
	RAW_EVENT, /* Fabric: the value is an enum raw_event. */
	RAW_PACKET, /* Both: struct raw_packet, then a MAD for QP 0 or 1, or else any payload. */
	RAW_ASK, /* Driver: a MAD for the adapter's own agents. The value is a serial number. */
	RAW_ANSWER, /* Fabric: RAW_ASK's value and the response, or no body for no response. */
	RAW_DECLINED, /* Fabric: RAW_ASK's value. The agents leave this MAD to the software. */
	RAW_SET_CAPABILITIES, /* Driver: the value has CapabilityMask bits. */
	RAW_CLEAR_CAPABILITIES,
	RAW_DESCRIBE, /* Driver: the node description. */
};

enum raw_event {
	RAW_ACTIVE,
	RAW_DOWN,
	RAW_LID_CHANGE,
	RAW_SM_CHANGE,
	RAW_PKEY_CHANGE,
	RAW_GID_CHANGE,
	RAW_REREGISTER,
	RAW_EVENT_COUNT
};

enum { RAW_MAX_BODY = 66 * 1024, RAW_MAX_PKEYS = 128, RAW_MAX_GUIDS = 32 };

struct raw_header {
	__u32 type, size; /* `size` is that of the body that follows. */
	__u64 value;
};

struct raw_state {
	__u64 node_guid, system_guid, guids[RAW_MAX_GUIDS];
	__u16 pkeys[RAW_MAX_PKEYS];
	__u16 pkey_count, guid_count;
	__u32 device_id;
	__u8 port_info[64], description[64]; /* As on the wire. */
};

/*
 * The hop pointer is as it is on the link. When the driver sends, only the path bits of `slid`
 * count.
 */
struct raw_packet {
	__u32 source_qp, destination_qp, qkey, flow_label;
	__u16 slid, dlid, pkey;
	__u8 sl, has_grh, hop_limit, traffic_class;
	__u8 reserved[6];
	__u8 sgid[16], dgid[16];
};
