#include "sim/stats.h"

#include "mad/smp.h"

const char *sim_attribute_name(unsigned attribute)
{
	static const char *const names[SIM_COUNTED_ATTRIBUTES] = {
		[UMAD_ATTR_NOTICE] = "Notice",
		[UMAD_SM_ATTR_NODE_DESC] = "NodeDescription",
		[UMAD_SM_ATTR_NODE_INFO] = "NodeInfo",
		[UMAD_SM_ATTR_SWITCH_INFO] = "SwitchInfo",
		[UMAD_SM_ATTR_GUID_INFO] = "GUIDInfo",
		[UMAD_SM_ATTR_PORT_INFO] = "PortInfo",
		[UMAD_SM_ATTR_PKEY_TABLE] = "P_KeyTable",
		[UMAD_SM_ATTR_SLVL_TABLE] = "SLtoVLMappingTable",
		[UMAD_SM_ATTR_VL_ARB_TABLE] = "VLArbitrationTable",
		[UMAD_SM_ATTR_LINEAR_FT] = "LinearForwardingTable",
		[UMAD_SM_ATTR_RANDOM_FT] = "RandomForwardingTable",
		[UMAD_SM_ATTR_MCAST_FT] = "MulticastForwardingTable",
		[UMAD_SM_ATTR_SM_INFO] = "SMInfo",
		[UMAD_SM_ATTR_VENDOR_DIAG] = "VendorDiag",
		[UMAD_SM_ATTR_LED_INFO] = "LedInfo",
	};

	return attribute < SIM_COUNTED_ATTRIBUTES ? names[attribute] : NULL;
}

const char *sim_drop_name(enum sim_drop drop)
{
	static const char *const names[SIM_DROP_KINDS] = {
		[SIM_DROP_MALFORMED] = "malformed",
		[SIM_DROP_LINK] = "link",
		[SIM_DROP_NO_ROUTE] = "no-route",
		[SIM_DROP_LOOP] = "loop",
		[SIM_DROP_VL] = "vl",
		[SIM_DROP_VL15_FULL] = "vl15-full",
		[SIM_DROP_P_KEY] = "p-key",
		[SIM_DROP_Q_KEY] = "q-key",
		[SIM_DROP_M_KEY] = "m-key",
		[SIM_DROP_FAULT] = "fault",
	};

	return names[drop];
}
