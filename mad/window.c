#include "mad/window.h"

#include <stdlib.h>
#include <sys/param.h>

#include "mad/request_queues.h"
#include "mad/smp.h"
#include "util/alloc.h"
#include "util/bitset.h"
#include "util/guid_map.h"

enum {
	FLIGHTS = 512, /* Begun requests, most of them between tries; the low bits of a TID. */
	SPARE_FLIGHTS = 64, /* Only for switches that answer. */
	LONG_TIMEOUT_MS = 1000,
};

#define OVERDUE_US MILLISECONDS(20)
#define FAILED_SEND_PAUSE_US MILLISECONDS(20)
/* The kernel reports a timeout, but not every failure to send. */
#define BACKSTOP_MARGIN_US MILLISECONDS(250)

enum flight_state {
	FLIGHT_DUE, /* To be sent, from due_us on. */
	FLIGHT_SENT, /* Waits for a reply until due_us. */
	FLIGHT_UNWANTED, /* Sent, and its owner is about to be told that it has ended. */
	FLIGHT_ORPHANED, /* Its owner has been told, but the packet still counts. */
};

struct flight {
	struct smp_request request;
	struct agent *agent;
	uint8_t mad[MAX_MAD_SIZE]; /* The last try. */
	size_t length;
	struct dr_path path;
	uint64_t sent_us, due_us;
	uint32_t tid;
	enum flight_state state;
	enum risk risk; /* Of the try that is outstanding. */
	uint8_t failures;
	bool was_sent, detached;
	bool has_raised_suspicion; /* Of its present path. */
	bool prompt; /* Outstanding, and not yet overdue. */
};

struct window {
	struct sm_io *io;
	const struct codec *codec;
	struct window_host *host;
	struct window_limits limits;
	struct window_counters counters;

	struct request_queues queues;
	unsigned next_list; /* The ready list to serve next. */
	struct congestion congestion;
	struct response_stats stats;

	struct flight flights[FLIGHTS];
	uint64_t used[BITSET_WORDS(FLIGHTS)];
	uint32_t used_count, serial;
	bool retry_was_last[RISK_COUNT];
};

struct window *window_create(struct sm_io *io, const struct codec *codec, struct window_host *host,
			     struct window_limits limits)
{
	struct window *window = xcalloc(1, sizeof(*window));

	window->io = io;
	window->codec = codec;
	window->host = host;
	queues_init(&window->queues);
	window_set_limits(window, limits);
	return window;
}

void window_set_limits(struct window *window, struct window_limits limits)
{
	window->limits = limits;
	window->limits.m_keys = MAX(limits.m_keys, 1);
	congestion_set_limit(&window->congestion, limits.max_smps);
}

static uint64_t now_of(const struct window *window)
{
	return window->io->now_us(window->io);
}

void window_submit(struct window *window, const struct smp_request *request)
{
	queues_submit(&window->queues, request);
}

/* How targets answer */

static void note_loss(struct window *window, const struct flight *flight)
{
	struct target *target = &window->queues.targets[flight->request.target];

	window->counters.timeouts++;
	if (flight->request.target_kind == TARGET_UNKNOWN || flight->request.handler->optional)
		return;
	/* SMInfo is answered by a manager, which may hang while its port's agent is well. */
	if (flight->request.attribute != UMAD_SM_ATTR_SM_INFO)
		response_stats_count_loss(&target->stats, flight->sent_us, now_of(window));
	target->stats.silent = true;
}

static void note_reply(struct window *window, const struct flight *flight)
{
	struct target *target = &window->queues.targets[flight->request.target];
	uint64_t now_us = now_of(window);
	unsigned retries = flight->failures / window->limits.m_keys;

	/* Only an answered retry shows a loss. A node that is just silent congests nothing. */
	if (retries && flight->request.handler->queue != QUEUE_BACKGROUND)
		congestion_narrow(&window->congestion, flight->sent_us, now_us);
	else
		congestion_widen(&window->congestion);
	response_stats_count_reply(&target->stats, now_us);
	queues_end_silence(&window->queues, target);
	if (flight->request.target_kind == TARGET_UNKNOWN || flight->request.wait == WAIT_LONG)
		return;
	response_stats_time_reply(&window->stats, &target->stats, now_us - flight->sent_us, retries,
				  MILLISECONDS(window->limits.timeout_ms));
}

bool window_is_silent(const struct window *window, uint32_t index)
{
	return index < window->queues.target_capacity && window->queues.targets[index].stats.silent;
}

