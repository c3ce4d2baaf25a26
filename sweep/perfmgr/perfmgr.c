#include "sweep/perfmgr/perfmgr.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "sweep/perfmgr/pma_poll.h"
#include "util/alloc.h"
#include "util/log.h"

#define TICK_US MILLISECONDS(10)
/* The first round only gives the baseline. It waits for the bulk of the hosts' joins. */
#define FIRST_ROUND_DELAY_US SECONDS(5)
/* The time from a trap to the reading that it causes. It also limits how often a link is read. */
#define INSPECTION_DELAY_US SECONDS(1)
/* The kernel reports a timeout. This timer covers the case that its report is lost. */
#define PATIENCE_US MILLISECONDS((RETRIES + 2) * TIMEOUT_MS)

enum {
	SLOTS = 32, /* Requests in flight, each to another agent. */
	TIMEOUT_MS = 1000,
	RETRIES = 1,
	MIN_PER_TICK = 20,
	MAX_PER_TICK = 200,
	REQUESTS_PER_PORT = 3, /* The most that a port needs, unless its counters are cleared. */
	MAX_INSPECTIONS = 64, /* Further links wait for the next round. */
	MAX_FAILURES = 4, /* An agent that fails so often is asked in every 8th round. */
};

struct slot {
	struct pma_poll poll;
	uint32_t tid;
	uint64_t expires_us; /* 0 unless a request is in flight. */
};

struct agent {
	uint8_t failures, rounds_to_skip;
};

/* A link that is to be read out of turn. */
struct inspection {
	uint32_t port;
	uint64_t due_us;
	unsigned ends_begun;
	bool is_repeat;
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
	void (*hear_silence)(void *listener, uint32_t end_port); /* May be NULL. */
	void *silence_listener;

	uint64_t interval_us;
	bool is_running, is_in_round, reads_only;
	bool has_baseline; /* A round has begun since we started running. */
	bool needs_review; /* See link_errors_review(). */
	uint64_t drains_serial;
	uint64_t began_us; /* When the latest round began, or else when we started running. */
	uint32_t next_port;
	uint64_t tick_ends_us;
	unsigned per_tick, allowance;
	uint32_t last_tid;
	struct slot slots[SLOTS + 1]; /* The last one is for the first of `inspections`. */
	struct inspection inspections[MAX_INSPECTIONS];
	size_t inspection_count;
};

struct perfmgr *perfmgr_create(struct sm_io *io, const struct codec *codec,
			       struct counter_totals *totals, const struct attr_cache *attr_cache,
			       struct problems *problems)
{
	struct perfmgr *perfmgr = xcalloc(1, sizeof(*perfmgr));

	perfmgr->io = io;
	perfmgr->codec = codec;
	perfmgr->totals = totals;
	perfmgr->attr_cache = attr_cache;
	perfmgr->problems = problems;
	return perfmgr;
}

void perfmgr_destroy(struct perfmgr *perfmgr)
{
	link_errors_release(&perfmgr->errors, NULL);
	free(perfmgr->agents);
	free(perfmgr);
}

void perfmgr_set_silence_listener(struct perfmgr *perfmgr,
				  void (*hear)(void *listener, uint32_t end_port), void *listener)
{
	perfmgr->hear_silence = hear;
	perfmgr->silence_listener = listener;
}

static void report_silence(const struct perfmgr *perfmgr, uint32_t end_port)
{
	if (perfmgr->hear_silence)
		perfmgr->hear_silence(perfmgr->silence_listener, end_port);
}

void perfmgr_set_interval(struct perfmgr *perfmgr, uint32_t seconds)
{
	perfmgr->interval_us = SECONDS(seconds);
}

void perfmgr_set_listener(struct perfmgr *perfmgr,
			  void (*hear)(void *listener, const struct link_verdict *verdict),
			  void *listener)
{
	perfmgr->errors.hear = hear;
	perfmgr->errors.listener = listener;
}

void perfmgr_follow_drains(struct perfmgr *perfmgr, const struct drains *drains, uint64_t serial)
{
	perfmgr->errors.drains = drains;
	perfmgr->needs_review |= perfmgr->drains_serial != serial;
	perfmgr->drains_serial = serial;
}

