#include "mad/sa_registrations.h"

#include "util/alloc.h"

#define EXACT(name, byte, width)                            \
	{                                                   \
		(name), 8 * (byte), (width), SA_FIELD_EXACT \
	}
#define DATA(first, byte, width, i) \
	[(first) + (i)] = EXACT("ServiceData" #width, (byte) + (i) * (width) / 8, width)
#define DATA2(first, byte, width, i) DATA(first, byte, width, i), DATA(first, byte, width, (i) + 1)
#define DATA4(first, byte, width, i) \
	DATA2(first, byte, width, i), DATA2(first, byte, width, (i) + 2)
#define DATA8(first, byte, width, i) \
	DATA4(first, byte, width, i), DATA4(first, byte, width, (i) + 4)

static const struct sa_field service_fields[] = {
	[SERVICE_ID] = EXACT("ServiceID", 0, 64),
	[SERVICE_GID] = EXACT("ServiceGID", 8, 128),
	[SERVICE_PKEY] = { "ServiceP_Key", 8 * 24, 16, SA_FIELD_PKEY },
	/* The lease counts down, so no request could match its value. */
	[SERVICE_LEASE] = { "ServiceLease", 8 * 28, 32, SA_FIELD_IGNORED },
	[SERVICE_KEY] = EXACT("ServiceKey", 32, 128),
	[SERVICE_NAME] = EXACT("ServiceName", 48, 512),
	DATA8(SERVICE_DATA8, 112, 8, 0),
	DATA8(SERVICE_DATA8, 112, 8, 8),
	DATA8(SERVICE_DATA16, 128, 16, 0),
	DATA4(SERVICE_DATA32, 144, 32, 0),
	DATA2(SERVICE_DATA64, 160, 64, 0),
};

static const struct sa_field inform_fields[] = {
	[INFORM_SUBSCRIBER_GID] = EXACT("SubscriberGID", 0, 128),
	[INFORM_ENUM] = EXACT("Enum", 16, 16),
	[INFORM_GID] = EXACT("GID", 24, 128),
	[INFORM_LID_BEGIN] = EXACT("LIDRangeBegin", 40, 16),
	[INFORM_LID_END] = EXACT("LIDRangeEnd", 42, 16),
	[INFORM_IS_GENERIC] = EXACT("IsGeneric", 46, 8),
	[INFORM_SUBSCRIBE] = EXACT("Subscribe", 47, 8),
	[INFORM_TYPE] = EXACT("Type", 48, 16),
	[INFORM_TRAP_NUMBER] = EXACT("TrapNumber", 50, 16),
	[INFORM_QPN] = EXACT("QPN", 52, 24),
	[INFORM_RESPONSE_TIME] = { "RespTimeValue", 8 * 55 + 3, 5, SA_FIELD_EXACT },
	[INFORM_PRODUCER] = EXACT("ProducerType", 57, 24),
};

const struct sa_layout service_layout = { UMAD_SA_ATTR_SERVICE_REC, SERVICE_RECORD_SIZE,
					  ARRAY_SIZE(service_fields), service_fields };
const struct sa_layout inform_record_layout = { UMAD_SA_ATTR_INFORM_INFO_REC, INFORM_RECORD_SIZE,
						ARRAY_SIZE(inform_fields), inform_fields };
const struct sa_layout inform_info_layout = { UMAD_ATTR_INFORM_INFO, INFORM_INFO_SIZE, 0, NULL };
