#include "sim/preload/in_flight.h"

#include <infiniband/umad_sa.h>
#include <stddef.h>

#include "mad/smp.h"

enum { RMPP_FLAGS = 26, SA_HEADER_SIZE = offsetof(struct umad_sa_packet, data) };

static atomic_uint *bucket(struct shared_state *shared, const uint8_t *mad, bool responses)
{
	/* The kernel overwrites the upper half of a request's TID. */
	uint64_t key = (responses ? get64(mad + MAD_TID) : get32(mad + MAD_TID_LOW)) ^
		       (uint64_t)mad[MAD_CLASS] << 56;

	return &shared->in_flight[responses]
				 [key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SEND_BUCKET_BITS)];
}

static bool is_plain_agent(const struct shared_state *shared, uint32_t id)
{
	return id < UMAD_CA_MAX_AGENTS && shared->plain_agents >> id & 1;
}

/* Whether the kernel keeps the send after the write, and so refuses another with the same TID. */
static bool lingers(const struct ib_user_mad *header, const uint8_t *mad)
{
	return header->timeout_ms || (!mad_is_smp(mad) && mad[RMPP_FLAGS] & UMAD_RMPP_FLAG_ACTIVE);
}

/*
 * Whether the SMP is a request with a purely directed route and a valid first hop. An SMP of no
 * hops is not, because its write fails if the M_Key is wrong.
 */
static bool has_plain_route(const struct shared_state *shared, const uint8_t *mad)
{
	if (get16(mad + MAD_STATUS) & UMAD_SMP_DIRECTION || mad[SMP_HOP_POINTER] ||
	    mad[SMP_HOP_COUNT] > DR_MAX_HOPS || get16(mad + SMP_DR_SLID) != PERMISSIVE_LID ||
	    get16(mad + SMP_DR_DLID) != PERMISSIVE_LID)
		return false;
	return mad[SMP_HOP_COUNT] && mad[SMP_INITIAL_PATH + 1] >= shared->first_exit &&
	       mad[SMP_INITIAL_PATH + 1] <= shared->last_exit;
}

static bool is_well_formed(const struct shared_state *shared, const struct ib_user_mad *header,
			   const uint8_t *mad, size_t size)
{
	if (!is_plain_agent(shared, header->agent_id) || header->addr.grh_present ||
	    size > MAD_SIZE || mad[MAD_BASE_VERSION] != UMAD_BASE_VERSION)
		return false;
	if (mad[MAD_CLASS] == UMAD_CLASS_SUBN_ADM)
		return size >= SA_HEADER_SIZE;
	return size == MAD_SIZE && !(shared->rmpp_agents >> header->agent_id & 1) &&
	       (mad[MAD_CLASS] != UMAD_CLASS_SUBN_DIRECTED_ROUTE || has_plain_route(shared, mad));
}

bool send_begin(struct shared_state *shared, const struct ib_user_mad *header, const uint8_t *mad,
		size_t size)
{
	atomic_uint *count = bucket(shared, mad, mad_is_response(mad));

	return !atomic_fetch_add(count, lingers(header, mad)) &&
	       is_well_formed(shared, header, mad, size);
}

void send_cancel(struct shared_state *shared, const struct ib_user_mad *header, const uint8_t *mad)
{
	atomic_fetch_sub(bucket(shared, mad, mad_is_response(mad)), lingers(header, mad));
}

/*
 * A request stops counting when its response or its timeout is read. Responses never stop counting,
 * because umad does not report when their transfer has ended.
 */
void send_note_arrival(struct shared_state *shared, const struct ib_user_mad *header,
		       const uint8_t *mad)
{
	atomic_uint *count = bucket(shared, mad, false);
	unsigned seen = *count;

	if (mad_is_response(mad) == (header->status != 0) ||
	    !is_plain_agent(shared, header->agent_id))
		return;
	while (seen && !atomic_compare_exchange_weak(count, &seen, seen - 1))
		;
}
