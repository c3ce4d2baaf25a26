#include "mad/query_attributes.h"

enum {
	PMA_EXTENDED_WIDTH = 0x200,
	PMA_TRANSMIT_WAIT = 0x1000,
	PMA_QP1_DROPPED = 0x8000,
	PMA_EXTENDED_ERRORS = 0x2 << 16,
};

/* clang-format off */
#define FIELDS(...) .fields = (const struct field_spec[]){ __VA_ARGS__, { 0 } }
#define AT(field_name, ...) { .name = (field_name), __VA_ARGS__ }
#define RUN(from, to, ...) { .first = (from), .end = (to), __VA_ARGS__ }
#define ONE(field, ...) RUN(field, (field) + 1, __VA_ARGS__)
#define COUNTERS(from, to, ...) RUN(from, to, .access = ACCESS_CLEAR, __VA_ARGS__)
#define SELECTORS RUN(IB_PC_PORT_SELECT_F, IB_PC_ERR_SYM_F)
#define CLASS_PORT_INFO_FIELDS FIELDS(RUN(IB_CPI_BASEVER_F, IB_CPI_TRAP_QKEY_F + 1))
#define BYTE(n) ((n) * 8)

#define SMP(id) UMAD_CLASS_SUBN_LID_ROUTED, (id)
#define PMA(id) UMAD_CLASS_PERF_MGMT, (id)
#define DM(id) UMAD_CLASS_DEVICE_MGMT, (id)
#define PORT(shift) { .name = "PORT", (shift), 0, 254 }
#define BLOCK(max) { .name = "BLOCK", 0, 0, (max) }
#define PORT_SELECT .modifiers = { { .name = "PORT", 0, 0, 255, true } }
#define TABLE(count, bits) .entries = (count), .entry_bits = (bits)

