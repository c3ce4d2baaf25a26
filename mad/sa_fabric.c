#include "mad/sa_fabric.h"

#include "util/alloc.h"

#define AT(byte, bit) (8 * (byte) + (bit))
#define FIELDS(table) ARRAY_SIZE(table), (table)

static const struct sa_field node_fields[] = {
	{ "LID", AT(0, 0), 16, SA_FIELD_EXACT },
	{ "reserved", AT(2, 0), 16, SA_FIELD_IGNORED },
	{ "BaseVersion", AT(4, 0), 8, SA_FIELD_EXACT },
	{ "ClassVersion", AT(5, 0), 8, SA_FIELD_EXACT },
	{ "NodeType", AT(6, 0), 8, SA_FIELD_EXACT },
	{ "NumPorts", AT(7, 0), 8, SA_FIELD_EXACT },
	{ "SystemImageGUID", AT(8, 0), 64, SA_FIELD_EXACT },
	{ "NodeGUID", AT(16, 0), 64, SA_FIELD_EXACT },
	{ "PortGUID", AT(24, 0), 64, SA_FIELD_EXACT },
	{ "PartitionCap", AT(32, 0), 16, SA_FIELD_EXACT },
	{ "DeviceID", AT(34, 0), 16, SA_FIELD_EXACT },
	{ "Revision", AT(36, 0), 32, SA_FIELD_EXACT },
	{ "LocalPortNum", AT(40, 0), 8, SA_FIELD_EXACT },
	{ "VendorID", AT(41, 0), 24, SA_FIELD_EXACT },
	{ "NodeDescription", AT(44, 0), 512, SA_FIELD_TEXT },
};

static const struct sa_field port_fields[] = {
	{ "EndportLID", AT(0, 0), 16, SA_FIELD_EXACT },
	{ "PortNum", AT(2, 0), 8, SA_FIELD_EXACT },
	{ "Options", AT(3, 0), 8, SA_FIELD_HINT },
	{ "M_Key", AT(4, 0), 64, SA_FIELD_EXACT },
	{ "GidPrefix", AT(12, 0), 64, SA_FIELD_EXACT },
	{ "LID", AT(20, 0), 16, SA_FIELD_EXACT },
	{ "MasterSMLID", AT(22, 0), 16, SA_FIELD_EXACT },
	{ "CapabilityMask", AT(24, 0), 32, SA_FIELD_BITS },
	{ "DiagCode", AT(28, 0), 16, SA_FIELD_EXACT },
	{ "M_KeyLeasePeriod", AT(30, 0), 16, SA_FIELD_EXACT },
	{ "LocalPortNum", AT(32, 0), 8, SA_FIELD_EXACT },
	{ "LinkWidthEnabled", AT(33, 0), 8, SA_FIELD_EXACT },
	{ "LinkWidthSupported", AT(34, 0), 8, SA_FIELD_EXACT },
	{ "LinkWidthActive", AT(35, 0), 8, SA_FIELD_EXACT },
	{ "LinkSpeedSupported", AT(36, 0), 4, SA_FIELD_EXACT },
	{ "PortState", AT(36, 4), 4, SA_FIELD_EXACT },
	{ "PortPhysicalState", AT(37, 0), 4, SA_FIELD_EXACT },
	{ "LinkDownDefaultState", AT(37, 4), 4, SA_FIELD_EXACT },
	{ "M_KeyProtectBits", AT(38, 0), 2, SA_FIELD_EXACT },
	{ "reserved", AT(38, 2), 3, SA_FIELD_IGNORED },
	{ "LMC", AT(38, 5), 3, SA_FIELD_EXACT },
	{ "LinkSpeedActive", AT(39, 0), 4, SA_FIELD_EXACT },
	{ "LinkSpeedEnabled", AT(39, 4), 4, SA_FIELD_EXACT },
	{ "NeighborMTU", AT(40, 0), 4, SA_FIELD_EXACT },
	{ "MasterSMSL", AT(40, 4), 4, SA_FIELD_EXACT },
	{ "VLCap", AT(41, 0), 4, SA_FIELD_EXACT },
	{ "InitType", AT(41, 4), 4, SA_FIELD_EXACT },
	{ "VLHighLimit", AT(42, 0), 8, SA_FIELD_EXACT },
	{ "VLArbitrationHighCap", AT(43, 0), 8, SA_FIELD_EXACT },
	{ "VLArbitrationLowCap", AT(44, 0), 8, SA_FIELD_EXACT },
	{ "InitTypeReply", AT(45, 0), 4, SA_FIELD_EXACT },
	{ "MTUCap", AT(45, 4), 4, SA_FIELD_EXACT },
	{ "VLStallCount", AT(46, 0), 3, SA_FIELD_EXACT },
	{ "HOQLife", AT(46, 3), 5, SA_FIELD_EXACT },
	{ "OperationalVLs", AT(47, 0), 4, SA_FIELD_EXACT },
	{ "PartitionEnforcementInbound", AT(47, 4), 1, SA_FIELD_EXACT },
	{ "PartitionEnforcementOutbound", AT(47, 5), 1, SA_FIELD_EXACT },
	{ "FilterRawInbound", AT(47, 6), 1, SA_FIELD_EXACT },
	{ "FilterRawOutbound", AT(47, 7), 1, SA_FIELD_EXACT },
	{ "M_KeyViolations", AT(48, 0), 16, SA_FIELD_EXACT },
	{ "P_KeyViolations", AT(50, 0), 16, SA_FIELD_EXACT },
	{ "Q_KeyViolations", AT(52, 0), 16, SA_FIELD_EXACT },
	{ "GUIDCap", AT(54, 0), 8, SA_FIELD_EXACT },
	{ "ClientReregister", AT(55, 0), 1, SA_FIELD_EXACT },
	{ "MulticastPKeyTrapSuppressionEnabled", AT(55, 1), 2, SA_FIELD_EXACT },
	{ "SubnetTimeOut", AT(55, 3), 5, SA_FIELD_EXACT },
	{ "reserved", AT(56, 0), 3, SA_FIELD_IGNORED },
	{ "RespTimeValue", AT(56, 3), 5, SA_FIELD_EXACT },
	{ "LocalPhyErrors", AT(57, 0), 4, SA_FIELD_EXACT },
	{ "OverrunErrors", AT(57, 4), 4, SA_FIELD_EXACT },
	{ "MaxCreditHint", AT(58, 0), 16, SA_FIELD_EXACT },
	{ "reserved", AT(60, 0), 8, SA_FIELD_IGNORED },
	{ "LinkRoundTripLatency", AT(61, 0), 24, SA_FIELD_EXACT },
	{ "CapabilityMask2", AT(64, 0), 16, SA_FIELD_BITS },
	{ "LinkSpeedExtActive", AT(66, 0), 4, SA_FIELD_EXACT },
	{ "LinkSpeedExtSupported", AT(66, 4), 4, SA_FIELD_EXACT },
	{ "reserved", AT(67, 0), 3, SA_FIELD_IGNORED },
	{ "LinkSpeedExtEnabled", AT(67, 3), 5, SA_FIELD_EXACT },
};

