#include "sweep/perfmgr/pma.h"

#include "mad/smp.h"

enum {
	CAP_EXTENDED_WIDTH = 1 << 9,
	CAP_EXTENDED_WIDTH_NO_IETF = 1 << 10,
	CAP_TRANSMIT_WAIT = 1 << 12,
	CAP2_ADDITIONAL_EXTENDED = 1 << 1,
};

enum { TRAFFIC_COUNTERS = 0xf << COUNTER_TRANSMIT_BYTES };

/* enum counter has the order of the bits of PortCounters' CounterSelect and CounterSelect2. */
static const struct {
	enum MAD_FIELDS narrow, wide;
	unsigned narrow_bits;
} fields[COUNTER_KINDS] = {
	{ IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F, 16 },
	{ IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F, 8 },
	{ IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F, 8 },
	{ IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F, 16 },
	{ IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F, 16 },
	{ IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F, 16 },
	{ IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F, 16 },
	{ IB_PC_ERR_XMTCONSTR_F, IB_PC_EXT_ERR_XMTCONSTR_F, 8 },
	{ IB_PC_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_RCVCONSTR_F, 8 },
	{ IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F, 4 },
	{ IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F, 4 },
	{ IB_PC_VL15_DROPPED_F, IB_PC_EXT_VL15_DROPPED_F, 16 },
	{ IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F, 32 },
	{ IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F, 32 },
	{ IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F, 32 },
	{ IB_PC_RCV_PKTS_F, IB_PC_EXT_RCV_PKTS_F, 32 },
	{ IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F, 32 },
};

struct pma_abilities pma_abilities_of(const uint8_t *class_port_info)
{
	uint32_t mask = field_get(class_port_info, IB_CPI_CAPMASK_F);
	uint32_t mask2 = field_get(class_port_info, IB_CPI_CAPMASK2_F);
	bool extended = mask & (CAP_EXTENDED_WIDTH | CAP_EXTENDED_WIDTH_NO_IETF);

	return (struct pma_abilities){
		.wide_traffic = extended,
		.wide_errors = extended && mask2 & CAP2_ADDITIONAL_EXTENDED,
		.transmit_wait = mask & CAP_TRANSMIT_WAIT,
	};
}

void pma_request(uint8_t mad[MAD_SIZE], uint16_t attribute, uint32_t tid, uint8_t port,
		 uint32_t clear)
{
	uint8_t *data = mad + PMA_DATA;

	memset(mad, 0, MAD_SIZE);
	mad[MAD_BASE_VERSION] = mad[MAD_CLASS_VERSION] = 1;
	mad[MAD_CLASS] = UMAD_CLASS_PERF_MGMT;
	mad[MAD_METHOD] = clear ? UMAD_METHOD_SET : UMAD_METHOD_GET;
	put32(mad + MAD_TID_LOW, tid);
	put16(mad + MAD_ATTRIBUTE, attribute);
	if (attribute == IB_GSI_PORT_COUNTERS) {
		field_set(data, IB_PC_PORT_SELECT_F, port);
		field_set(data, IB_PC_COUNTER_SELECT_F, clear & UINT16_MAX);
		field_set(data, IB_PC_COUNTER_SELECT2_F, clear >> COUNTER_TRANSMIT_WAIT);
	} else if (attribute == IB_GSI_PORT_COUNTERS_EXT) {
		field_set(data, IB_PC_EXT_PORT_SELECT_F, port);
		field_set(data, IB_PC_EXT_COUNTER_SELECT_F, clear >> COUNTER_TRANSMIT_BYTES);
	}
}

void pma_decode(struct reading *reading, const uint8_t *data, bool wide,
		struct pma_abilities abilities)
{
	uint32_t offered = (1u << COUNTER_KINDS) - 1;

	if (wide && !abilities.wide_errors)
		offered = TRAFFIC_COUNTERS;
	if (!wide && abilities.wide_traffic)
		offered &= ~TRAFFIC_COUNTERS;
	if (!wide && !abilities.transmit_wait)
		offered &= ~(1u << COUNTER_TRANSMIT_WAIT);
	for (int kind = 0; kind < COUNTER_KINDS; kind++)
		if (offered >> kind & 1)
			reading->values[kind] = wide ? field_get64(data, fields[kind].wide)
						     : field_get(data, fields[kind].narrow);
	reading->known |= offered;
	reading->wide = wide ? reading->wide | offered : reading->wide & ~offered;
}

uint32_t pma_nearly_full(const struct reading *reading, bool wide)
{
	uint32_t candidates =
		reading->known & (wide ? reading->wide & TRAFFIC_COUNTERS : ~reading->wide);
	uint32_t full = 0;

	/* Other tools read them too, so they are left alone for as long as is safe. */
	for (int kind = 0; kind < COUNTER_KINDS; kind++)
		if (reading->values[kind] >=
		    (wide ? UINT64_MAX : 1ULL << (fields[kind].narrow_bits - 1)))
			full |= 1u << kind;
	return full & candidates;
}
