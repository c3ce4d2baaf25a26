#include "mad/redact.h"

#include <infiniband/umad_sa.h>
#include <stddef.h>
#include <string.h>

#include "mad/attribute_fields.h"
#include "mad/smp.h"

enum { KEY_SIZE = 8, SERVICE_KEY_SIZE = 16, FIRST_VENDOR_ATTRIBUTE = 0xff00 };
/* Byte offsets of keys: in attributes, and in the SA's records. */
enum { PORT_INFO_KEY = 0, SM_INFO_KEY = 8 };
enum { RECORD_ID_SIZE = 4, SERVICE_KEY = 32 };
enum { PORT_INFO_RECORD_SIZE = 68, SM_INFO_RECORD_SIZE = 25, SERVICE_RECORD_SIZE = 176 };
enum { SA_KEY = offsetof(struct umad_sa_packet, sm_key) };
enum { SA_DATA = offsetof(struct umad_sa_packet, data) };
enum { RMPP_FLAGS = 26, RMPP_SEGMENT = 28 };

static void blank_from(uint8_t *mad, size_t offset)
{
	memset(mad + offset, 0, MAD_SIZE - offset);
}

static void redact_smp(uint8_t *mad)
{
	uint16_t attribute = get16(mad + MAD_ATTRIBUTE);

	memset(mad + SMP_M_KEY, 0, KEY_SIZE);
	if (attribute == UMAD_SM_ATTR_PORT_INFO)
		memset(mad + SMP_DATA + PORT_INFO_KEY, 0, KEY_SIZE);
	else if (attribute == UMAD_SM_ATTR_SM_INFO)
		memset(mad + SMP_DATA + SM_INFO_KEY, 0, KEY_SIZE);
	else if (attribute == UMAD_ATTR_NOTICE)
		notice_blank_key(mad + SMP_DATA);
	else if (attribute >= FIRST_VENDOR_ATTRIBUTE)
		memset(mad + SMP_DATA, 0, SMP_DATA_SIZE);
}

/*
 * Only the first record is kept. The keys in later ones could be found only through the sender's
 * AttributeOffset, which may be wrong.
 */
static void redact_record(uint8_t *mad, size_t record_size, size_t key, size_t key_size)
{
	memset(mad + SA_DATA + key, 0, key_size);
	blank_from(mad, SA_DATA + record_size);
}

static void redact_sa(uint8_t *mad)
{
	memset(mad + SA_KEY, 0, KEY_SIZE);
	/* A later segment may start anywhere in a record. */
	if (mad[RMPP_FLAGS] & UMAD_RMPP_FLAG_ACTIVE && get32(mad + RMPP_SEGMENT) > 1) {
		blank_from(mad, SA_DATA);
		return;
	}
	switch (get16(mad + MAD_ATTRIBUTE)) {
	case UMAD_SA_ATTR_PORT_INFO_REC:
		redact_record(mad, PORT_INFO_RECORD_SIZE, RECORD_ID_SIZE + PORT_INFO_KEY, KEY_SIZE);
		break;
	case UMAD_SA_ATTR_SM_INFO_REC:
		redact_record(mad, SM_INFO_RECORD_SIZE, RECORD_ID_SIZE + SM_INFO_KEY, KEY_SIZE);
		break;
	case UMAD_SA_ATTR_SERVICE_REC:
		redact_record(mad, SERVICE_RECORD_SIZE, SERVICE_KEY, SERVICE_KEY_SIZE);
		break;
	case UMAD_ATTR_NOTICE:
		notice_blank_key(mad + SA_DATA);
		break;
	case UMAD_ATTR_CLASS_PORT_INFO:
	case UMAD_ATTR_INFORM_INFO:
	case UMAD_SA_ATTR_NODE_REC:
	case UMAD_SA_ATTR_SLVL_REC ... UMAD_SA_ATTR_MCAST_FT_REC:
	case UMAD_SA_ATTR_INFORM_INFO_REC:
	case UMAD_SA_ATTR_LINK_REC:
	case UMAD_SA_ATTR_GUID_INFO_REC:
	case UMAD_SA_ATTR_PKEY_TABLE_REC:
	case UMAD_SA_ATTR_PATH_REC:
	case UMAD_SA_ATTR_VL_ARB_REC:
	case UMAD_SA_ATTR_MCMEMBER_REC:
	case UMAD_SA_ATTR_MULTI_PATH_REC:
		break;
	default:
		blank_from(mad, SA_DATA);
	}
}

void mad_redact(uint8_t mad[MAD_SIZE])
{
	if (mad_is_smp(mad))
		redact_smp(mad);
	else if (mad[MAD_CLASS] == UMAD_CLASS_SUBN_ADM)
		redact_sa(mad);
	else if (mad[MAD_CLASS] == UMAD_CLASS_PERF_MGMT)
		memset(mad + MAD_HEADER_SIZE, 0, SMP_DATA - MAD_HEADER_SIZE);
	else
		blank_from(mad, MAD_HEADER_SIZE);
}