bool window_misses_often(const struct window *window, uint32_t index)
{
	return index < window->queues.target_capacity &&
	       response_stats_misses_often(&window->queues.targets[index].stats, now_of(window));
}

bool window_is_slow(const struct window *window, uint32_t index)
{
	if (index >= window->queues.target_capacity)
		return false;

	const struct target *target = &window->queues.targets[index];
	uint64_t waited_us = 0;

	for (unsigned i = 0; target->agent && i < PER_TARGET; i++)
		if (target->agent->flights[i])
			waited_us =
				MAX(waited_us, now_of(window) - target->agent->flights[i]->sent_us);
	return response_stats_is_slow(&window->stats, &target->stats, waited_us);
}

void window_forget(struct window *window, uint32_t index)
{
	if (index >= window->queues.target_capacity)
		return;
	response_stats_forget(&window->stats, &window->queues.targets[index].stats);
	queues_end_silence(&window->queues, &window->queues.targets[index]);
}

/* Flights */

static void leave_place(struct flight *flight)
{
	for (unsigned i = 0; i < PER_TARGET; i++)
		if (flight->agent->flights[i] == flight)
			flight->agent->flights[i] = NULL;
}

static void end_try(struct window *window, struct flight *flight)
{
	window->congestion.outstanding[flight->risk] -= flight->state != FLIGHT_DUE;
	window->congestion.prompt -= flight->prompt;
	flight->prompt = false;
	flight->state = FLIGHT_DUE;
}

static void free_flight(struct window *window, struct flight *flight)
{
	end_try(window, flight);
	leave_place(flight);
	bitset_remove(window->used, flight - window->flights);
	window->used_count--;
	queues_put_agent(&window->queues, flight->agent);
}

static struct smp last_try_of(const struct window *window, const struct flight *flight)
{
	struct smp smp;

	window->codec->parse_smp(flight->mad, flight->length, &smp);
	return smp;
}

static void tell_owner(struct window *window, struct flight *flight, struct smp_result result)
{
	union smp_data sent;

	if (flight->was_sent && flight->request.handler->fill) {
		window->codec->decode(flight->request.attribute, last_try_of(window, flight).data,
				      &sent);
		result.sent = &sent;
	}
	result.was_sent = flight->was_sent;
	result.detached = flight->detached;
	queues_complete(&window->queues, flight->agent, &flight->request, &result);
}

/* Silence in the background proves less: SMInfo goes unanswered when a manager hangs. */
static void spread_silence(struct window *window, const struct flight *flight)
{
	bool in_background = flight->request.handler->queue == QUEUE_BACKGROUND;
	struct target *target = &window->queues.targets[flight->request.target];

	if (!in_background && flight->request.target_kind == TARGET_SWITCH)
		target->stats.lost_requests = MIN(target->stats.lost_requests + 1, 2);

	/* One bad link may explain one. Asking across each of the others would take a minute. */
	const struct smp_request *like = target->stats.lost_requests == 2 ? NULL : &flight->request;

	for (enum smp_queue queue = in_background ? QUEUE_BACKGROUND : 0; queue < QUEUE_COUNT;
	     queue++)
		queues_fail(&window->queues, &flight->agent->backlogs[queue], like, SMP_SILENT);
}

static void land(struct window *window, struct flight *flight, struct smp_result result)
{
	end_try(window, flight);
	if (result.outcome == SMP_SILENT && !flight->request.handler->once &&
	    !flight->request.handler->optional)
		spread_silence(window, flight);
	tell_owner(window, flight, result);
	free_flight(window, flight);
}

/* Ends the request, though its packet may still be on its way. */
static void abandon(struct window *window, struct flight *flight)
{
	bool is_out = flight->state != FLIGHT_DUE;

	if (is_out)
		flight->state = FLIGHT_ORPHANED;
	tell_owner(window, flight, (struct smp_result){ .outcome = SMP_UNREACHABLE });
	if (!is_out)
		free_flight(window, flight);
}

/* The kernel refuses a TID that it may still be waiting on. */
static void renew_tid(struct window *window, struct flight *flight)
{
	flight->tid = ++window->serial * FLIGHTS + (flight - window->flights);
}

static void retry(struct window *window, struct flight *flight, uint64_t when_us)
{
	if (flight->request.handler->once ||
	    ++flight->failures >= (window->limits.retries + 1) * window->limits.m_keys) {
		land(window, flight, (struct smp_result){ .outcome = SMP_SILENT });
		return;
	}
	end_try(window, flight);
	flight->due_us = when_us;
}

