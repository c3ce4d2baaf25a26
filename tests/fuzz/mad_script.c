#include "tests/fuzz/mad_script.h"

#include <assert.h>
#include <infiniband/umad_sm.h>

#include "mad/sa_records.h"
#include "tests/fuzz/fuzz_testbed.h"

/* Indices into the tables below. The seeds on disk depend on this order too. */
enum { GET, SET, GET_TABLE, DELETE, GET_MULTI };
enum { PATH, MCMEMBER, SERVICE, INFORM, GUID_INFO, MULTI_PATH };
enum { NODE_INFO, PORT_INFO, SWITCH_INFO };

const uint8_t script_methods[SCRIPT_METHODS] = {
	UMAD_METHOD_GET,
	UMAD_METHOD_SET,
	UMAD_SA_METHOD_GET_TABLE,
	UMAD_SA_METHOD_DELETE,
	UMAD_SA_METHOD_GET_MULTI,
	UMAD_METHOD_REPORT_RESP,
	UMAD_SA_METHOD_GET_TRACE_TABLE,
	UMAD_METHOD_GET_RESP,
};

const uint16_t script_records[SCRIPT_RECORDS] = {
	UMAD_SA_ATTR_PATH_REC,
	UMAD_SA_ATTR_MCMEMBER_REC,
	UMAD_SA_ATTR_SERVICE_REC,
	UMAD_ATTR_INFORM_INFO,
	UMAD_SA_ATTR_GUID_INFO_REC,
	UMAD_SA_ATTR_MULTI_PATH_REC,
	UMAD_ATTR_CLASS_PORT_INFO,
	UMAD_ATTR_NOTICE,
	UMAD_SA_ATTR_NODE_REC,
	UMAD_SA_ATTR_PORT_INFO_REC,
	UMAD_SA_ATTR_SLVL_REC,
	UMAD_SA_ATTR_SWITCH_INFO_REC,
	UMAD_SA_ATTR_LINEAR_FT_REC,
	UMAD_SA_ATTR_RANDOM_FT_REC,
	UMAD_SA_ATTR_MCAST_FT_REC,
	UMAD_SA_ATTR_SM_INFO_REC,
	UMAD_SA_ATTR_LINK_SPD_WIDTH_TABLE_REC,
	UMAD_SA_ATTR_INFORM_INFO_REC,
	UMAD_SA_ATTR_LINK_REC,
	UMAD_SA_ATTR_PKEY_TABLE_REC,
	UMAD_SA_ATTR_VL_ARB_REC,
	UMAD_SA_ATTR_TRACE_REC,
	UMAD_SA_ATTR_SERVICE_ASSOC_REC,
	0xffff,
};

const uint16_t script_attributes[SCRIPT_ATTRIBUTES] = {
	UMAD_SM_ATTR_NODE_INFO,	 UMAD_SM_ATTR_PORT_INFO,    UMAD_SM_ATTR_SWITCH_INFO,
	UMAD_SM_ATTR_NODE_DESC,	 UMAD_SM_ATTR_GUID_INFO,    UMAD_SM_ATTR_PKEY_TABLE,
	UMAD_SM_ATTR_SLVL_TABLE, UMAD_SM_ATTR_VL_ARB_TABLE, UMAD_SM_ATTR_LINEAR_FT,
	UMAD_SM_ATTR_MCAST_FT,	 UMAD_SM_ATTR_SM_INFO,	    UMAD_SM_ATTR_MLNX_EXT_PORT_INFO,
};

const uint16_t script_traps[SCRIPT_TRAPS] = { 128, 129, 130, 131, 144, 145,
					      256, 257, 258, 259, 64,  0 };

struct script {
	uint8_t bytes[512];
	size_t size;
	fuzz_input_fn *take;
};

static void append(struct script *script, const uint8_t *bytes, size_t size)
{
	assert(script->size + size <= sizeof(script->bytes));
	memcpy(script->bytes + script->size, bytes, size);
	script->size += size;
}

