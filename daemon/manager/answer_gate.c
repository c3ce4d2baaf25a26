#include "daemon/manager/answer_gate.h"

#include <infiniband/umad_sa.h>
#include <stdlib.h>
#include <string.h>

#include "mad/wire.h"
#include "util/alloc.h"

struct held_answer {
	STAILQ_ENTRY(held_answer) link;
	uint64_t batch;
	struct mad_packet packet;
	uint8_t bytes[MAD_SIZE];
};

static struct answer_gate *gate_of(struct sm_io *io)
{
	return CONTAINER_OF(io, struct answer_gate, io);
}

static uint64_t now_us(struct sm_io *io)
{
	return gate_of(io)->wire->now_us(gate_of(io)->wire);
}

/* The response to a Set is a GetResp, so the response to a Get of these attributes is held too. */
static bool may_confirm_a_change(const struct mad_packet *packet)
{
	uint16_t attribute = get16(packet->bytes + MAD_ATTRIBUTE);
	uint8_t method = packet->bytes[MAD_METHOD];

	return packet->length == MAD_SIZE &&
	       (method == UMAD_METHOD_GET_RESP || method == UMAD_SA_METHOD_DELETE_RESP) &&
	       (attribute == UMAD_SA_ATTR_MCMEMBER_REC || attribute == UMAD_SA_ATTR_SERVICE_REC ||
		attribute == UMAD_ATTR_INFORM_INFO || attribute == UMAD_SA_ATTR_GUID_INFO_REC);
}

static struct held_answer *take_oldest(struct answer_gate *gate)
{
	struct held_answer *answer = STAILQ_FIRST(&gate->held);

	STAILQ_REMOVE_HEAD(&gate->held, link);
	gate->count--;
	return answer;
}

/* A failure to send is ignored, because the host repeats its request. */
static void send_oldest(struct answer_gate *gate)
{
	struct held_answer *answer = take_oldest(gate);

	gate->wire->send(gate->wire, &answer->packet);
	free(answer);
}

static int send_or_hold(struct sm_io *io, const struct mad_packet *packet)
{
	struct answer_gate *gate = gate_of(io);
	uint64_t batch = may_confirm_a_change(packet) ? gate->awaited(gate) : 0;

	if (batch && gate->count == MAX_HELD_ANSWERS)
		gate->is_forced = true;
	if (!batch || gate->is_forced) {
		/*
		 * Responses must stay in order, or a host could see its leave confirmed before its
		 * join.
		 */
		while (batch && gate->count)
			send_oldest(gate);
		return gate->wire->send(gate->wire, packet);
	}

	struct held_answer *answer = xcalloc(1, sizeof(*answer));

	answer->batch = batch;
	answer->packet = *packet;
	answer->packet.bytes = memcpy(answer->bytes, packet->bytes, MAD_SIZE);
	STAILQ_INSERT_TAIL(&gate->held, answer, link);
	gate->count++;
	return 0;
}

void answer_gate_init(struct answer_gate *gate, struct sm_io *wire,
		      uint64_t (*awaited)(struct answer_gate *gate))
{
	*gate = (struct answer_gate){ { now_us, .send = send_or_hold }, wire, .awaited = awaited };
	STAILQ_INIT(&gate->held);
}

void answer_gate_release(struct answer_gate *gate)
{
	while (gate->count)
		free(take_oldest(gate));
}

void answer_gate_run(struct answer_gate *gate, uint64_t finished)
{
	while (gate->count && (gate->is_forced || STAILQ_FIRST(&gate->held)->batch <= finished))
		send_oldest(gate);
}