static void raise_suspicion(struct window *window, struct flight *flight)
{
	if (!flight->has_raised_suspicion && flight->request.handler->queue != QUEUE_BACKGROUND)
		window->host->suspect(window->host, &flight->request);
	flight->has_raised_suspicion = true;
}

static void lose(struct window *window, struct flight *flight)
{
	if (flight->request.wait == WAIT_BRIEF) {
		retry(window, flight, 0);
		return;
	}
	note_loss(window, flight);
	end_try(window, flight);
	raise_suspicion(window, flight);
	retry(window, flight, 0);
}

static uint32_t timeout_ms_of(const struct window *window, const struct flight *flight)
{
	uint32_t first_ms = window->limits.timeout_ms;
	const struct target *target = &window->queues.targets[flight->request.target];
	unsigned retries = flight->failures / window->limits.m_keys + target->stats.stretch;

	if (flight->request.wait == WAIT_BRIEF)
		return MIN(MAX(UINT64_C(4) << target->stats.reply_time, OVERDUE_US) / 1000,
			   first_ms);
	return MAX(first_ms, flight->request.wait == WAIT_LONG ? LONG_TIMEOUT_MS : 0) +
	       retries * first_ms / 2;
}

static void build(struct window *window, struct flight *flight)
{
	const struct smp_request *request = &flight->request;
	struct smp smp = {
		.method = request->handler->fill ? UMAD_METHOD_SET : UMAD_METHOD_GET,
		.attribute = request->attribute,
		.modifier = request->modifier,
		.tid = flight->tid,
	};
	uint8_t bytes[MAX_SMP_DATA];

	if (flight->detached) {
		smp.data = last_try_of(window, flight).data;
		smp.data.bytes = memcpy(bytes, smp.data.bytes, smp.data.length);
	} else if (request->handler->fill) {
		union smp_data data;

		memset(&data, 0, sizeof(data));
		request->handler->fill(request, &data);
		smp.data = window->codec->encode(request->attribute, &data, bytes);
	}
	if (window->host->m_key)
		smp.m_key = window->host->m_key(window->host, request, flight->failures);
	flight->length = window->codec->build_smp(flight->mad, &smp, &flight->path);
}

static void transmit(struct window *window, struct flight *flight, uint64_t now_us)
{
	struct dr_path path;

	if (!window->host->route(window->host, &flight->request, &path)) {
		abandon(window, flight);
		return;
	}
	/* On the same route a retry keeps its TID, so that a late reply still counts. */
	if (!flight->was_sent || !dr_path_equal(&path, &flight->path)) {
		renew_tid(window, flight);
		flight->has_raised_suspicion = false;
	}
	flight->path = path;
	build(window, flight);

	struct mad_packet packet = {
		.address = { .lid = PERMISSIVE_LID },
		.bytes = flight->mad,
		.length = flight->length,
		.timeout_ms = timeout_ms_of(window, flight),
	};
	bool failed = window->io->send(window->io, &packet) < 0;

	++*(flight->request.handler->fill ? &window->counters.sets : &window->counters.gets);
	flight->state = FLIGHT_SENT;
	flight->risk = queues_risk_of(&window->queues, &flight->request, flight->failures);
	window->congestion.outstanding[flight->risk]++;
	window->retry_was_last[flight->risk] = flight->failures;
	/* What has been silent is expected to stay so, and is no load on the fabric. */
	flight->prompt = flight->risk != RISK_HIGH;
	window->congestion.prompt += flight->prompt;
	flight->was_sent = true;
	flight->sent_us = now_us;
	flight->due_us = now_us + (failed ? FAILED_SEND_PAUSE_US
					  : MILLISECONDS(packet.timeout_ms) + BACKSTOP_MARGIN_US);
}

/* Launching */

/* SMInfo is left to a manager, which may hang. */
static bool may_be_ignored(const struct smp_request *request)
{
	return !request->handler->fill &&
	       (request->handler->optional || request->attribute == UMAD_SM_ATTR_SM_INFO);
}

