/*
 * The SA class on the wire: its header (IBA 15.2.1.1), and a table of fields for each record. A
 * field's number is both its bit in the component mask and its index in the table.
 */
#pragma once

#include <infiniband/umad_sa.h>

#include "mad/wire.h"

/* Byte offsets after the common header. */
enum {
	RMPP_VERSION = 24,
	RMPP_TYPE = 25,
	RMPP_FLAGS = 26,
	SA_SM_KEY = 36,
	SA_ATTRIBUTE_OFFSET = 44, /* The distance between records, in units of 8 bytes. */
	SA_COMPONENT_MASK = 48,
	SA_DATA = 56,
};

enum { RMPP_TYPE_DATA = 1, SA_DATA_SIZE = MAD_SIZE - SA_DATA, GID_SIZE = 16, LINK_SCOPE = 2 };

#define LINK_LOCAL_PREFIX UINT64_C(0xfe80000000000000)
#define COMPONENT(field) (UINT64_C(1) << (field))

/* The values are those of the header's status field. */
enum sa_status {
	SA_OK = 0,
	SA_BAD_VERSION = UMAD_STATUS_BAD_VERSION,
	SA_BAD_METHOD = UMAD_STATUS_METHOD_NOT_SUPPORTED,
	SA_BAD_ATTRIBUTE = UMAD_STATUS_ATTR_NOT_SUPPORTED,
	SA_NO_RESOURCES = UMAD_SA_STATUS_NO_RESOURCES << 8,
	SA_INVALID_REQUEST = UMAD_SA_STATUS_REQ_INVALID << 8,
	SA_NO_RECORDS = UMAD_SA_STATUS_NO_RECORDS << 8,
	SA_TOO_MANY_RECORDS = UMAD_SA_STATUS_TOO_MANY_RECORDS << 8,
	SA_INVALID_GID = UMAD_SA_STATUS_INVALID_GID << 8,
	SA_INSUFFICIENT_COMPONENTS = UMAD_SA_STATUS_INSUF_COMPS << 8,
};

/* How a field of a request is matched against a record. */
enum sa_field_kind {
	/* Not matched: a reserved field, a selector, or a mere request parameter. */
	SA_FIELD_IGNORED,
	SA_FIELD_HINT, /* Not matched, but repeated in the answer. */
	SA_FIELD_EXACT,
	SA_FIELD_FLAG, /* A 1 in the request matches only 1, and a 0 matches either. */
	/*
	 * Must be equal. If bit 31 of the AttributeModifier is set, the record need only have all
	 * the bits of the request.
	 */
	SA_FIELD_BITS,
	SA_FIELD_TEXT, /* Equal up to the first NUL. */
	SA_FIELD_PKEY, /* The same partition, whatever the membership bit. */
	/* These are compared as the selector in the field before them says. */
	SA_FIELD_MTU,
	SA_FIELD_RATE,
	SA_FIELD_LIFETIME,
};

struct sa_field {
	const char *name;
	uint16_t offset, width; /* In bits. A field wider than 32 is made of whole bytes. */
	enum sa_field_kind kind;
};

struct sa_layout {
	uint16_t attribute;
	uint16_t size; /* In bytes, padded to a multiple of 8 as in a table. */
	unsigned field_count;
	const struct sa_field *fields;
};

/* ClassPortInfo has no component mask, so these numbers are only indices. */
enum class_port_info_field {
	CLASS_BASE_VERSION,
	CLASS_VERSION,
	CLASS_CAPABILITIES,
	CLASS_CAPABILITIES2,
	CLASS_RESPONSE_TIME,
	CLASS_REDIRECT_QP,
	CLASS_REDIRECT_QKEY,
	CLASS_TRAP_QKEY,
};

enum {
	SA_CAP2_SEND_ONLY_FULL = 1 << 12,
	SA_CAP2_WIDTH_2X = 1 << 13,
	SA_CAP2_HDR = 1 << 15,
	SA_CAP2_NDR = 1 << 17,
};

enum path_field {
	PATH_SERVICE_ID_HIGH,
	PATH_SERVICE_ID_LOW,
	PATH_DGID,
	PATH_SGID,
	PATH_DLID,
	PATH_SLID,
	PATH_RAW_TRAFFIC,
	PATH_FLOW_LABEL = 8,
	PATH_HOP_LIMIT,
	PATH_TRAFFIC_CLASS,
	PATH_REVERSIBLE,
	PATH_NUMB_PATH,
	PATH_PKEY,
	PATH_QOS_CLASS,
	PATH_SL,
	PATH_MTU_SELECTOR,
	PATH_MTU,
	PATH_RATE_SELECTOR,
	PATH_RATE,
	PATH_LIFETIME_SELECTOR,
	PATH_LIFETIME,
	PATH_PREFERENCE,
};

enum mcmember_field {
	MCMEMBER_MGID,
	MCMEMBER_PORT_GID,
	MCMEMBER_QKEY,
	MCMEMBER_MLID,
	MCMEMBER_MTU_SELECTOR,
	MCMEMBER_MTU,
	MCMEMBER_TRAFFIC_CLASS,
	MCMEMBER_PKEY,
	MCMEMBER_RATE_SELECTOR,
	MCMEMBER_RATE,
	MCMEMBER_LIFETIME_SELECTOR,
	MCMEMBER_LIFETIME,
	MCMEMBER_SL,
	MCMEMBER_FLOW_LABEL,
	MCMEMBER_HOP_LIMIT,
	MCMEMBER_SCOPE,
	MCMEMBER_JOIN_STATE,
	MCMEMBER_PROXY_JOIN,
};

enum { CLASS_PORT_INFO_SIZE = 72, PATH_RECORD_SIZE = 64, MCMEMBER_RECORD_SIZE = 56 };

extern const struct sa_layout class_port_info_layout, path_layout, mcmember_layout;

/* For fields of up to 32 bits. A value is cut to the field's width. */
uint32_t sa_field_get(const struct sa_layout *layout, const uint8_t *record, unsigned field);
void sa_field_put(const struct sa_layout *layout, uint8_t *record, unsigned field, uint32_t value);
/* Writes a value, and "exactly" into the selector before it. */
void sa_field_put_exactly(const struct sa_layout *layout, uint8_t *record, unsigned field,
			  uint32_t value);

/* The byte at which a wider field starts. */
static inline unsigned sa_field_at(const struct sa_layout *layout, unsigned field)
{
	return layout->fields[field].offset / 8;
}

static inline void gid_put(uint8_t *gid, uint64_t prefix, uint64_t guid)
{
	put64(gid, prefix);
	put64(gid + 8, guid);
}

static inline bool gid_is_multicast(const uint8_t *gid)
{
	return gid[0] == 0xff;
}
