#include "sweep/perfmgr/perfmgr.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "sweep/perfmgr/link_errors.h"
#include "sweep/perfmgr/pma_poll.h"
#include "util/alloc.h"
#include "util/log.h"

#define TICK_US MILLISECONDS(10)
/* The kernel reports a timeout. This is for when that report is lost. */
#define PATIENCE_US MILLISECONDS((RETRIES + 2) * TIMEOUT_MS)

enum {
	SLOTS = 32, /* Requests in flight, each to another agent. */
	TIMEOUT_MS = 1000,
	RETRIES = 1,
	MIN_PER_TICK = 20,
	MAX_PER_TICK = 200,
	REQUESTS_PER_PORT = 3, /* For the pace; at most, unless one is cleared. */
	MAX_FAILURES = 4, /* An agent that fails so often is asked in every 8th round. */
};

struct slot {
	struct pma_poll visit;
	uint32_t tid;
	uint64_t expires_us; /* 0 unless a request is in flight. */
};

struct agent {
	uint8_t failures, rounds_to_skip;
};

struct perfmgr {
	struct sm_io *io;
	const struct codec *codec;
	struct counter_totals *totals;
	const struct attr_cache *attr_cache;
	struct problems *problems;
	struct link_errors errors;
	struct agent *agents; /* By port index. */
	size_t agent_capacity;
	struct log_limit log_limit;

	uint64_t interval_us;
	bool is_on_duty, is_in_round, reads_only;
	uint64_t began_us; /* The latest round, or else our duty. */
	uint32_t next_port;
	uint64_t tick_ends_us;
	unsigned per_tick, allowance;
	uint32_t last_tid;
	struct slot slots[SLOTS];
};

struct perfmgr *perfmgr_create(struct sm_io *io, const struct codec *codec,
			       struct counter_totals *totals, const struct attr_cache *attr_cache,
			       struct problems *problems)
{
	struct perfmgr *performance = xcalloc(1, sizeof(*performance));

	performance->io = io;
	performance->codec = codec;
	performance->totals = totals;
	performance->attr_cache = attr_cache;
	performance->problems = problems;
	return performance;
}

void perfmgr_destroy(struct perfmgr *performance)
{
	link_errors_release(&performance->errors, NULL);
	free(performance->agents);
	free(performance);
}

void perfmgr_set_interval(struct perfmgr *performance, uint32_t seconds)
{
	performance->interval_us = SECONDS(seconds);
}

/* Silent agents hold slots for long, so they are asked less and less often. */
static void end_visit(struct perfmgr *performance, const struct fabric *fabric, struct slot *slot)
{
	struct agent *agent = &performance->agents[slot->visit.agent];

	slot->visit.step = VISIT_OVER;
	slot->expires_us = 0;
	if (slot->visit.has_read) {
		agent->failures = 0;
		return;
	}
	if (agent->failures == 1 &&
	    log_limit_allows(&performance->log_limit, performance->io->now_us(performance->io)))
		log_info("cannot read the counters of %s",
			 port_label(fabric, slot->visit.agent).text);
	agent->failures = MIN(agent->failures + 1, MAX_FAILURES);
	agent->rounds_to_skip = (1u << (agent->failures - 1)) - 1;
}

void perfmgr_receive(struct perfmgr *performance, const struct view *view,
		     const struct mad_packet *packet)
{
	uint32_t tid = performance->codec->tid_of(packet);

	for (struct slot *slot = performance->slots; slot < performance->slots + SLOTS; slot++) {
		if (!slot->expires_us || slot->tid != tid)
			continue;
		if (!packet->timed_out &&
		    !pma_poll_answer(&slot->visit, view->fabric, packet, performance->totals,
				     performance->io->now_us(performance->io)))
			return;
		slot->expires_us = 0;
		if (packet->timed_out || slot->visit.step == VISIT_OVER)
			end_visit(performance, view->fabric, slot);
		return;
	}
}

/* Of our full membership in that partition; 0 if we know of none. */
static uint16_t own_index_of(const struct attr_cache *attr_cache, uint32_t own_port, uint16_t pkey)
{
	struct cached_pkeys table;

	if (!attr_cache || !attr_cache->pkeys(attr_cache, own_port, &table))
		return 0;
	for (size_t i = 0; i < table.count; i++)
		if (table.keys[i] == (pkey | 0x8000))
			return i;
	return 0;
}

static void ask(struct perfmgr *performance, const struct fabric *fabric, struct slot *slot,
		uint64_t now_us)
{
	uint8_t mad[MAX_MAD_SIZE];
	struct mad_packet packet = { slot->visit.address, mad, .timeout_ms = TIMEOUT_MS,
				     .retries = RETRIES };

	performance->allowance--;
	slot->tid = ++performance->last_tid;
	slot->expires_us = now_us + PATIENCE_US;
	packet.length = pma_poll_request(&slot->visit, fabric, slot->tid, mad);
	packet.address.pkey_index =
		own_index_of(performance->attr_cache, fabric->own_port, slot->visit.pkey);
	if (performance->io->send(performance->io, &packet) < 0)
		end_visit(performance, fabric, slot);
}