static bool may_join(const struct window *window, const struct smp_request *request,
		     const struct flight *other)
{
	/* A Get that the agent may be ignoring must not keep it from all else. */
	if (!other ||
	    (may_be_ignored(&other->request) && request->attribute != other->request.attribute))
		return true;
	if (request->wait == WAIT_LONG || other->request.wait == WAIT_LONG ||
	    window->queues.targets[request->target].stats.stretch)
		return false;
	return request->attribute != other->request.attribute ||
	       !smp_modifier_equal(request->modifier, other->request.modifier) ||
	       !(request->handler->fill || other->request.handler->fill);
}

static bool may_begin(const struct window *window, enum risk risk)
{
	return congestion_has_room(&window->congestion, risk) &&
	       window->used_count < FLIGHTS - (risk == RISK_LOW ? 0 : SPARE_FLIGHTS);
}

/* Whichever queue won the target its turn, the target's own queues take turns too. */
static struct backlog *choose_backlog(const struct window *window, struct backlog *winner)
{
	struct agent *agent = winner->agent;

	for (unsigned i = 0; i < QUEUE_COUNT; i++) {
		struct backlog *backlog = &agent->backlogs[(agent->next_queue + i) % QUEUE_COUNT];

		if (backlog->last &&
		    may_begin(window,
			      queues_risk_of(&window->queues, queues_first(backlog), false)))
			return backlog;
	}
	return NULL;
}

static struct flight *take_flight(struct window *window)
{
	size_t word = 0;

	while (!~window->used[word])
		word++;

	size_t index = word * 64 + __builtin_ctzll(~window->used[word]);

	bitset_add(window->used, index);
	window->used_count++;
	return &window->flights[index];
}

/* A target that cannot use its turn gets the next when one of its flights ends. */
static void start_request(struct window *window, struct backlog *winner, uint64_t now_us)
{
	struct agent *agent = winner->agent;
	struct backlog *backlog = choose_backlog(window, winner);

	queues_unlist(winner);
	if (!backlog) {
		queues_enlist(&window->queues, agent); /* Its risk has risen while it waited. */
		return;
	}
	if ((agent->flights[0] && agent->flights[1]) ||
	    !may_join(window, queues_first(backlog), agent->flights[0] ?: agent->flights[1]))
		return;

	struct flight *flight = take_flight(window);

	flight->request = queues_take(backlog);
	flight->agent = agent;
	flight->failures = 0;
	flight->was_sent = flight->detached = false;
	agent->flights[agent->flights[0] != NULL] = flight;
	agent->next_queue = flight->request.handler->queue + 1;
	queues_enlist(&window->queues, agent);
	transmit(window, flight, now_us);
}

static struct backlog *next_ready(struct window *window)
{
	for (size_t i = 0; i < ARRAY_SIZE(window->queues.ready); i++) {
		unsigned at = window->next_list;

		window->next_list = (at + 1) % ARRAY_SIZE(window->queues.ready);
		if (!TAILQ_EMPTY(&window->queues.ready[at]) && may_begin(window, at % RISK_COUNT))
			return TAILQ_FIRST(&window->queues.ready[at]);
	}
	return NULL;
}

/* An overdue request still counts towards max_smps, but no longer narrows the window. */
static void note_overdue(struct window *window, struct flight *flight)
{
	window->congestion.prompt -= flight->prompt;
	flight->prompt = false;
	if (flight->request.target_kind == TARGET_UNKNOWN) {
		leave_place(flight);
		queues_enlist(&window->queues, flight->agent);
	}
}

/* A long wait is for the agent's sake. Its path is checked as soon as any other's would be. */
static uint64_t suspicion_us(const struct window *window, const struct flight *flight)
{
	return flight->state == FLIGHT_SENT && flight->request.wait == WAIT_LONG &&
			       !flight->has_raised_suspicion
		       ? flight->sent_us + MILLISECONDS(window->limits.timeout_ms)
		       : NO_DEADLINE;
}

static void tend(struct window *window, struct flight *flight, uint64_t now_us)
{
	if (flight->state == FLIGHT_UNWANTED)
		abandon(window, flight);
	if (now_us >= suspicion_us(window, flight))
		raise_suspicion(window, flight);
	if (flight->state == FLIGHT_ORPHANED && now_us >= flight->due_us) {
		free_flight(window, flight);
	} else if (flight->state == FLIGHT_SENT && now_us >= flight->due_us) {
		renew_tid(window, flight);
		lose(window, flight);
	} else if (flight->state != FLIGHT_DUE && now_us >= flight->sent_us + OVERDUE_US) {
		note_overdue(window, flight);
	}
}

