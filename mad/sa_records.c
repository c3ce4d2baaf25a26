#include "mad/sa_records.h"

#include <assert.h>

#include "util/alloc.h"

/* Bits are counted from the most significant one, as they go over the wire. */
#define AT(byte, bit) (8 * (byte) + (bit))

static const struct sa_field class_port_info_fields[] = {
	[CLASS_BASE_VERSION] = { "BaseVersion", AT(0, 0), 8, SA_FIELD_IGNORED },
	[CLASS_VERSION] = { "ClassVersion", AT(1, 0), 8, SA_FIELD_IGNORED },
	[CLASS_CAPABILITIES] = { "CapabilityMask", AT(2, 0), 16, SA_FIELD_IGNORED },
	[CLASS_CAPABILITIES2] = { "CapabilityMask2", AT(4, 0), 27, SA_FIELD_IGNORED },
	[CLASS_RESPONSE_TIME] = { "RespTimeValue", AT(7, 3), 5, SA_FIELD_IGNORED },
	[CLASS_REDIRECT_QP] = { "RedirectQP", AT(33, 0), 24, SA_FIELD_IGNORED },
	[CLASS_REDIRECT_QKEY] = { "RedirectQ_Key", AT(36, 0), 32, SA_FIELD_IGNORED },
	[CLASS_TRAP_QKEY] = { "TrapQ_Key", AT(68, 0), 32, SA_FIELD_IGNORED },
};

static const struct sa_field path_fields[] = {
	[PATH_SERVICE_ID_HIGH] = { "ServiceID", AT(0, 0), 32, SA_FIELD_HINT },
	[PATH_SERVICE_ID_LOW] = { "ServiceID", AT(4, 0), 32, SA_FIELD_HINT },
	[PATH_DGID] = { "DGID", AT(8, 0), 128, SA_FIELD_EXACT },
	[PATH_SGID] = { "SGID", AT(24, 0), 128, SA_FIELD_EXACT },
	[PATH_DLID] = { "DLID", AT(40, 0), 16, SA_FIELD_EXACT },
	[PATH_SLID] = { "SLID", AT(42, 0), 16, SA_FIELD_EXACT },
	/* srp_daemon sets RawTraffic when it asks for its own LID (rdma-core, srp_daemon.c). */
	[PATH_RAW_TRAFFIC] = { "RawTraffic", AT(44, 0), 1, SA_FIELD_IGNORED },
	[PATH_FLOW_LABEL] = { "FlowLabel", AT(44, 4), 20, SA_FIELD_HINT },
	/*
	 * Never copied into the answer: Linux adds a GRH to a path whose HopLimit is not 0
	 * (sa_query.c).
	 */
	[PATH_HOP_LIMIT] = { "HopLimit", AT(47, 0), 8, SA_FIELD_IGNORED },
	[PATH_TRAFFIC_CLASS] = { "TClass", AT(48, 0), 8, SA_FIELD_HINT },
	[PATH_REVERSIBLE] = { "Reversible", AT(49, 0), 1, SA_FIELD_FLAG },
	[PATH_NUMB_PATH] = { "NumbPath", AT(49, 1), 7, SA_FIELD_IGNORED },
	[PATH_PKEY] = { "P_Key", AT(50, 0), 16, SA_FIELD_PKEY },
	[PATH_QOS_CLASS] = { "QoSClass", AT(52, 0), 12, SA_FIELD_HINT },
	[PATH_SL] = { "SL", AT(53, 4), 4, SA_FIELD_EXACT },
	[PATH_MTU_SELECTOR] = { "MTUSelector", AT(54, 0), 2, SA_FIELD_IGNORED },
	[PATH_MTU] = { "MTU", AT(54, 2), 6, SA_FIELD_MTU },
	[PATH_RATE_SELECTOR] = { "RateSelector", AT(55, 0), 2, SA_FIELD_IGNORED },
	[PATH_RATE] = { "rate", AT(55, 2), 6, SA_FIELD_RATE },
	[PATH_LIFETIME_SELECTOR] = { "PacketLifeTimeSelector", AT(56, 0), 2, SA_FIELD_IGNORED },
	[PATH_LIFETIME] = { "PacketLifeTime", AT(56, 2), 6, SA_FIELD_LIFETIME },
	[PATH_PREFERENCE] = { "Preference", AT(57, 0), 8, SA_FIELD_EXACT },
};