static bool is_reachable(const struct view *view, uint32_t index)
{
	const struct port *port = &view->fabric->ports[index];

	return fabric_lid_of(view->fabric, index) &&
	       view_port_by_lid(view, fabric_lid_of(view->fabric, index)) == index &&
	       (!port->number || port->state == PORT_ACTIVE);
}

/* Returns false if the round has no more agents. */
static bool begin_visit(struct perfmgr *performance, const struct view *view, struct slot *slot)
{
	while (performance->next_port < view->fabric->port_count) {
		uint32_t port = performance->next_port++;
		struct agent *agent = &performance->agents[port];

		if (!is_reachable(view, port)) {
			*agent = (struct agent){ 0 };
		} else if (agent->rounds_to_skip) {
			agent->rounds_to_skip--;
		} else {
			pma_poll_begin(&slot->visit, performance->codec, view->fabric, port);
			slot->visit.reads_only = performance->reads_only;
			return true;
		}
	}
	return false;
}

/* The pace is to finish in half the interval. */
static void begin_round(struct perfmgr *performance, const struct fabric *fabric, uint64_t now_us)
{
	uint64_t ticks = performance->interval_us / 2 / TICK_US;
	uint64_t per_tick = (uint64_t)fabric->port_count * REQUESTS_PER_PORT / ticks;

	performance->per_tick = MIN(MAX(per_tick, MIN_PER_TICK), MAX_PER_TICK);
	performance->is_in_round = true;
	performance->began_us = now_us;
	performance->next_port = 0;
}

static void end_round(struct perfmgr *performance, const struct fabric *fabric)
{
	struct counter_totals *totals = performance->totals;

	performance->is_in_round = false;
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (totals->counters.ports[port].read_us < performance->began_us)
			counter_totals_drop_rates(totals, port);
	link_errors_judge(&performance->errors, fabric, totals, performance->problems);
}

/* Returns when the slot next needs attention, or NO_DEADLINE if the round has no work for it. */
static uint64_t tend_slot(struct perfmgr *performance, const struct view *view, struct slot *slot,
			  uint64_t now_us)
{
	if (slot->expires_us && slot->expires_us <= now_us)
		end_visit(performance, view->fabric, slot);
	while (!slot->expires_us) {
		if (slot->visit.step != VISIT_OVER && !is_reachable(view, slot->visit.agent))
			slot->visit.step = VISIT_OVER;
		if (slot->visit.step == VISIT_OVER && !begin_visit(performance, view, slot))
			return NO_DEADLINE;
		if (!performance->allowance)
			return performance->tick_ends_us;
		ask(performance, view->fabric, slot, now_us);
	}
	return slot->expires_us;
}

static uint64_t run_round(struct perfmgr *performance, const struct view *view, uint64_t now_us)
{
	uint64_t deadline = NO_DEADLINE;

	if (now_us >= performance->tick_ends_us) {
		performance->tick_ends_us = now_us + TICK_US;
		performance->allowance = performance->per_tick;
	}
	for (size_t i = 0; i < SLOTS; i++) {
		uint64_t due_us = tend_slot(performance, view, &performance->slots[i], now_us);

		deadline = MIN(deadline, due_us);
	}
	if (deadline != NO_DEADLINE)
		return deadline;
	end_round(performance, view->fabric);
	return MAX(performance->began_us + performance->interval_us, now_us + TICK_US);
}

static void go_off_duty(struct perfmgr *performance)
{
	performance->is_in_round = false;
	memset(performance->slots, 0, sizeof(performance->slots));
	for (uint32_t port = 0; port < performance->totals->counters.count; port++)
		counter_totals_drop_rates(performance->totals, port);
	link_errors_release(&performance->errors, performance->problems);
}

uint64_t perfmgr_run(struct perfmgr *performance, const struct view *view,
		     const struct sweep_status *status)
{
	uint64_t now_us = performance->io->now_us(performance->io);
	bool is_on_duty = performance->interval_us && status->state == SM_MASTER && view->plan;

	if (performance->is_on_duty && !is_on_duty)
		go_off_duty(performance);
	/* Hosts that are joining a new master have the first interval to themselves. */
	if (!performance->is_on_duty)
		performance->began_us = now_us;
	performance->is_on_duty = is_on_duty;
	if (!is_on_duty || status->is_repairing)
		return NO_DEADLINE;
	if (!performance->is_in_round && now_us < performance->began_us + performance->interval_us)
		return performance->began_us + performance->interval_us;
	counter_totals_grow(performance->totals, view->fabric->port_count);
	GROW(performance->agents, performance->agent_capacity, view->fabric->port_count);
	if (!performance->is_in_round)
		begin_round(performance, view->fabric, now_us);
	return run_round(performance, view, now_us);
}

bool perfmgr_read_once(struct perfmgr *performance, const struct view *view, uint64_t *deadline)
{
	uint64_t now_us = performance->io->now_us(performance->io);

	if (!performance->reads_only) {
		performance->reads_only = true;
		performance->interval_us = SECONDS(1);
		counter_totals_grow(performance->totals, view->fabric->port_count);
		GROW(performance->agents, performance->agent_capacity, view->fabric->port_count);
		begin_round(performance, view->fabric, now_us);
	}
	*deadline = run_round(performance, view, now_us);
	return !performance->is_in_round;
}
