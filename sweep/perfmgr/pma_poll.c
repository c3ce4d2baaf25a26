#include "sweep/perfmgr/pma_poll.h"

#include <assert.h>
#include <sys/param.h>

static_assert((int)PMA_COUNTER_KINDS == (int)COUNTER_KINDS &&
		      (int)PMA_FIRST_TRAFFIC_COUNTER == (int)COUNTER_TRANSMIT_BYTES &&
		      (int)PMA_TRANSMIT_WAIT == (int)COUNTER_TRANSMIT_WAIT,
	      "codecs number the counters as the model does");

enum { MAX_REDIRECTIONS = 3 };
enum { TRAFFIC_COUNTERS = 0xf << COUNTER_TRANSMIT_BYTES };
/*
 * These count while any subnet is brought up: hosts that are Active send to ports that are not yet,
 * and switches get more SMPs and traps than they can queue.
 */
enum { BRING_UP_COUNTERS = 1 << COUNTER_TRANSMIT_DISCARDS | 1 << COUNTER_VL15_DROPS };

void pma_poll_begin(struct pma_poll *poll, const struct codec *codec, const struct fabric *fabric,
		    uint32_t agent)
{
	*poll = (struct pma_poll){
		.codec = codec,
		.step = POLL_ASK_CAPABILITIES,
		.agent = agent,
		.only_port = NO_INDEX,
		.address = { .lid = fabric_lid_of(fabric, agent), .qpn = GSI_QP },
		.pkey = FULL_DEFAULT_PKEY,
	};
}

static bool is_wide(enum pma_poll_step step)
{
	return step == POLL_READ_WIDE || step == POLL_CLEAR_WIDE;
}

static enum pma_attribute attribute_of(enum pma_poll_step step)
{
	if (step == POLL_ASK_CAPABILITIES)
		return PMA_CLASS_PORT_INFO;
	return is_wide(step) ? PMA_COUNTERS_EXTENDED : PMA_COUNTERS;
}

/* A bit for each counter of that width that must be cleared now, since counters stop when full. */
static uint32_t nearly_full(const struct pma_poll *poll, bool wide)
{
	const struct reading *reading = &poll->reading;
	uint32_t candidates =
		reading->known & (wide ? reading->wide & TRAFFIC_COUNTERS : ~reading->wide);
	uint32_t full = 0;

	/* Other tools read the counters too, so they are left alone for as long as is safe. */
	for (int kind = 0; kind < COUNTER_KINDS; kind++)
		if (reading->values[kind] >=
		    (wide ? UINT64_MAX : 1ULL << (poll->codec->counter_bits[kind] - 1)))
			full |= 1u << kind;
	return full & candidates;
}

/* Adds the counters that are valid in PortCounters, or in PortCountersExtended, to the reading. */
static void take_counters(struct pma_poll *poll, const uint64_t *counters, bool wide)
{
	struct reading *reading = &poll->reading;
	uint32_t offered = (1u << COUNTER_KINDS) - 1;

	if (wide && !poll->capabilities.wide_errors)
		offered = TRAFFIC_COUNTERS;
	if (!wide && poll->capabilities.wide_traffic)
		offered &= ~TRAFFIC_COUNTERS;
	if (!wide && !poll->capabilities.transmit_wait)
		offered &= ~(1u << COUNTER_TRANSMIT_WAIT);
	for (int kind = 0; kind < COUNTER_KINDS; kind++)
		if (offered >> kind & 1)
			reading->values[kind] = counters[kind];
	reading->known |= offered;
	reading->wide = wide ? reading->wide | offered : reading->wide & ~offered;
}

size_t pma_poll_request(const struct pma_poll *poll, const struct fabric *fabric, uint32_t tid,
			uint8_t mad[MAX_MAD_SIZE])
{
	bool clears = poll->step == POLL_CLEAR_NARROW || poll->step == POLL_CLEAR_WIDE;
	struct pma_request request = { attribute_of(poll->step), tid,
				       fabric->ports[poll->port].number,
				       clears ? nearly_full(poll, is_wide(poll->step)) : 0 };

	return poll->codec->build_pma(mad, &request);
}

