#include "mad/smp.h"

void smp_build(uint8_t mad[MAD_SIZE], uint8_t method, uint16_t attribute, uint32_t modifier,
	       uint32_t tid, const struct dr_path *path)
{
	memset(mad, 0, MAD_SIZE);
	mad[MAD_BASE_VERSION] = 1;
	mad[MAD_CLASS] = UMAD_CLASS_SUBN_DIRECTED_ROUTE;
	mad[MAD_CLASS_VERSION] = 1;
	mad[MAD_METHOD] = method;
	mad[SMP_HOP_COUNT] = path->hops;
	put32(mad + MAD_TID_LOW, tid);
	put16(mad + MAD_ATTRIBUTE, attribute);
	put32(mad + MAD_MODIFIER, modifier);
	put16(mad + SMP_DR_SLID, PERMISSIVE_LID);
	put16(mad + SMP_DR_DLID, PERMISSIVE_LID);
	memcpy(mad + SMP_INITIAL_PATH + 1, path->port + 1, path->hops);
}

void smp_route_by_lid(uint8_t mad[MAD_SIZE], uint8_t class)
{
	mad[MAD_CLASS] = class;
	put16(mad + SMP_DR_SLID, 0);
	put16(mad + SMP_DR_DLID, 0);
}

bool smp_answers(const uint8_t *reply, const uint8_t *request)
{
	uint32_t modifiers = get32(reply + MAD_MODIFIER) ^ get32(request + MAD_MODIFIER);
	unsigned hops = request[SMP_HOP_COUNT];

	if (get16(request + MAD_ATTRIBUTE) == UMAD_SM_ATTR_PORT_INFO)
		modifiers &= ~PORT_INFO_EXTENDED;
	return reply[MAD_CLASS] == request[MAD_CLASS] &&
	       reply[MAD_METHOD] == UMAD_METHOD_GET_RESP &&
	       get16(reply + MAD_ATTRIBUTE) == get16(request + MAD_ATTRIBUTE) && !modifiers &&
	       reply[SMP_HOP_COUNT] == hops &&
	       !memcmp(reply + SMP_INITIAL_PATH + 1, request + SMP_INITIAL_PATH + 1, hops);
}

void smp_turn_around(uint8_t mad[MAD_SIZE], uint16_t status)
{
	bool directed = mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE;

	mad[MAD_METHOD] = UMAD_METHOD_GET_RESP;
	put16(mad + MAD_STATUS, status | (directed ? UMAD_SMP_DIRECTION : 0));
}

uint16_t smp_status(const uint8_t *mad)
{
	return get16(mad + MAD_STATUS) & ~UMAD_SMP_DIRECTION;
}

const char *smp_status_text(uint16_t status)
{
	switch (status & UMAD_STATUS_INVALID_FIELD_MASK) {
	case UMAD_STATUS_BAD_VERSION:
		return "unsupported version";
	case UMAD_STATUS_METHOD_NOT_SUPPORTED:
		return "unsupported method";
	case UMAD_STATUS_ATTR_NOT_SUPPORTED:
		return "unsupported attribute";
	case UMAD_STATUS_INVALID_ATTR_VALUE:
		return "invalid value";
	default:
		return status & UMAD_STATUS_BUSY ? "busy" : "unknown status";
	}
}
