#include "mad/query_request.h"

#include <errno.h>

void question_build(const struct question *question, const uint8_t *data, uint32_t tid,
		    uint16_t own_lid, uint8_t mad[MAD_SIZE])
{
	const struct destination *to = &question->to;

	smp_build(mad, question->method, question->attribute, question->modifier, tid, &to->path);
	if (to->lid && to->path.hops)
		put16(mad + SMP_DR_SLID, own_lid);
	else if (to->lid)
		smp_route_by_lid(mad, question->class);
	if (mad_is_smp(mad))
		put64(mad + SMP_M_KEY, question->m_key);
	memcpy(mad + ATTRIBUTE_DATA, data, mad_is_smp(mad) ? SMP_DATA_SIZE : ATTRIBUTE_SIZE);
}

static bool selects_port(const uint8_t *request)
{
	return request[MAD_CLASS] == UMAD_CLASS_PERF_MGMT &&
	       get16(request + MAD_ATTRIBUTE) != UMAD_ATTR_CLASS_PORT_INFO;
}

static bool answers(const uint8_t *reply, const uint8_t *request)
{
	if (mad_is_smp(request))
		return smp_answers(reply, request);
	return reply[MAD_CLASS] == request[MAD_CLASS] &&
	       reply[MAD_METHOD] == UMAD_METHOD_GET_RESP &&
	       get16(reply + MAD_ATTRIBUTE) == get16(request + MAD_ATTRIBUTE) &&
	       get32(reply + MAD_MODIFIER) == get32(request + MAD_MODIFIER);
}

static const char *status_words(uint16_t status)
{
	if (status & UMAD_STATUS_REDIRECT)
		return "redirected to another agent, which weftctl does not follow";
	if ((status & UMAD_STATUS_INVALID_FIELD_MASK) == UMAD_STATUS_INVALID_ATTR_VALUE)
		return "invalid value in a field or the modifier";
	return status & 0xff ? smp_status_text(status) : "an error particular to the class";
}

int question_check_reply(const uint8_t request[MAD_SIZE], const uint8_t reply[MAD_SIZE],
			 size_t length, struct error *err)
{
	if (length < MAD_SIZE)
		return error_set(err, -EBADMSG, "the reply has only %zu bytes", length);
	if (!answers(reply, request))
		return error_set(err, -EBADMSG,
				 "the reply does not match the request: it has class 0x%02x, "
				 "method 0x%02x, attribute 0x%04x and modifier 0x%08x",
				 reply[MAD_CLASS], reply[MAD_METHOD], get16(reply + MAD_ATTRIBUTE),
				 get32(reply + MAD_MODIFIER));

	uint16_t status = mad_is_smp(reply) ? smp_status(reply) : get16(reply + MAD_STATUS);
	uint32_t port = field_get(reply + ATTRIBUTE_DATA, IB_PC_PORT_SELECT_F);

	if (status)
		return error_set(err, -EREMOTEIO, "refused: %s (status 0x%04x)",
				 status_words(status), status);
	if (selects_port(request) &&
	    port != field_get(request + ATTRIBUTE_DATA, IB_PC_PORT_SELECT_F))
		return error_set(err, -EBADMSG, "the reply is about another port, %u", port);
	return 0;
}