const struct attribute known_attributes[] = {
	{ "NodeDescription", "nodedesc", SMP(UMAD_SM_ATTR_NODE_DESC),
	  FIELDS(AT("NodeDescription", 0, BYTE(64), STYLE_TEXT)) },
	{ "NodeInfo", NULL, SMP(UMAD_SM_ATTR_NODE_INFO),
	  FIELDS(RUN(IB_NODE_FIRST_F, IB_NODE_LAST_F)) },
	{ "SwitchInfo", NULL, SMP(UMAD_SM_ATTR_SWITCH_INFO),
	  FIELDS(RUN(IB_SW_FIRST_F, IB_SW_LAST_F)) },
	{ "PortInfo", NULL, SMP(UMAD_SM_ATTR_PORT_INFO),
	  FIELDS(ONE(IB_PORT_MKEY_F, .style = STYLE_KEY),
		 RUN(IB_PORT_GID_PREFIX_F, IB_PORT_LAST_F),
		 RUN(IB_PORT_CAPMASK2_F, IB_PORT_LINK_SPEED_EXT_LAST_F),
		 AT("LinkSpeedExtActive2", BYTE(PORT_INFO_SPEEDS2) + 1, 2),
		 AT("LinkSpeedExtSupported2", BYTE(PORT_INFO_SPEEDS2) + 3, 2),
		 AT("LinkSpeedExtEnabled2", BYTE(PORT_INFO_SPEEDS2) + 5, 3,
		    .access = ACCESS_WRITE)),
	  .modifiers = { PORT(0) } },
	{ "PortInfoExtended", NULL, SMP(IB_ATTR_PORT_INFO_EXT),
	  FIELDS(RUN(IB_PORT_EXT_FIRST_F, IB_PORT_EXT_LAST_F),
		 /* libibmad looks for these four, and QP1Dropped, in the wrong half of a word. */
		 AT("HDRFECModeSupported", BYTE(14), 16, STYLE_HEX),
		 AT("HDRFECModeEnabled", BYTE(16), 16, STYLE_HEX),
		 AT("NDRFECModeSupported", BYTE(18), 16, STYLE_HEX),
		 AT("NDRFECModeEnabled", BYTE(20), 16, STYLE_HEX)),
	  .modifiers = { PORT(0) } },
	{ "MlnxExtPortInfo", "mepi", SMP(UMAD_SM_ATTR_MLNX_EXT_PORT_INFO),
	  FIELDS(RUN(IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F, IB_MLNX_EXT_PORT_LAST_F)),
	  .modifiers = { PORT(0) } },
	{ "GUIDInfo", "guids", SMP(UMAD_SM_ATTR_GUID_INFO),
	  FIELDS(AT("GUID", 0, 64, STYLE_HEX, ACCESS_WRITE)),
	  .modifiers = { BLOCK(31) }, TABLE(8, 64), .block_mask = 0xff },
	{ "PKeyTable", "pkeys", SMP(UMAD_SM_ATTR_PKEY_TABLE),
	  FIELDS(AT("PKey", 0, 16, STYLE_HEX, ACCESS_WRITE)),
	  .modifiers = { PORT(16), BLOCK(2047) }, TABLE(PKEY_BLOCK_SIZE, 16),
		    .block_mask = 0xffff },
	{ "SLtoVLMappingTable", "sl2vl", SMP(UMAD_SM_ATTR_SLVL_TABLE),
	  FIELDS(AT("SL", 0, 4, .access = ACCESS_WRITE)),
	  .modifiers = { PORT(0), { .name = "INPUT-PORT", 8, 0, 254 } }, TABLE(16, 4) },
	{ "VLArbitrationTable", "vlarb", SMP(UMAD_SM_ATTR_VL_ARB_TABLE),
	  FIELDS(AT("VL", 4, 4, .access = ACCESS_WRITE),
		 AT("Weight", 8, 8, .access = ACCESS_WRITE)),
	  .modifiers = { PORT(0), { .name = "PART", 16, 1, 4 } }, TABLE(32, 16) },
	{ "LinearForwardingTable", "lft", SMP(UMAD_SM_ATTR_LINEAR_FT),
	  FIELDS(AT("Lid", 0, 8, .access = ACCESS_WRITE)),
	  .modifiers = { BLOCK(767) }, TABLE(64, 8), .block_mask = 0xffff },
	{ "RandomForwardingTable", "rft", SMP(UMAD_SM_ATTR_RANDOM_FT),
	  FIELDS(AT("Lid", 0, 16, .access = ACCESS_WRITE),
		 AT("Valid", 16, 1, .access = ACCESS_WRITE),
		 AT("LMC", 17, 3, .access = ACCESS_WRITE),
		 AT("Port", 24, 8, .access = ACCESS_WRITE)),
	  .modifiers = { BLOCK(3071) }, TABLE(16, 32), .block_mask = 0xffff },
	{ "MulticastForwardingTable", "mft", SMP(UMAD_SM_ATTR_MCAST_FT),
	  FIELDS(AT("Mlid", 0, 16, STYLE_HEX, ACCESS_WRITE)),
	  .modifiers = { BLOCK(511), { .name = "POSITION", MFT_POSITION_SHIFT, 0, 15 } },
	  TABLE(MFT_BLOCK_SIZE, 16), .block_mask = 0x1ff, .first_number = FIRST_MLID },
	{ "SMInfo", NULL, SMP(UMAD_SM_ATTR_SM_INFO),
	  FIELDS(ONE(IB_SMINFO_GUID_F), ONE(IB_SMINFO_KEY_F, .style = STYLE_KEY),
		 RUN(IB_SMINFO_ACT_F, IB_SMINFO_STATE_F + 1)) },
	{ "VendorDiag", NULL, SMP(UMAD_SM_ATTR_VENDOR_DIAG),
	  FIELDS(AT("NextIndex", 0, 16), AT("DiagData", 16, BYTE(62), STYLE_HEX)),
	  .modifiers = { { .name = "INDEX", 0, 0, 0xffff } } },
	{ "LedInfo", "led", SMP(UMAD_SM_ATTR_LED_INFO),
	  FIELDS(AT("LedMask", 0, 1, .access = ACCESS_WRITE)) },
	{ "Notice", NULL, SMP(UMAD_ATTR_NOTICE),
	  FIELDS(RUN(IB_NOTICE_IS_GENERIC_F, IB_NOTICE_DATA_DETAILS_F),
		 AT("NoticeDataDetails", BYTE(NOTICE_DETAILS), BYTE(54), STYLE_HEX)) },

	{ "PerfClassPortInfo", NULL, PMA(UMAD_ATTR_CLASS_PORT_INFO), CLASS_PORT_INFO_FIELDS },
	{ "PortCounters", "counters", PMA(IB_GSI_PORT_COUNTERS),
	  FIELDS(SELECTORS, COUNTERS(IB_PC_ERR_SYM_F, IB_PC_COUNTER_SELECT2_F),
		 ONE(IB_PC_COUNTER_SELECT2_F), COUNTERS(IB_PC_ERR_LOCALINTEG_F, IB_PC_XMT_WAIT_F),
		 COUNTERS(IB_PC_XMT_WAIT_F, IB_PC_LAST_F, .needs = PMA_TRANSMIT_WAIT),
		 AT("QP1Dropped", BYTE(20), 16, .access = ACCESS_CLEAR, .needs = PMA_QP1_DROPPED)),
	  PORT_SELECT },
	{ "PortCountersExtended", NULL, PMA(IB_GSI_PORT_COUNTERS_EXT),
	  FIELDS(SELECTORS, COUNTERS(IB_PC_EXT_XMT_BYTES_F, IB_PC_EXT_XMT_UPKTS_F),
		 COUNTERS(IB_PC_EXT_XMT_UPKTS_F, IB_PC_EXT_LAST_F, .needs = PMA_EXTENDED_WIDTH),
		 RUN(IB_PC_EXT_COUNTER_SELECT2_F, IB_PC_EXT_ERR_LAST_F,
		    .needs = PMA_EXTENDED_ERRORS)),
	  PORT_SELECT },
	{ "PortRcvErrorDetails", NULL, PMA(IB_GSI_PORT_RCV_ERROR_DETAILS),
	  FIELDS(SELECTORS, COUNTERS(IB_PC_RCV_LOCAL_PHY_ERR_F, IB_PC_RCV_ERR_LAST_F)),
		    PORT_SELECT },
	{ "PortXmitDiscardDetails", NULL, PMA(IB_GSI_PORT_XMIT_DISCARD_DETAILS),
	  FIELDS(SELECTORS, COUNTERS(IB_PC_XMT_INACT_DISC_F, IB_PC_XMT_DISC_LAST_F)), PORT_SELECT },
	{ "PortXmitDataSL", NULL, PMA(IB_GSI_PORT_XMIT_DATA_SL),
	  FIELDS(SELECTORS, COUNTERS(IB_PC_XMT_DATA_SL_FIRST_F, IB_PC_XMT_DATA_SL_LAST_F)),
	  PORT_SELECT },
	{ "PortRcvDataSL", NULL, PMA(IB_GSI_PORT_RCV_DATA_SL),
	  FIELDS(SELECTORS, COUNTERS(IB_PC_RCV_DATA_SL_FIRST_F, IB_PC_RCV_DATA_SL_LAST_F)),
	  PORT_SELECT },
	{ "PortVLXmitWaitCounters", NULL, PMA(IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS),
	  FIELDS(SELECTORS, COUNTERS(IB_PC_PORT_VL_XMIT_WAIT_COUNTERS_FIRST_F,
				     IB_PC_PORT_VL_XMIT_WAIT_COUNTERS_LAST_F)),
	  PORT_SELECT },

	{ "DeviceClassPortInfo", NULL, DM(UMAD_ATTR_CLASS_PORT_INFO), CLASS_PORT_INFO_FIELDS },
	{ "IOUnitInfo", NULL, DM(DM_IO_UNIT_INFO),
	  FIELDS(AT("ChangeID", 0, 16), AT("MaxControllers", BYTE(2), 8),
		 AT("DiagDeviceID", BYTE(3) + 6, 1), AT("OptionROM", BYTE(3) + 7, 1),
		 AT("ControllerList", BYTE(4), BYTE(128), STYLE_HEX)) },
	{ "IOControllerProfile", NULL, DM(DM_CONTROLLER_PROFILE),
	  FIELDS(AT("GUID", 0, 64, STYLE_HEX), AT("VendorID", BYTE(8), 24, STYLE_HEX),
		 AT("DeviceID", BYTE(12), 32, STYLE_HEX), AT("DeviceVersion", BYTE(16), 16),
		 AT("SubsystemVendorID", BYTE(20), 24, STYLE_HEX),
		 AT("SubsystemID", BYTE(24), 32, STYLE_HEX), AT("IOClass", BYTE(28), 16, STYLE_HEX),
		 AT("IOSubclass", BYTE(30), 16, STYLE_HEX), AT("Protocol", BYTE(32), 16, STYLE_HEX),
		 AT("ProtocolVersion", BYTE(34), 16), AT("SendMessageDepth", BYTE(40), 16),
		 AT("RDMAReadDepth", BYTE(43), 8), AT("SendMessageSize", BYTE(44), 32),
		 AT("RDMATransferSize", BYTE(48), 32), AT("OperationsMask", BYTE(52), 8, STYLE_HEX),
		 AT("ServiceEntries", BYTE(54), 8), AT("IDString", BYTE(64), BYTE(64), STYLE_TEXT)),
	  .modifiers = { { .name = "SLOT", 0, 1, 255 } } },
	/* The modifier names a range of entries. weftctl asks for one entry at a time. */
	{ "ServiceEntries", NULL, DM(DM_SERVICE_ENTRIES),
	  FIELDS(AT("ServiceName", 0, BYTE(40), STYLE_TEXT),
		 AT("ServiceID", BYTE(40), 64, STYLE_HEX)),
	  .modifiers = { { .name = "SLOT", 16, 1, 255 }, { .name = "ENTRY", 0, 0, 255 } } },
	{ 0 },
};
/* clang-format on */