static void begin_reading(struct pma_poll *poll)
{
	poll->reading = (struct reading){ 0 };
	poll->step = poll->capabilities.wide_errors ? POLL_READ_WIDE : POLL_READ_NARROW;
}

/* Goes to the agent's first cabled port from `port` on. */
static void seek_port(struct pma_poll *poll, const struct fabric *fabric, uint32_t port)
{
	const struct node *node = fabric_node_of(fabric, poll->agent);
	uint32_t last = poll->agent + (node->type == NODE_SWITCH ? node->port_count : 0);

	if (poll->only_port != NO_INDEX) {
		port = MAX(port, poll->only_port);
		last = poll->only_port;
	}
	while (port <= last && fabric->ports[port].peer == NO_INDEX)
		port++;
	poll->port = port;
	poll->has_cleared = false;
	if (port <= last)
		begin_reading(poll);
	else
		poll->step = POLL_OVER;
}

/*
 * A Set is not trusted to have cleared anything, nor its answer to show the result. The port is
 * read again, and the totals see the counter fall, just as if another tool had cleared it.
 */
static void end_reading(struct pma_poll *poll, const struct fabric *fabric,
			struct counter_totals *totals, uint64_t now_us)
{
	const struct reading *reading = &poll->reading;
	bool may_clear = !poll->has_cleared && !poll->reads_only;

	if (!totals->counters.ports[poll->port].read_us && !poll->reads_only)
		counter_totals_start_from(totals, poll->port, reading, BRING_UP_COUNTERS);
	if (poll->has_cleared)
		counter_totals_amend(totals, poll->port, reading);
	else if (reading->known)
		counter_totals_enter(totals, poll->port, reading, now_us);
	poll->has_read |= reading->known != 0;
	if (may_clear && nearly_full(poll, false))
		poll->step = POLL_CLEAR_NARROW;
	else if (may_clear && nearly_full(poll, true))
		poll->step = POLL_CLEAR_WIDE;
	else
		seek_port(poll, fabric, poll->port + 1);
}

/*
 * The same request goes to the new address. A redirection that needs a GRH or another Q_Key fails.
 */
static void redirect(struct pma_poll *poll, const struct pma_reply *reply)
{
	const struct mad_address *to = &reply->redirect;

	if (++poll->redirections > MAX_REDIRECTIONS || !to->lid || to->lid > MAX_UNICAST_LID ||
	    !to->qpn) {
		poll->step = POLL_OVER;
		return;
	}
	poll->address = *to;
	poll->pkey = reply->redirect_pkey;
}

bool pma_poll_answer(struct pma_poll *poll, const struct fabric *fabric,
		     const struct mad_packet *packet, struct counter_totals *totals,
		     uint64_t now_us)
{
	struct pma_reply reply;

	if (!poll->codec->parse_pma(packet, attribute_of(poll->step), &reply))
		return false;
	if (reply.outcome == PMA_REDIRECTED) {
		redirect(poll, &reply);
	} else if (poll->step == POLL_ASK_CAPABILITIES && reply.outcome == PMA_BUSY) {
		poll->step = POLL_OVER;
	} else if (poll->step == POLL_ASK_CAPABILITIES) {
		/* Some old agents refuse ClassPortInfo, and have PortCounters all the same. */
		if (reply.outcome == PMA_ANSWERED)
			poll->capabilities = reply.capabilities;
		seek_port(poll, fabric, poll->agent);
	} else if (poll->step == POLL_CLEAR_NARROW || poll->step == POLL_CLEAR_WIDE) {
		poll->has_cleared = true;
		begin_reading(poll);
	} else {
		if (reply.outcome == PMA_ANSWERED)
			take_counters(poll, reply.counters, is_wide(poll->step));
		if (poll->step == POLL_READ_NARROW && poll->capabilities.wide_traffic)
			poll->step = POLL_READ_WIDE;
		else
			end_reading(poll, fabric, totals, now_us);
	}
	return true;
}