void perfmgr_resume_errors(struct perfmgr *perfmgr, const struct fabric *fabric,
			   struct former_errors former)
{
	if (!perfmgr->interval_us)
		return;
	link_errors_resume(&perfmgr->errors, fabric, perfmgr->problems, former);
	perfmgr->needs_review = true;
}

/* An agent that does not answer holds a slot for long, so it is asked less and less often. */
static void end_poll(struct perfmgr *perfmgr, const struct fabric *fabric, struct slot *slot)
{
	struct agent *agent = &perfmgr->agents[slot->poll.agent];

	slot->poll.step = POLL_OVER;
	slot->expires_us = 0;
	if (slot->poll.only_port != NO_INDEX)
		return;
	if (slot->poll.has_read) {
		agent->failures = 0;
		return;
	}
	report_silence(perfmgr, slot->poll.agent);
	if (agent->failures == 1 &&
	    log_limit_allows(&perfmgr->log_limit, perfmgr->io->now_us(perfmgr->io)))
		log_info("cannot read the counters of %s",
			 port_label(fabric, slot->poll.agent).text);
	agent->failures = MIN(agent->failures + 1, MAX_FAILURES);
	agent->rounds_to_skip = (1u << (agent->failures - 1)) - 1;
}

void perfmgr_receive(struct perfmgr *perfmgr, const struct view *view,
		     const struct mad_packet *packet)
{
	uint32_t tid = perfmgr->codec->tid_of(packet);

	for (struct slot *slot = perfmgr->slots; slot <= perfmgr->slots + SLOTS; slot++) {
		if (!slot->expires_us || slot->tid != tid)
			continue;
		if (!packet->timed_out &&
		    !pma_poll_answer(&slot->poll, view->fabric, packet, perfmgr->totals,
				     perfmgr->io->now_us(perfmgr->io)))
			return;
		slot->expires_us = 0;
		if (packet->timed_out || slot->poll.step == POLL_OVER)
			end_poll(perfmgr, view->fabric, slot);
		return;
	}
}

/* The index of our port's full-member P_Key for that partition; 0 if we know of none. */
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

static void ask(struct perfmgr *perfmgr, const struct fabric *fabric, struct slot *slot,
		uint64_t now_us)
{
	uint8_t mad[MAX_MAD_SIZE];
	struct mad_packet packet = { slot->poll.address, mad, .timeout_ms = TIMEOUT_MS,
				     .retries = RETRIES };

	slot->tid = ++perfmgr->last_tid;
	slot->expires_us = now_us + PATIENCE_US;
	packet.length = pma_poll_request(&slot->poll, fabric, slot->tid, mad);
	packet.address.pkey_index =
		own_index_of(perfmgr->attr_cache, fabric->own_port, slot->poll.pkey);
	if (perfmgr->io->send(perfmgr->io, &packet) < 0)
		end_poll(perfmgr, fabric, slot);
}

static bool is_reachable(const struct view *view, uint32_t index)
{
	const struct port *port = &view->fabric->ports[index];

	return fabric_lid_of(view->fabric, index) &&
	       view_port_by_lid(view, fabric_lid_of(view->fabric, index)) == index &&
	       (!port->number || port->state == PORT_ACTIVE);
}

/* Returns false if the round has no more agents. */
static bool begin_poll(struct perfmgr *perfmgr, const struct view *view, struct slot *slot)
{
	while (perfmgr->next_port < view->fabric->port_count) {
		uint32_t port = perfmgr->next_port++;
		struct agent *agent = &perfmgr->agents[port];

		if (!is_reachable(view, port)) {
			*agent = (struct agent){ 0 };
		} else if (agent->rounds_to_skip) {
			agent->rounds_to_skip--;
			report_silence(perfmgr, port);
		} else {
			pma_poll_begin(&slot->poll, perfmgr->codec, view->fabric, port);
			slot->poll.reads_only = perfmgr->reads_only;
			return true;
		}
	}
	return false;
}