static bool is_sendable(const struct window *window, const struct flight *flight, uint64_t now_us)
{
	return flight->state == FLIGHT_DUE && now_us >= flight->due_us &&
	       congestion_has_room(
		       &window->congestion,
		       queues_risk_of(&window->queues, &flight->request, flight->failures));
}

/* Where room is short, the retries of one dead node must not keep all others out. */
static bool is_first_try_due(const struct window *window, enum risk risk)
{
	for (size_t i = 0; i < ARRAY_SIZE(window->queues.ready); i++) {
		enum risk other = i % RISK_COUNT;

		if (!TAILQ_EMPTY(&window->queues.ready[i]) && other >= RISK_SWITCH &&
		    (other < risk || (other == risk && window->retry_was_last[risk])))
			return true;
	}
	return false;
}

static bool goes_before(const struct flight *a, const struct flight *b)
{
	return !a->agent->urgent != !b->agent->urgent ? a->agent->urgent : a->sent_us < b->sent_us;
}

/* Sends those that are urgent, and then those that have waited longest. */
static void send_retries(struct window *window, bool yields_to_first_tries, uint64_t now_us)
{
	for (;;) {
		struct flight *oldest = NULL;

		BITSET_FOREACH (i, window->used, FLIGHTS) {
			struct flight *flight = &window->flights[i];

			if (is_sendable(window, flight, now_us) &&
			    (!oldest || goes_before(flight, oldest)) &&
			    !(yields_to_first_tries && !flight->agent->urgent &&
			      is_first_try_due(window,
					       queues_risk_of(&window->queues, &flight->request,
							      flight->failures))))
				oldest = flight;
		}
		if (!oldest)
			return;
		transmit(window, oldest, now_us);
	}
}

/* When the flight next needs attention, unless another's end comes first. */
static uint64_t deadline_of(const struct window *window, const struct flight *flight,
			    uint64_t now_us)
{
	if (flight->state == FLIGHT_UNWANTED || is_sendable(window, flight, now_us))
		return now_us;
	if (flight->state == FLIGHT_DUE)
		return now_us >= flight->due_us ? NO_DEADLINE : flight->due_us;
	return now_us < flight->sent_us + OVERDUE_US
		       ? MIN(flight->sent_us + OVERDUE_US, flight->due_us)
		       : MIN(suspicion_us(window, flight), flight->due_us);
}

uint64_t window_run(struct window *window)
{
	uint64_t now_us = now_of(window), deadline = NO_DEADLINE;
	struct backlog *winner;

	if (now_us >= window->congestion.cut_until_us)
		window->congestion.cut_count = 0;
	if (window->congestion.cut_count)
		deadline = window->congestion.cut_until_us;
	BITSET_FOREACH (i, window->used, FLIGHTS)
		tend(window, &window->flights[i], now_us);
	send_retries(window, true, now_us);
	while (window->congestion.prompt < window->congestion.size && (winner = next_ready(window)))
		start_request(window, winner, now_us);
	send_retries(window, false, now_us);
	BITSET_FOREACH (i, window->used, FLIGHTS)
		deadline = MIN(deadline, deadline_of(window, &window->flights[i], now_us));
	return deadline;
}

/* Returns false, and does nothing, if the packet is no valid reply to the request. */
static bool take_reply(struct window *window, struct flight *flight,
		       const struct mad_packet *packet)
{
	const struct codec *codec = window->codec;
	union smp_data data;
	struct smp reply;

	if (!codec->parse_smp(packet->bytes, packet->length, &reply) ||
	    !codec->answers(packet->bytes, flight->mad) ||
	    (!reply.status && !codec->decode(reply.attribute, reply.data, &data)))
		return false;
	/* Busy is no refusal: it gets as long to pass as silence does, and ends the same. */
	if (reply.status & UMAD_STATUS_BUSY) {
		retry(window, flight, now_of(window) + MILLISECONDS(window->limits.timeout_ms));
		return true;
	}
	note_reply(window, flight);
	if (flight->failures && window->host->m_key_worked)
		window->host->m_key_worked(window->host, last_try_of(window, flight).m_key);
	if (reply.status)
		land(window, flight, (struct smp_result){ SMP_REJECTED, .status = reply.status });
	else
		land(window, flight,
		     (struct smp_result){ SMP_ANSWERED, .data = &data,
					  .echoed_m_key = reply.m_key });
	return true;
}