#define ADD(script, ...) \
	append(script, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

static void finish(struct script *script)
{
	script->take(script->bytes, script->size);
	script->size = 0;
}

/* Requests the record by each method: trusted from the SM's port, and untrusted from a host. */
static void ask_for(struct script *s, uint8_t record)
{
	ADD(s, record % 2 ? SETUP_TENANTS | SETUP_LMC : 0);
	for (unsigned method = GET; method <= GET_MULTI; method++) {
		ADD(s, STEP_SA, 0, 1, method, record, 0);
		ADD(s, STEP_SA, 1, 0, method, record, 2, EDIT_COMPONENTS, 0, 1, EDIT_LID, 0, 1);
	}
	finish(s);
}

static void ask_for_paths(struct script *s)
{
	ADD(s, SETUP_LMC);
	ADD(s, STEP_SA, 1, 0, GET, PATH, 3, EDIT_COMPONENTS, PATH_DGID, 3);
	ADD(s, EDIT_GID, 8, 2, EDIT_GID, 24, 1);
	ADD(s, STEP_SA, 1, 0, GET_TABLE, PATH, 5, EDIT_COMPONENTS, PATH_DLID, 3);
	ADD(s, EDIT_LID, 40, 3, EDIT_LID, 42, 1);
	ADD(s, EDIT_COMPONENTS, PATH_MTU_SELECTOR, 3, EDIT_BYTE, 54, 0x84);
	ADD(s, STEP_SA, 1, 0, GET_MULTI, MULTI_PATH, 7, EDIT_COMPONENTS, 19, 3, EDIT_BYTE, 14, 1);
	ADD(s, EDIT_BYTE, 15, 1, EDIT_GID, 24, 1, EDIT_GID, 40, 2);
	ADD(s, EDIT_COMPONENTS, 6, 1, EDIT_BYTE, 5, 2);
	finish(s);
}

static void join_or_leave(struct script *s, uint8_t method, uint8_t host, uint8_t group)
{
	ADD(s, STEP_SA, host, 0, method, MCMEMBER, 7, EDIT_MGID, 0, group, EDIT_GID, 16, host);
	ADD(s, EDIT_COMPONENTS, 0, 0xc3 | (group ? COMPONENT(MCMEMBER_QKEY) : 0));
	ADD(s, EDIT_COMPONENTS, MCMEMBER_SL, 0x13, EDIT_ONES, 40, 2, EDIT_BYTE, 48, 0x21);
	ADD(s, EDIT_BYTE, 35, 1, STEP_WAIT, 15);
}

static void subscribe(struct script *s, uint8_t host, bool on)
{
	ADD(s, STEP_SA, host, 0, SET, INFORM, 5, EDIT_ONES, 16, 2, EDIT_BYTE, 22, 1);
	ADD(s, EDIT_BYTE, 23, on, EDIT_ONES, 24, 4, EDIT_ONES, 33, 3);
}

static void use_groups(struct script *s)
{
	ADD(s, 0);
	subscribe(s, 1, true);
	join_or_leave(s, SET, 1, 0);
	join_or_leave(s, SET, 1, 4);
	join_or_leave(s, SET, 2, 4);
	ADD(s, STEP_EVENT, EVENT_UNLINK, 2, STEP_WAIT, 18, STEP_SA, 1, 0, 5, 7, 0);
	join_or_leave(s, DELETE, 1, 4);
	subscribe(s, 1, false);
	finish(s);
}

static void register_and_withdraw(struct script *s)
{
	ADD(s, 0);
	for (unsigned method = SET; method <= DELETE; method++) {
		ADD(s, STEP_SA, 1, 0, method, SERVICE, 6, EDIT_COMPONENTS, 0, 0x57, EDIT_BYTE, 7,
		    1);
		ADD(s, EDIT_GID, 8, 1, EDIT_ONES, 24, 2, EDIT_BYTE, 31, 2, EDIT_BYTE, 48, 'a');
		ADD(s, STEP_SA, 1, 0, method, GUID_INFO, 3, EDIT_COMPONENTS, 0, 0x23);
		ADD(s, EDIT_LID, 0, 1, EDIT_BYTE, 23, 9, STEP_WAIT, 19);
	}
	finish(s);
}

static void send_smps(struct script *s)
{
	ADD(s, SETUP_KEYS);
	for (unsigned trap = 0; trap < SCRIPT_TRAPS; trap++)
		ADD(s, STEP_TRAP, trap + 4, 0, trap, 1, EDIT_LID, 10, trap, STEP_WAIT, 12);
	finish(s);
	for (unsigned modifier = 0; modifier <= 5; modifier++) {
		ADD(s, 1, STEP_SM_INFO, 1, 1, GET, 0, 0);
		ADD(s, STEP_SM_INFO, 1, 1 | (modifier % 2 ? FLAG_ROUTE : 0), SET, modifier, 2);
		ADD(s, EDIT_GUID, 0, 1, EDIT_BYTE, 20, 0xf3, STEP_WAIT, 20);
		finish(s);
	}
}

static void bad_reply(struct script *s)
{
	for (unsigned attribute = 0; attribute < SCRIPT_ATTRIBUTES; attribute++) {
		ADD(s, SETUP_COLD | SETUP_TENANTS | attribute % 3);
		ADD(s, STEP_BAD_REPLY, attribute, 1, 2, 1, EDIT_ONES, 2, 16, STEP_WAIT, 18);
		finish(s);
	}
	/* A duplicate GUID, a false IsSM, and a switch whose PortStateChange never clears. */
	ADD(s, SETUP_COLD, STEP_BAD_REPLY, NODE_INFO, 3, 1, 1, EDIT_GUID, 12, 1, STEP_WAIT, 18);
	finish(s);
	ADD(s, SETUP_COLD | 3, STEP_BAD_REPLY, PORT_INFO, 1, 0, 1, EDIT_FLIP, 23, 2, STEP_WAIT, 21);
	finish(s);
	ADD(s, SETUP_COLD | 1, STEP_BAD_REPLY, SWITCH_INFO, 0, 0, 1, EDIT_BYTE, 11, 0x94, STEP_WAIT,
	    18);
	finish(s);
}

void script_generate(fuzz_input_fn *take)
{
	struct script script = { .take = take };

	for (unsigned record = 0; record < SCRIPT_RECORDS; record++)
		ask_for(&script, record);
	ask_for_paths(&script);
	use_groups(&script);
	register_and_withdraw(&script);
	send_smps(&script);
	bad_reply(&script);
	ADD(&script, SETUP_MIXED_DEVICES);
	for (unsigned event = 0; event < EVENT_KINDS; event++)
		ADD(&script, STEP_EVENT, event, 6, STEP_WAIT, 17);
	finish(&script);
}