/* The rate is chosen so that the round takes half the interval. */
static void begin_round(struct perfmgr *perfmgr, const struct fabric *fabric, uint64_t now_us)
{
	uint64_t ticks = perfmgr->interval_us / 2 / TICK_US;
	uint64_t per_tick = (uint64_t)fabric->port_count * REQUESTS_PER_PORT / ticks;

	perfmgr->per_tick = MIN(MAX(per_tick, MIN_PER_TICK), MAX_PER_TICK);
	perfmgr->is_in_round = perfmgr->has_baseline = true;
	perfmgr->began_us = now_us;
	perfmgr->next_port = 0;
}

static void end_round(struct perfmgr *perfmgr, const struct fabric *fabric)
{
	struct counter_totals *totals = perfmgr->totals;

	perfmgr->is_in_round = false;
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (totals->counters.ports[port].read_us < perfmgr->began_us)
			counter_totals_drop_rates(totals, port);
	link_errors_judge(&perfmgr->errors, fabric, totals, perfmgr->problems);
}

/* Returns when the slot next needs attention, or NO_DEADLINE if the round has no work for it. */
static uint64_t tend_slot(struct perfmgr *perfmgr, const struct view *view, struct slot *slot,
			  uint64_t now_us)
{
	if (slot->expires_us && slot->expires_us <= now_us)
		end_poll(perfmgr, view->fabric, slot);
	while (!slot->expires_us) {
		if (slot->poll.step != POLL_OVER && !is_reachable(view, slot->poll.agent))
			slot->poll.step = POLL_OVER;
		if (slot->poll.step == POLL_OVER && !begin_poll(perfmgr, view, slot))
			return NO_DEADLINE;
		if (!perfmgr->allowance)
			return perfmgr->tick_ends_us;
		perfmgr->allowance--;
		ask(perfmgr, view->fabric, slot, now_us);
	}
	return slot->expires_us;
}

static uint64_t run_round(struct perfmgr *perfmgr, const struct view *view, uint64_t now_us)
{
	uint64_t deadline = NO_DEADLINE;

	if (now_us >= perfmgr->tick_ends_us) {
		perfmgr->tick_ends_us = now_us + TICK_US;
		perfmgr->allowance = perfmgr->per_tick;
	}
	for (size_t i = 0; i < SLOTS; i++) {
		uint64_t due_us = tend_slot(perfmgr, view, &perfmgr->slots[i], now_us);

		deadline = MIN(deadline, due_us);
	}
	if (deadline != NO_DEADLINE)
		return deadline;
	end_round(perfmgr, view->fabric);
	return MAX(perfmgr->began_us + perfmgr->interval_us, now_us + TICK_US);
}

/* Readings out of turn */

static void add_inspection(struct perfmgr *perfmgr, uint32_t port, bool is_repeat)
{
	for (size_t i = 0; i < perfmgr->inspection_count; i++)
		if (perfmgr->inspections[i].port == port && !perfmgr->inspections[i].ends_begun)
			return;
	if (perfmgr->inspection_count < MAX_INSPECTIONS)
		perfmgr->inspections[perfmgr->inspection_count++] =
			(struct inspection){ port,
					     perfmgr->io->now_us(perfmgr->io) + INSPECTION_DELAY_US,
					     .is_repeat = is_repeat };
}

void perfmgr_inspect(struct perfmgr *perfmgr, uint32_t port)
{
	if (perfmgr->is_running)
		add_inspection(perfmgr, port, false);
}

/* A port's first reading gives no rate, so the link is then read once more. */
static void end_inspection(struct perfmgr *perfmgr, const struct fabric *fabric)
{
	struct inspection ended = *perfmgr->inspections;

	memmove(perfmgr->inspections, perfmgr->inspections + 1,
		--perfmgr->inspection_count * sizeof(ended));
	link_errors_judge_link(&perfmgr->errors, fabric, perfmgr->totals, perfmgr->problems,
			       ended.port);
	if (!ended.is_repeat && !perfmgr->totals->readings[ended.port].span_us)
		add_inspection(perfmgr, ended.port, true);
}