static const struct sa_field switch_fields[] = {
	{ "LID", AT(0, 0), 16, SA_FIELD_EXACT },
	{ "reserved", AT(2, 0), 16, SA_FIELD_IGNORED },
	{ "LinearFDBCap", AT(4, 0), 16, SA_FIELD_EXACT },
	{ "RandomFDBCap", AT(6, 0), 16, SA_FIELD_EXACT },
	{ "MulticastFDBCap", AT(8, 0), 16, SA_FIELD_EXACT },
	{ "LinearFDBTop", AT(10, 0), 16, SA_FIELD_EXACT },
	{ "DefaultPort", AT(12, 0), 8, SA_FIELD_EXACT },
	{ "DefaultMulticastPrimaryPort", AT(13, 0), 8, SA_FIELD_EXACT },
	{ "DefaultMulticastNotPrimaryPort", AT(14, 0), 8, SA_FIELD_EXACT },
	{ "LifeTimeValue", AT(15, 0), 5, SA_FIELD_EXACT },
	{ "PortStateChange", AT(15, 5), 1, SA_FIELD_EXACT },
	{ "OptimizedSLtoVLMappingProgramming", AT(15, 6), 2, SA_FIELD_EXACT },
	{ "LIDsPerPort", AT(16, 0), 16, SA_FIELD_EXACT },
	{ "PartitionEnforcementCap", AT(18, 0), 16, SA_FIELD_EXACT },
	{ "InboundEnforcementCap", AT(20, 0), 1, SA_FIELD_EXACT },
	{ "OutboundEnforcementCap", AT(20, 1), 1, SA_FIELD_EXACT },
	{ "FilterRawInboundCap", AT(20, 2), 1, SA_FIELD_EXACT },
	{ "FilterRawOutboundCap", AT(20, 3), 1, SA_FIELD_EXACT },
	{ "EnhancedPort0", AT(20, 4), 1, SA_FIELD_EXACT },
	{ "reserved", AT(20, 5), 11, SA_FIELD_IGNORED },
	{ "MulticastFDBTop", AT(22, 0), 16, SA_FIELD_EXACT },
};