void window_receive(struct window *window, const struct mad_packet *packet)
{
	uint32_t tid = window->codec->tid_of(packet);
	struct flight *flight = &window->flights[tid % FLIGHTS];

	if (flight->state == FLIGHT_DUE || flight->tid != tid)
		return;
	if (flight->state == FLIGHT_UNWANTED)
		abandon(window, flight);
	if (flight->state == FLIGHT_ORPHANED)
		free_flight(window, flight);
	/* The kernel has closed the transaction on a wrong reply too, so nothing more will come. */
	else if (packet->timed_out || !take_reply(window, flight, packet))
		lose(window, flight);
}

/* The link may have come back before the try left, so that counts while its reply could come. */
static void note_cut(struct window *window, const struct flight *flight)
{
	uint64_t reply_us =
		MAX(UINT64_C(1) << window->queues.targets[flight->request.target].stats.reply_time,
		    response_stats_median_us(&window->stats));
	uint64_t until_us = MIN(flight->sent_us + PER_TARGET * reply_us, flight->due_us);

	if (until_us <= now_of(window))
		return;
	window->congestion.cut_count++;
	window->congestion.cut_until_us = MAX(window->congestion.cut_until_us, until_us);
}

void window_reroute(struct window *window)
{
	struct window_host *host = window->host;

	BITSET_FOREACH (i, window->used, FLIGHTS) {
		struct flight *flight = &window->flights[i];
		struct dr_path path;

		if (flight->state == FLIGHT_DUE)
			continue;

		bool is_cut = host->is_cut(host, &flight->path);
		/* Such a Set may have taken its own link down, and must not do so twice. */
		bool is_final = flight->request.handler->once && flight->request.handler->fill;

		if (flight->state == FLIGHT_SENT &&
		    ((is_cut && is_final) || !host->route(host, &flight->request, &path)))
			flight->state = FLIGHT_UNWANTED;
		if (!is_cut)
			continue;
		note_cut(window, flight);
		flight->due_us = 0;
		if (flight->state == FLIGHT_SENT) {
			end_try(window, flight);
			flight->failures = 0;
			renew_tid(window, flight);
		}
	}
}

static bool is_open_in(const struct flight *flight, enum smp_queue queue)
{
	return flight->request.handler->queue == queue && flight->state != FLIGHT_ORPHANED;
}

static struct backlog *first_with_queued(const struct window *window, enum smp_queue queue)
{
	struct backlog *backlog = LIST_FIRST(&window->queues.busy[queue]);

	while (backlog && !backlog->last)
		backlog = LIST_NEXT(backlog, busy);
	return backlog;
}

void window_detach(struct window *window, enum smp_queue queue)
{
	for (struct backlog *backlog; (backlog = first_with_queued(window, queue));)
		queues_fail(&window->queues, backlog, NULL, SMP_UNREACHABLE);
	BITSET_FOREACH (i, window->used, FLIGHTS)
		window->flights[i].detached |= is_open_in(&window->flights[i], queue);
}

void window_cancel(struct window *window, enum smp_queue queue)
{
	BITSET_FOREACH (i, window->used, FLIGHTS)
		if (is_open_in(&window->flights[i], queue))
			abandon(window, &window->flights[i]);
	window_detach(window, queue);
}

void window_cancel_all(struct window *window)
{
	for (enum smp_queue queue = 0; queue < QUEUE_COUNT; queue++)
		window_cancel(window, queue);
}

void window_destroy(struct window *window)
{
	queues_release(&window->queues);
	free(window);
}

size_t window_pending(const struct window *window, enum smp_queue queue)
{
	return window->queues.pending[queue];
}

size_t window_pending_at(const struct window *window, enum smp_queue queue, uint32_t index)
{
	const struct agent *agent =
		index < window->queues.target_capacity ? window->queues.targets[index].agent : NULL;

	return agent ? agent->backlogs[queue].pending : 0;
}

uint32_t window_find_busy(const struct window *window, enum smp_queue queue,
			  bool (*test)(void *context, uint32_t target), void *context)
{
	const struct backlog *backlog;

	LIST_FOREACH(backlog, &window->queues.busy[queue], busy)
	if (test(context, backlog->agent->target))
		return backlog->agent->target;
	return NO_INDEX;
}

struct window_counters window_counters(const struct window *window)
{
	struct window_counters counters = window->counters;

	counters.completions = window->queues.completions;
	return counters;
}

const char *smp_failure_text(const struct smp_result *result)
{
	return result->outcome == SMP_REJECTED ? smp_status_text(result->status) : "no answer";
}
