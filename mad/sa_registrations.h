/*
 * The layouts of ServiceRecord, InformInfo and InformInfoRecord, which hosts register with the SA,
 * and of the Notice that subscribers get.
 */
#pragma once

#include "mad/sa_records.h"

enum service_field {
	SERVICE_ID,
	SERVICE_GID,
	SERVICE_PKEY,
	SERVICE_LEASE = 4,
	SERVICE_KEY,
	SERVICE_NAME,
	SERVICE_DATA8, /* 16 fields of 8 bits; then come 8 of 16 bits, 4 of 32 and 2 of 64. */
	SERVICE_DATA16 = SERVICE_DATA8 + 16,
	SERVICE_DATA32 = SERVICE_DATA16 + 8,
	SERVICE_DATA64 = SERVICE_DATA32 + 4,
};

/* An InformInfoRecord. An InformInfo alone has no component mask. */
enum inform_field {
	INFORM_SUBSCRIBER_GID,
	INFORM_ENUM,
	INFORM_GID = 3,
	INFORM_LID_BEGIN,
	INFORM_LID_END,
	INFORM_IS_GENERIC = 7,
	INFORM_SUBSCRIBE,
	INFORM_TYPE,
	INFORM_TRAP_NUMBER, /* Or DeviceID. */
	INFORM_QPN,
	INFORM_RESPONSE_TIME = 13,
	INFORM_PRODUCER = 15, /* Or VendorID. */
};

#define SERVICE_LEASE_FOREVER UINT32_MAX
enum { SERVICE_RECORD_SIZE = 176, SERVICE_KEY_SIZE = 16 };
enum { INFORM_RECORD_SIZE = 64, INFORM_INFO_AT = 24, INFORM_INFO_SIZE = 40 };

extern const struct sa_layout service_layout, inform_record_layout, inform_info_layout;

/* Byte offsets in a Notice. In an SMP it ends before IssuerGID. */
enum {
	NOTICE_KIND = 0, /* IsGeneric and Type, then 24 bits of ProducerType or VendorID. */
	NOTICE_TRAP_NUMBER = 4,
	NOTICE_ISSUER_LID = 6,
	NOTICE_SUBJECT_GID = 16, /* In traps 64 to 67. */
	NOTICE_M_KEY = 24, /* In trap 256. */
	NOTICE_ISSUER_GID = 64,
	NOTICE_SIZE = 80,
};

enum { NOTICE_IS_GENERIC = 0x80, ANY_TRAP = 0xffff, ANY_TYPE = 0xffff, ANY_PRODUCER = 0xffffff };

/* Traps 256 to 259, about wrong keys. */
static inline bool trap_is_about_keys(unsigned number)
{
	return number >= 256 && number <= 259;
}
