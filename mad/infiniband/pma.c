#include "mad/infiniband/pma.h"

#include "mad/smp.h"

enum {
	CAP_EXTENDED_WIDTH = 1 << 9,
	CAP_EXTENDED_WIDTH_NO_IETF = 1 << 10,
	CAP_TRANSMIT_WAIT = 1 << 12,
	CAP2_ADDITIONAL_EXTENDED = 1 << 1,
};

/* The counters are numbered like the bits of PortCounters' CounterSelect and CounterSelect2. */
static const struct {
	enum MAD_FIELDS narrow, wide;
} fields[PMA_COUNTER_KINDS] = {
	{ IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F },
	{ IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F },
	{ IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F },
	{ IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F },
	{ IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F },
	{ IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F },
	{ IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F },
	{ IB_PC_ERR_XMTCONSTR_F, IB_PC_EXT_ERR_XMTCONSTR_F },
	{ IB_PC_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_RCVCONSTR_F },
	{ IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F },
	{ IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F },
	{ IB_PC_VL15_DROPPED_F, IB_PC_EXT_VL15_DROPPED_F },
	{ IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F },
	{ IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F },
	{ IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F },
	{ IB_PC_RCV_PKTS_F, IB_PC_EXT_RCV_PKTS_F },
	{ IB_PC_XMT_WAIT_F, IB_PC_EXT_XMT_WAIT_F },
};

const uint8_t ib_counter_bits[PMA_COUNTER_KINDS] = { 16, 8, 8,	16, 16, 16, 16, 8, 8,
						     4,	 4, 16, 32, 32, 32, 32, 32 };

static const uint16_t attribute_ids[] = {
	[PMA_CLASS_PORT_INFO] = UMAD_ATTR_CLASS_PORT_INFO,
	[PMA_COUNTERS] = IB_GSI_PORT_COUNTERS,
	[PMA_COUNTERS_EXTENDED] = IB_GSI_PORT_COUNTERS_EXT,
};

size_t ib_build_pma(uint8_t *mad, const struct pma_request *request)
{
	uint8_t *data = mad + PMA_DATA;
	uint32_t clear = request->clear;

	memset(mad, 0, MAD_SIZE);
	mad[MAD_BASE_VERSION] = mad[MAD_CLASS_VERSION] = 1;
	mad[MAD_CLASS] = UMAD_CLASS_PERF_MGMT;
	mad[MAD_METHOD] = clear ? UMAD_METHOD_SET : UMAD_METHOD_GET;
	put32(mad + MAD_TID_LOW, request->tid);
	put16(mad + MAD_ATTRIBUTE, attribute_ids[request->attribute]);
	if (request->attribute == PMA_COUNTERS) {
		field_set(data, IB_PC_PORT_SELECT_F, request->port);
		field_set(data, IB_PC_COUNTER_SELECT_F, clear & UINT16_MAX);
		field_set(data, IB_PC_COUNTER_SELECT2_F, clear >> PMA_TRANSMIT_WAIT);
	} else if (request->attribute == PMA_COUNTERS_EXTENDED) {
		field_set(data, IB_PC_EXT_PORT_SELECT_F, request->port);
		field_set(data, IB_PC_EXT_COUNTER_SELECT_F, clear >> PMA_FIRST_TRAFFIC_COUNTER);
	}
	return MAD_SIZE;
}

static struct pma_capabilities capabilities_of(const uint8_t *class_port_info)
{
	uint32_t mask = field_get(class_port_info, IB_CPI_CAPMASK_F);
	uint32_t mask2 = field_get(class_port_info, IB_CPI_CAPMASK2_F);
	bool extended = mask & (CAP_EXTENDED_WIDTH | CAP_EXTENDED_WIDTH_NO_IETF);

	return (struct pma_capabilities){
		.wide_traffic = extended,
		.wide_errors = extended && mask2 & CAP2_ADDITIONAL_EXTENDED,
		.transmit_wait = mask & CAP_TRANSMIT_WAIT,
	};
}

static void decode_redirect(const uint8_t *class_port_info, struct pma_reply *reply)
{
	bool has_usual_qkey = field_get(class_port_info, IB_CPI_REDIRECT_QKEY_F) == UMAD_QKEY;

	reply->redirect = (struct mad_address){
		.lid = has_usual_qkey ? field_get(class_port_info, IB_CPI_REDIRECT_LID_F) : 0,
		.qpn = field_get(class_port_info, IB_CPI_REDIRECT_QP_F),
		.sl = field_get(class_port_info, IB_CPI_REDIRECT_SL_F),
	};
	reply->redirect_pkey = field_get(class_port_info, IB_CPI_REDIRECT_PKEY_F);
}

bool ib_parse_pma(const struct mad_packet *packet, enum pma_attribute asked,
		  struct pma_reply *reply)
{
	const uint8_t *mad = packet->bytes;

	if (packet->length < MAD_SIZE || mad[MAD_BASE_VERSION] != UMAD_BASE_VERSION ||
	    mad[MAD_METHOD] != UMAD_METHOD_GET_RESP)
		return false;

	const uint8_t *data = mad + PMA_DATA;
	uint16_t status = get16(mad + MAD_STATUS);

	*reply = (struct pma_reply){ .outcome = PMA_ANSWERED };
	if (status & UMAD_STATUS_REDIRECT) {
		reply->outcome = PMA_REDIRECTED;
		decode_redirect(data, reply);
	} else if (status || get16(mad + MAD_ATTRIBUTE) != attribute_ids[asked]) {
		reply->outcome = status & UMAD_STATUS_BUSY ? PMA_BUSY : PMA_REFUSED;
	} else if (asked == PMA_CLASS_PORT_INFO) {
		reply->capabilities = capabilities_of(data);
	} else {
		for (int kind = 0; kind < PMA_COUNTER_KINDS; kind++)
			reply->counters[kind] = asked == PMA_COUNTERS
							? field_get(data, fields[kind].narrow)
							: field_get64(data, fields[kind].wide);
	}
	return true;
}
