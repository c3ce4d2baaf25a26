#include "sweep/perfmgr/pma_poll.h"

#include "mad/smp.h"

enum { MAX_REDIRECTIONS = 3 };

void pma_poll_begin(struct pma_poll *visit, const struct fabric *fabric, uint32_t agent)
{
	*visit = (struct pma_poll){
		.step = VISIT_ASK_ABILITIES,
		.agent = agent,
		.address = { .lid = fabric_lid_of(fabric, agent), .qpn = GSI_QP },
		.pkey = FULL_DEFAULT_PKEY,
	};
}

static bool is_wide(enum pma_poll_step step)
{
	return step == VISIT_READ_WIDE || step == VISIT_CLEAR_WIDE;
}

static uint16_t attribute_of(enum pma_poll_step step)
{
	if (step == VISIT_ASK_ABILITIES)
		return UMAD_ATTR_CLASS_PORT_INFO;
	return is_wide(step) ? IB_GSI_PORT_COUNTERS_EXT : IB_GSI_PORT_COUNTERS;
}

void pma_poll_request(const struct pma_poll *visit, const struct fabric *fabric, uint32_t tid,
		      uint8_t mad[MAD_SIZE])
{
	bool clears = visit->step == VISIT_CLEAR_NARROW || visit->step == VISIT_CLEAR_WIDE;

	pma_request(mad, attribute_of(visit->step), tid, fabric->ports[visit->port].number,
		    clears ? pma_nearly_full(&visit->reading, is_wide(visit->step)) : 0);
}

static void begin_reading(struct pma_poll *visit)
{
	visit->reading = (struct reading){ 0 };
	visit->step = visit->abilities.wide_errors ? VISIT_READ_WIDE : VISIT_READ_NARROW;
}

/* Goes to the agent's first cabled port from `port` on. */
static void seek_port(struct pma_poll *visit, const struct fabric *fabric, uint32_t port)
{
	const struct node *node = fabric_node_of(fabric, visit->agent);
	uint32_t last = visit->agent + (node->type == NODE_SWITCH ? node->port_count : 0);

	while (port <= last && fabric->ports[port].peer == NO_INDEX)
		port++;
	visit->port = port;
	visit->has_cleared = false;
	if (port <= last)
		begin_reading(visit);
	else
		visit->step = VISIT_OVER;
}

/*
 * A Set is not trusted to have cleared anything, nor its answer to show the result: the port is
 * read again, and the book sees the counter fall, as it would if another had cleared it.
 */
static void end_reading(struct pma_poll *visit, const struct fabric *fabric,
			struct counter_totals *totals, uint64_t now_us)
{
	const struct reading *reading = &visit->reading;
	bool may_clear = !visit->has_cleared && !visit->reads_only;

	if (visit->has_cleared)
		counter_totals_amend(totals, visit->port, reading);
	else if (reading->known)
		counter_totals_enter(totals, visit->port, reading, now_us);
	visit->has_read |= reading->known != 0;
	if (may_clear && pma_nearly_full(reading, false))
		visit->step = VISIT_CLEAR_NARROW;
	else if (may_clear && pma_nearly_full(reading, true))
		visit->step = VISIT_CLEAR_WIDE;
	else
		seek_port(visit, fabric, visit->port + 1);
}

/* The same request goes to the new address. One that needs a GRH or another Q_Key is not served. */
static void redirect(struct pma_poll *visit, const uint8_t *info)
{
	uint32_t lid = field_get(info, IB_CPI_REDIRECT_LID_F);
	uint32_t qpn = field_get(info, IB_CPI_REDIRECT_QP_F);

	if (++visit->redirections > MAX_REDIRECTIONS || !lid || lid > MAX_UNICAST_LID || !qpn ||
	    field_get(info, IB_CPI_REDIRECT_QKEY_F) != UMAD_QKEY) {
		visit->step = VISIT_OVER;
		return;
	}
	visit->address = (struct mad_address){ .lid = lid,
					       .qpn = qpn,
					       .sl = field_get(info, IB_CPI_REDIRECT_SL_F) };
	visit->pkey = field_get(info, IB_CPI_REDIRECT_PKEY_F);
}

void pma_poll_answer(struct pma_poll *visit, const struct fabric *fabric, const uint8_t *mad,
		     struct counter_totals *totals, uint64_t now_us)
{
	const uint8_t *data = mad + PMA_DATA;
	uint16_t status = get16(mad + MAD_STATUS);
	bool is_good = !status && get16(mad + MAD_ATTRIBUTE) == attribute_of(visit->step);

	if (status & UMAD_STATUS_REDIRECT) {
		redirect(visit, data);
	} else if (visit->step == VISIT_ASK_ABILITIES && status & UMAD_STATUS_BUSY) {
		visit->step = VISIT_OVER;
	} else if (visit->step == VISIT_ASK_ABILITIES) {
		/* Some old agents refuse ClassPortInfo, and have PortCounters all the same. */
		if (is_good)
			visit->abilities = pma_abilities_of(data);
		seek_port(visit, fabric, visit->agent);
	} else if (visit->step == VISIT_CLEAR_NARROW || visit->step == VISIT_CLEAR_WIDE) {
		visit->has_cleared = true;
		begin_reading(visit);
	} else {
		if (is_good)
			pma_decode(&visit->reading, data, is_wide(visit->step), visit->abilities);
		if (visit->step == VISIT_READ_NARROW && visit->abilities.wide_traffic)
			visit->step = VISIT_READ_WIDE;
		else
			end_reading(visit, fabric, totals, now_us);
	}
}