static const struct sa_field mcmember_fields[] = {
	[MCMEMBER_MGID] = { "MGID", AT(0, 0), 128, SA_FIELD_EXACT },
	[MCMEMBER_PORT_GID] = { "PortGID", AT(16, 0), 128, SA_FIELD_EXACT },
	[MCMEMBER_QKEY] = { "Q_Key", AT(32, 0), 32, SA_FIELD_EXACT },
	[MCMEMBER_MLID] = { "MLID", AT(36, 0), 16, SA_FIELD_EXACT },
	[MCMEMBER_MTU_SELECTOR] = { "MTUSelector", AT(38, 0), 2, SA_FIELD_IGNORED },
	[MCMEMBER_MTU] = { "MTU", AT(38, 2), 6, SA_FIELD_MTU },
	[MCMEMBER_TRAFFIC_CLASS] = { "TClass", AT(39, 0), 8, SA_FIELD_EXACT },
	[MCMEMBER_PKEY] = { "P_Key", AT(40, 0), 16, SA_FIELD_PKEY },
	[MCMEMBER_RATE_SELECTOR] = { "RateSelector", AT(42, 0), 2, SA_FIELD_IGNORED },
	[MCMEMBER_RATE] = { "rate", AT(42, 2), 6, SA_FIELD_RATE },
	[MCMEMBER_LIFETIME_SELECTOR] = { "PacketLifeTimeSelector", AT(43, 0), 2, SA_FIELD_IGNORED },
	[MCMEMBER_LIFETIME] = { "PacketLifeTime", AT(43, 2), 6, SA_FIELD_LIFETIME },
	[MCMEMBER_SL] = { "SL", AT(44, 0), 4, SA_FIELD_EXACT },
	[MCMEMBER_FLOW_LABEL] = { "FlowLabel", AT(44, 4), 20, SA_FIELD_EXACT },
	[MCMEMBER_HOP_LIMIT] = { "HopLimit", AT(47, 0), 8, SA_FIELD_EXACT },
	[MCMEMBER_SCOPE] = { "scope", AT(48, 0), 4, SA_FIELD_EXACT },
	[MCMEMBER_JOIN_STATE] = { "JoinState", AT(48, 4), 4, SA_FIELD_EXACT },
	[MCMEMBER_PROXY_JOIN] = { "ProxyJoin", AT(49, 0), 1, SA_FIELD_EXACT },
};

#define FIELDS(table) ARRAY_SIZE(table), (table)

const struct sa_layout class_port_info_layout = { UMAD_ATTR_CLASS_PORT_INFO, CLASS_PORT_INFO_SIZE,
						  FIELDS(class_port_info_fields) };
const struct sa_layout path_layout = { UMAD_SA_ATTR_PATH_REC, PATH_RECORD_SIZE,
				       FIELDS(path_fields) };
const struct sa_layout mcmember_layout = { UMAD_SA_ATTR_MCMEMBER_REC, MCMEMBER_RECORD_SIZE,
					   FIELDS(mcmember_fields) };

/* A record consists of 8-byte words, and no field of up to 32 bits spans two of them. */
struct place_in_word {
	unsigned byte, shift;
	uint64_t mask;
};

static struct place_in_word place_of(const struct sa_layout *layout, unsigned field)
{
	unsigned offset = layout->fields[field].offset, width = layout->fields[field].width;

	assert(width && width <= 32 && offset % 64 + width <= 64);

	unsigned shift = 64 - offset % 64 - width;

	return (struct place_in_word){ offset / 64 * 8, shift,
				       ((UINT64_C(1) << width) - 1) << shift };
}

uint32_t sa_field_get(const struct sa_layout *layout, const uint8_t *record, unsigned field)
{
	struct place_in_word place = place_of(layout, field);

	return (get64(record + place.byte) & place.mask) >> place.shift;
}

void sa_field_put(const struct sa_layout *layout, uint8_t *record, unsigned field, uint32_t value)
{
	struct place_in_word place = place_of(layout, field);
	uint64_t others = get64(record + place.byte) & ~place.mask;

	put64(record + place.byte, others | ((uint64_t)value << place.shift & place.mask));
}

void sa_field_put_exactly(const struct sa_layout *layout, uint8_t *record, unsigned field,
			  uint32_t value)
{
	sa_field_put(layout, record, field - 1, UMAD_SA_SELECTOR_EXACTLY);
	sa_field_put(layout, record, field, value);
}