static const struct sa_field link_fields[] = {
	{ "FromLID", AT(0, 0), 16, SA_FIELD_EXACT },
	{ "FromPort", AT(2, 0), 8, SA_FIELD_EXACT },
	{ "ToPort", AT(3, 0), 8, SA_FIELD_EXACT },
	{ "ToLID", AT(4, 0), 16, SA_FIELD_EXACT },
};

static const struct sa_field guid_fields[] = {
	{ "LID", AT(0, 0), 16, SA_FIELD_EXACT },
	{ "BlockNum", AT(2, 0), 8, SA_FIELD_EXACT },
	{ "reserved", AT(3, 0), 8, SA_FIELD_IGNORED },
	{ "reserved", AT(4, 0), 32, SA_FIELD_IGNORED },
	{ "GUID0", AT(8, 0), 64, SA_FIELD_EXACT },
	{ "GUID1", AT(16, 0), 64, SA_FIELD_EXACT },
	{ "GUID2", AT(24, 0), 64, SA_FIELD_EXACT },
	{ "GUID3", AT(32, 0), 64, SA_FIELD_EXACT },
	{ "GUID4", AT(40, 0), 64, SA_FIELD_EXACT },
	{ "GUID5", AT(48, 0), 64, SA_FIELD_EXACT },
	{ "GUID6", AT(56, 0), 64, SA_FIELD_EXACT },
	{ "GUID7", AT(64, 0), 64, SA_FIELD_EXACT },
};

static const struct sa_field pkey_fields[] = {
	{ "LID", AT(0, 0), 16, SA_FIELD_EXACT },
	{ "BlockNum", AT(2, 0), 16, SA_FIELD_EXACT },
	{ "PortNum", AT(4, 0), 8, SA_FIELD_EXACT },
	{ "reserved", AT(5, 0), 24, SA_FIELD_IGNORED },
	{ "P_KeyTable", AT(8, 0), 512, SA_FIELD_EXACT },
};

static const struct sa_field sl2vl_fields[] = {
	{ "LID", AT(0, 0), 16, SA_FIELD_EXACT },
	{ "InputPortNum", AT(2, 0), 8, SA_FIELD_EXACT },
	{ "OutputPortNum", AT(3, 0), 8, SA_FIELD_EXACT },
	{ "reserved", AT(4, 0), 32, SA_FIELD_IGNORED },
	{ "SLtoVLMappingTable", AT(8, 0), 64, SA_FIELD_EXACT },
};

static const struct sa_field vlarb_fields[] = {
	{ "LID", AT(0, 0), 16, SA_FIELD_EXACT },
	{ "OutputPortNum", AT(2, 0), 8, SA_FIELD_EXACT },
	{ "BlockNum", AT(3, 0), 8, SA_FIELD_EXACT },
	{ "reserved", AT(4, 0), 32, SA_FIELD_IGNORED },
	{ "VLArbitrationTable", AT(8, 0), 512, SA_FIELD_EXACT },
};

static const struct sa_field lft_fields[] = {
	{ "LID", AT(0, 0), 16, SA_FIELD_EXACT },
	{ "BlockNum", AT(2, 0), 16, SA_FIELD_EXACT },
	{ "reserved", AT(4, 0), 32, SA_FIELD_IGNORED },
	{ "LinearForwardingTable", AT(8, 0), 512, SA_FIELD_EXACT },
};

static const struct sa_field mft_fields[] = {
	{ "LID", AT(0, 0), 16, SA_FIELD_EXACT },
	{ "Position", AT(2, 0), 4, SA_FIELD_EXACT },
	{ "reserved", AT(2, 4), 3, SA_FIELD_IGNORED },
	{ "BlockNum", AT(2, 7), 9, SA_FIELD_EXACT },
	{ "reserved", AT(4, 0), 32, SA_FIELD_IGNORED },
	{ "MulticastForwardingTable", AT(8, 0), 512, SA_FIELD_EXACT },
};