/* Begins to read the next end of the first inspection's link, or ends that inspection. */
static void advance_inspection(struct perfmgr *perfmgr, const struct view *view, struct slot *slot)
{
	const struct fabric *fabric = view->fabric;
	struct inspection *inspection = perfmgr->inspections;
	uint32_t peer = fabric->ports[inspection->port].peer;

	if (peer == NO_INDEX || inspection->ends_begun == 2) {
		end_inspection(perfmgr, fabric);
		return;
	}
	/* The round under way may have a reading of this link that the next would replace. */
	if (!inspection->ends_begun && perfmgr->is_in_round)
		link_errors_judge_link(&perfmgr->errors, fabric, perfmgr->totals, perfmgr->problems,
				       peer);

	uint32_t port = inspection->ends_begun++ ? peer : inspection->port;

	pma_poll_begin(&slot->poll, perfmgr->codec, fabric, fabric_end_port_of(fabric, port));
	slot->poll.only_port = port;
}

static uint64_t run_inspections(struct perfmgr *perfmgr, const struct view *view, uint64_t now_us)
{
	struct slot *slot = &perfmgr->slots[SLOTS];

	if (slot->expires_us && slot->expires_us <= now_us)
		end_poll(perfmgr, view->fabric, slot);
	while (!slot->expires_us && perfmgr->inspection_count) {
		if (now_us < perfmgr->inspections->due_us)
			return perfmgr->inspections->due_us;
		counter_totals_grow(perfmgr->totals, view->fabric->port_count);
		if (slot->poll.step != POLL_OVER && is_reachable(view, slot->poll.agent)) {
			ask(perfmgr, view->fabric, slot, now_us);
		} else {
			slot->poll.step = POLL_OVER;
			advance_inspection(perfmgr, view, slot);
		}
	}
	return slot->expires_us ?: NO_DEADLINE;
}

static void stop_running(struct perfmgr *perfmgr)
{
	perfmgr->is_in_round = perfmgr->has_baseline = false;
	perfmgr->inspection_count = 0;
	memset(perfmgr->slots, 0, sizeof(perfmgr->slots));
	for (uint32_t port = 0; port < perfmgr->totals->counters.count; port++)
		counter_totals_drop_rates(perfmgr->totals, port);
	link_errors_release(&perfmgr->errors, perfmgr->problems);
}

uint64_t perfmgr_run(struct perfmgr *perfmgr, const struct view *view,
		     const struct sweep_status *status)
{
	uint64_t now_us = perfmgr->io->now_us(perfmgr->io);
	bool is_running = perfmgr->interval_us && status->state == SM_MASTER && view->plan;

	if (perfmgr->is_running && !is_running)
		stop_running(perfmgr);
	if (!perfmgr->is_running)
		perfmgr->began_us = now_us;
	perfmgr->is_running = is_running;
	if (is_running && perfmgr->needs_review)
		link_errors_review(&perfmgr->errors, view->fabric, perfmgr->problems);
	perfmgr->needs_review = false;
	if (!is_running || status->is_repairing)
		return NO_DEADLINE;

	uint64_t inspection_us = run_inspections(perfmgr, view, now_us);
	uint64_t due_us = perfmgr->began_us +
			  (perfmgr->has_baseline ? perfmgr->interval_us
						 : MIN(perfmgr->interval_us, FIRST_ROUND_DELAY_US));

	if (!perfmgr->is_in_round && now_us < due_us)
		return MIN(due_us, inspection_us);
	counter_totals_grow(perfmgr->totals, view->fabric->port_count);
	GROW(perfmgr->agents, perfmgr->agent_capacity, view->fabric->port_count);
	if (!perfmgr->is_in_round)
		begin_round(perfmgr, view->fabric, now_us);

	uint64_t round_us = run_round(perfmgr, view, now_us);

	return MIN(round_us, inspection_us);
}

bool perfmgr_read_once(struct perfmgr *perfmgr, const struct view *view, uint64_t *deadline)
{
	uint64_t now_us = perfmgr->io->now_us(perfmgr->io);

	if (!perfmgr->reads_only) {
		perfmgr->reads_only = true;
		perfmgr->interval_us = SECONDS(1);
		counter_totals_grow(perfmgr->totals, view->fabric->port_count);
		GROW(perfmgr->agents, perfmgr->agent_capacity, view->fabric->port_count);
		begin_round(perfmgr, view->fabric, now_us);
	}
	*deadline = run_round(perfmgr, view, now_us);
	return !perfmgr->is_in_round;
}