static const struct sa_field sm_fields[] = {
	{ "LID", AT(0, 0), 16, SA_FIELD_EXACT },
	{ "reserved", AT(2, 0), 16, SA_FIELD_IGNORED },
	{ "GUID", AT(4, 0), 64, SA_FIELD_EXACT },
	{ "SM_Key", AT(12, 0), 64, SA_FIELD_EXACT },
	{ "ActCount", AT(20, 0), 32, SA_FIELD_EXACT },
	{ "Priority", AT(24, 0), 4, SA_FIELD_EXACT },
	{ "SMState", AT(24, 4), 4, SA_FIELD_EXACT },
};

/* No field is matched, because the SA turns this request into requests for PathRecords. */
static const struct sa_field multipath_fields[] = {
	{ "RawTraffic", AT(0, 0), 1, SA_FIELD_IGNORED },
	{ "reserved", AT(0, 1), 3, SA_FIELD_IGNORED },
	{ "FlowLabel", AT(0, 4), 20, SA_FIELD_IGNORED },
	{ "HopLimit", AT(3, 0), 8, SA_FIELD_IGNORED },
	{ "TClass", AT(4, 0), 8, SA_FIELD_IGNORED },
	{ "Reversible", AT(5, 0), 1, SA_FIELD_IGNORED },
	{ "NumbPath", AT(5, 1), 7, SA_FIELD_IGNORED },
	{ "P_Key", AT(6, 0), 16, SA_FIELD_IGNORED },
	{ "QoSClass", AT(8, 0), 12, SA_FIELD_IGNORED },
	{ "SL", AT(9, 4), 4, SA_FIELD_IGNORED },
	{ "MTUSelector", AT(10, 0), 2, SA_FIELD_IGNORED },
	{ "MTU", AT(10, 2), 6, SA_FIELD_IGNORED },
	{ "RateSelector", AT(11, 0), 2, SA_FIELD_IGNORED },
	{ "rate", AT(11, 2), 6, SA_FIELD_IGNORED },
	{ "PacketLifeTimeSelector", AT(12, 0), 2, SA_FIELD_IGNORED },
	{ "PacketLifeTime", AT(12, 2), 6, SA_FIELD_IGNORED },
	{ "ServiceID", AT(13, 0), 8, SA_FIELD_IGNORED },
	{ "IndependenceSelector", AT(14, 0), 2, SA_FIELD_IGNORED },
	{ "reserved", AT(14, 2), 6, SA_FIELD_IGNORED },
	{ "SGIDCount", AT(15, 0), 8, SA_FIELD_IGNORED },
	{ "DGIDCount", AT(16, 0), 8, SA_FIELD_IGNORED },
	{ "ServiceID", AT(17, 0), 56, SA_FIELD_IGNORED },
};

const struct sa_layout node_record_layout = { UMAD_SA_ATTR_NODE_REC, 112, FIELDS(node_fields) };
const struct sa_layout port_record_layout = { UMAD_SA_ATTR_PORT_INFO_REC, 72, FIELDS(port_fields) };
const struct sa_layout switch_record_layout = { UMAD_SA_ATTR_SWITCH_INFO_REC, 24,
						FIELDS(switch_fields) };
const struct sa_layout link_record_layout = { UMAD_SA_ATTR_LINK_REC, 8, FIELDS(link_fields) };
const struct sa_layout guid_record_layout = { UMAD_SA_ATTR_GUID_INFO_REC, 72, FIELDS(guid_fields) };
const struct sa_layout pkey_record_layout = { UMAD_SA_ATTR_PKEY_TABLE_REC, 72,
					      FIELDS(pkey_fields) };
const struct sa_layout sl2vl_record_layout = { UMAD_SA_ATTR_SLVL_REC, 16, FIELDS(sl2vl_fields) };
const struct sa_layout vlarb_record_layout = { UMAD_SA_ATTR_VL_ARB_REC, 72, FIELDS(vlarb_fields) };
const struct sa_layout lft_record_layout = { UMAD_SA_ATTR_LINEAR_FT_REC, 72, FIELDS(lft_fields) };
const struct sa_layout mft_record_layout = { UMAD_SA_ATTR_MCAST_FT_REC, 72, FIELDS(mft_fields) };
const struct sa_layout sm_record_layout = { UMAD_SA_ATTR_SM_INFO_REC, 32, FIELDS(sm_fields) };
const struct sa_layout multipath_layout = { UMAD_SA_ATTR_MULTI_PATH_REC, MULTIPATH_RECORD_SIZE,
					    FIELDS(multipath_fields) };
