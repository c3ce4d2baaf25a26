#include "mad/window.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "mad/response_stats.h"
#include "mad/smp.h"
#include "util/alloc.h"
#include "util/bitset.h"
#include "util/guid_map.h"

enum {
	PER_TARGET = 2,
	FIRST_WINDOW = 4, /* What OpenSM has always kept in flight. */
	FLIGHTS = 512, /* Begun requests, most of them between tries; the low bits of a TID. */
	SPARE_FLIGHTS = 64, /* Only for switches that answer. */
	LONG_TIMEOUT_MS = 1000,
};

#define OVERDUE_US MILLISECONDS(20)
#define FAILED_SEND_PAUSE_US MILLISECONDS(20)
/* The kernel reports a timeout, but not every failure to send. */
#define BACKSTOP_MARGIN_US MILLISECONDS(250)

/* How likely a try is to keep its place in the window until it times out. */
enum risk {
	RISK_LOW, /* A switch that answers. */
	RISK_SOME, /* A host that has, or what is unknown. */
	RISK_SWITCH, /* A switch that has not. */
	RISK_HIGH, /* Anything else that has not. */
	RISK_COUNT
};

struct queued {
	struct smp_request request;
	struct queued *next;
};

/* A target's requests of one queue. */
struct backlog {
	struct agent *agent;
	struct queued *last; /* Of a ring, so last->next is the first. */
	uint32_t pending; /* Begun ones too. */
	struct turns *waits_in; /* NULL unless it waits for a turn. */
	TAILQ_ENTRY(backlog) turn;
	LIST_ENTRY(backlog) busy;
};
TAILQ_HEAD(turns, backlog);

/* A target, for as long as it has requests. */
struct agent {
	uint32_t target;
	uint32_t references; /* Its queued requests and its flights. */
	uint32_t urgent; /* How many of its requests are. */
	struct flight *flights[PER_TARGET];
	enum smp_queue next_queue;
	struct backlog backlogs[QUEUE_COUNT];
};

struct target {
	struct agent *agent;
	struct target_stats stats;
};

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

	struct target *targets;
	size_t target_capacity;
	struct turns turns[QUEUE_COUNT * RISK_COUNT];
	unsigned next_turns;
	LIST_HEAD(, backlog) busy[QUEUE_COUNT];
	size_t pending[QUEUE_COUNT];
	struct response_stats stats;

	struct flight flights[FLIGHTS];
	uint64_t used[BITSET_WORDS(FLIGHTS)];
	uint32_t used_count, serial;
	uint32_t outstanding[RISK_COUNT], prompt;
	bool retry_was_last[RISK_COUNT];
	/* Tries that were given up for a dead link, but may have got through; and until when. */
	uint32_t cut_count;
	uint64_t cut_until_us;

	uint32_t size, replies_at_size; /* The size limits `prompt`. */
	bool has_shrunk;
	uint64_t shrunk_us;
};

struct window *window_create(struct sm_io *io, const struct codec *codec, struct window_host *host,
			     struct window_limits limits)
{
	struct window *window = xcalloc(1, sizeof(*window));

	window->io = io;
	window->codec = codec;
	window->host = host;
	for (size_t i = 0; i < ARRAY_SIZE(window->turns); i++)
		TAILQ_INIT(&window->turns[i]);
	window->size = FIRST_WINDOW;
	window_set_limits(window, limits);
	return window;
}

void window_set_limits(struct window *window, struct window_limits limits)
{
	window->limits = limits;
	window->limits.m_keys = MAX(limits.m_keys, 1);
	window->size = MIN(window->size, limits.max_smps);
}

static uint64_t now_of(const struct window *window)
{
	return window->io->now_us(window->io);
}

/* The total */

static enum risk risk_of(const struct window *window, const struct smp_request *request,
			 bool is_retry)
{
	bool doubted = is_retry || window->targets[request->target].stats.silent ||
		       (request->target_kind == TARGET_UNKNOWN && request->handler->once);

	if (request->target_kind == TARGET_SWITCH)
		return doubted ? RISK_SWITCH : RISK_LOW;
	return doubted ? RISK_HIGH : RISK_SOME;
}

/* A quarter of the window is kept for switches that answer, and silent hosts get only a quarter. */
static bool has_room(const struct window *window, enum risk risk)
{
	const uint32_t *out = window->outstanding;
	uint32_t most = window->limits.max_smps, quarter = MAX(most / 4, 1);
	uint32_t at_risk = out[RISK_SOME] + out[RISK_SWITCH] + out[RISK_HIGH];

	if (out[RISK_LOW] + at_risk + window->cut_count >= most)
		return false;
	switch (risk) {
	case RISK_LOW:
		return true;
	case RISK_SOME: /* Even in a window of two, one silent node must not keep every host out. */
		return at_risk < most - quarter || !out[RISK_SOME];
	default:
		return at_risk < MAX(most - quarter, 1) &&
		       (risk == RISK_SWITCH || out[RISK_HIGH] < quarter);
	}
}

/* By one a reply until the first loss, and by one a windowful after it. */
static void widen(struct window *window)
{
	if (window->size >= window->limits.max_smps ||
	    (window->has_shrunk && ++window->replies_at_size < window->size))
		return;
	window->size++;
	window->replies_at_size = 0;
}

/* Requests that were in flight together count as one loss. */
static void narrow(struct window *window, const struct flight *retried)
{
	if (window->has_shrunk && retried->sent_us <= window->shrunk_us)
		return;
	window->size = MAX(window->size / 2, 1);
	window->replies_at_size = 0;
	window->has_shrunk = true;
	window->shrunk_us = now_of(window);
}

/* Queues */

static const struct smp_request *first_of(const struct backlog *backlog)
{
	return &backlog->last->next->request;
}

static void enqueue(struct queued **last, struct queued *entry)
{
	entry->next = *last ? (*last)->next : entry;
	if (*last)
		(*last)->next = entry;
	*last = entry;
}

static struct queued *dequeue(struct queued **last)
{
	struct queued *first = (*last)->next;

	if (first == *last)
		*last = NULL;
	else
		(*last)->next = first->next;
	return first;
}

static void leave_turns(struct backlog *backlog)
{
	if (backlog->waits_in)
		TAILQ_REMOVE(backlog->waits_in, backlog, turn);
	backlog->waits_in = NULL;
}

static void offer_turns(struct window *window, struct agent *agent)
{
	if (agent->flights[0] && agent->flights[1])
		return;
	for (enum smp_queue queue = 0; queue < QUEUE_COUNT; queue++) {
		struct backlog *backlog = &agent->backlogs[queue];

		if (backlog->waits_in || !backlog->last)
			continue;
		backlog->waits_in = &window->turns[queue * RISK_COUNT +
						   risk_of(window, first_of(backlog), false)];
		if (agent->urgent)
			TAILQ_INSERT_HEAD(backlog->waits_in, backlog, turn);
		else
			TAILQ_INSERT_TAIL(backlog->waits_in, backlog, turn);
	}
}

static struct agent *hold_agent(struct window *window, uint32_t index)
{
	GROW(window->targets, window->target_capacity, index + 1);

	struct agent *agent = window->targets[index].agent;

	if (!agent) {
		agent = window->targets[index].agent = xcalloc(1, sizeof(*agent));
		agent->target = index;
		for (enum smp_queue queue = 0; queue < QUEUE_COUNT; queue++)
			agent->backlogs[queue].agent = agent;
	}
	agent->references++;
	return agent;
}

static void release_agent(struct window *window, struct agent *agent)
{
	if (--agent->references) {
		offer_turns(window, agent);
		return;
	}
	for (enum smp_queue queue = 0; queue < QUEUE_COUNT; queue++)
		leave_turns(&agent->backlogs[queue]);
	window->targets[agent->target].agent = NULL;
	free(agent);
}

void window_submit(struct window *window, const struct smp_request *request)
{
	enum smp_queue queue = request->handler->queue;
	struct agent *agent = hold_agent(window, request->target);
	struct backlog *backlog = &agent->backlogs[queue];
	struct queued *entry = xcalloc(1, sizeof(*entry));

	entry->request = *request;
	enqueue(&backlog->last, entry);
	if (!backlog->pending++)
		LIST_INSERT_HEAD(&window->busy[queue], backlog, busy);
	window->pending[queue]++;
	agent->urgent += request->handler->urgent;
	offer_turns(window, agent);
}

static void complete(struct window *window, struct agent *agent, const struct smp_request *request,
		     const struct smp_result *result)
{
	struct backlog *backlog = &agent->backlogs[request->handler->queue];

	if (!--backlog->pending)
		LIST_REMOVE(backlog, busy);
	window->pending[request->handler->queue]--;
	agent->urgent -= request->handler->urgent;
	window->counters.completions++;
	request->handler->done(request, result);
}

/* Ends what is queued: all of it, or what would share the fate of `like`. */
static void fail_queued(struct window *window, struct backlog *backlog,
			const struct smp_request *like, enum smp_outcome outcome)
{
	struct agent *agent = hold_agent(window, backlog->agent->target);
	struct queued *rest = backlog->last;

	backlog->last = NULL;
	leave_turns(backlog);
	while (rest) {
		struct queued *entry = dequeue(&rest);

		if (like && entry->request.route != like->route) {
			enqueue(&backlog->last, entry);
			continue;
		}
		complete(window, agent, &entry->request,
			 &(struct smp_result){ .outcome = outcome });
		agent->references--;
		free(entry);
	}
	release_agent(window, agent);
}

/* How targets answer */

/* Its requests need no longer wait among those of the silent. */
static void end_silence(struct window *window, struct target *target)
{
	bool must_requeue = target->stats.silent && target->agent;

	target->stats.silent = false;
	target->stats.lost_requests = 0;
	if (!must_requeue)
		return;
	for (enum smp_queue queue = 0; queue < QUEUE_COUNT; queue++)
		leave_turns(&target->agent->backlogs[queue]);
	offer_turns(window, target->agent);
}

static void note_loss(struct window *window, const struct flight *flight)
{
	struct target *target = &window->targets[flight->request.target];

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
	struct target *target = &window->targets[flight->request.target];
	uint64_t now_us = now_of(window);
	unsigned retries = flight->failures / window->limits.m_keys;

	/* Only an answered retry shows a loss. A node that is just silent congests nothing. */
	if (retries && flight->request.handler->queue != QUEUE_BACKGROUND)
		narrow(window, flight);
	else
		widen(window);
	response_stats_count_reply(&target->stats, now_us);
	end_silence(window, target);
	if (flight->request.target_kind == TARGET_UNKNOWN || flight->request.wait == WAIT_LONG)
		return;
	response_stats_time_reply(&window->stats, &target->stats, now_us - flight->sent_us, retries,
				  MILLISECONDS(window->limits.timeout_ms));
}

bool window_is_silent(const struct window *window, uint32_t index)
{
	return index < window->target_capacity && window->targets[index].stats.silent;
}

bool window_is_lossy(const struct window *window, uint32_t index)
{
	return index < window->target_capacity &&
	       response_stats_is_lossy(&window->targets[index].stats, now_of(window));
}

bool window_is_slow(const struct window *window, uint32_t index)
{
	if (index >= window->target_capacity)
		return false;

	const struct target *target = &window->targets[index];
	uint64_t waited_us = 0;

	for (unsigned i = 0; target->agent && i < PER_TARGET; i++)
		if (target->agent->flights[i])
			waited_us =
				MAX(waited_us, now_of(window) - target->agent->flights[i]->sent_us);
	return response_stats_is_slow(&window->stats, &target->stats, waited_us);
}

void window_forget(struct window *window, uint32_t index)
{
	if (index >= window->target_capacity)
		return;
	response_stats_forget(&window->stats, &window->targets[index].stats);
	end_silence(window, &window->targets[index]);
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
	window->outstanding[flight->risk] -= flight->state != FLIGHT_DUE;
	window->prompt -= flight->prompt;
	flight->prompt = false;
	flight->state = FLIGHT_DUE;
}

static void free_flight(struct window *window, struct flight *flight)
{
	end_try(window, flight);
	leave_place(flight);
	bitset_remove(window->used, flight - window->flights);
	window->used_count--;
	release_agent(window, flight->agent);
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
	complete(window, flight->agent, &flight->request, &result);
}

/* Silence in the background proves less: SMInfo goes unanswered when a manager hangs. */
static void spread_silence(struct window *window, const struct flight *flight)
{
	bool in_background = flight->request.handler->queue == QUEUE_BACKGROUND;
	struct target *target = &window->targets[flight->request.target];

	if (!in_background && flight->request.target_kind == TARGET_SWITCH)
		target->stats.lost_requests = MIN(target->stats.lost_requests + 1, 2);

	/* One bad link may explain one. Asking across each of the others would take a minute. */
	const struct smp_request *like = target->stats.lost_requests == 2 ? NULL : &flight->request;

	for (enum smp_queue queue = in_background ? QUEUE_BACKGROUND : 0; queue < QUEUE_COUNT;
	     queue++)
		fail_queued(window, &flight->agent->backlogs[queue], like, SMP_SILENT);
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
	const struct target *target = &window->targets[flight->request.target];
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
	flight->risk = risk_of(window, &flight->request, flight->failures);
	window->outstanding[flight->risk]++;
	window->retry_was_last[flight->risk] = flight->failures;
	/* What has been silent is expected to stay so, and is no load on the fabric. */
	flight->prompt = flight->risk != RISK_HIGH;
	window->prompt += flight->prompt;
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
	    window->targets[request->target].stats.stretch)
		return false;
	return request->attribute != other->request.attribute ||
	       !smp_modifier_equal(request->modifier, other->request.modifier) ||
	       !(request->handler->fill || other->request.handler->fill);
}

static bool may_begin(const struct window *window, enum risk risk)
{
	return has_room(window, risk) &&
	       window->used_count < FLIGHTS - (risk == RISK_LOW ? 0 : SPARE_FLIGHTS);
}

/* Whichever queue won the target its turn, the target's own queues take turns too. */
static struct backlog *choose_backlog(const struct window *window, struct backlog *winner)
{
	struct agent *agent = winner->agent;

	for (unsigned i = 0; i < QUEUE_COUNT; i++) {
		struct backlog *backlog = &agent->backlogs[(agent->next_queue + i) % QUEUE_COUNT];

		if (backlog->last && may_begin(window, risk_of(window, first_of(backlog), false)))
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
static void use_turn(struct window *window, struct backlog *winner, uint64_t now_us)
{
	struct agent *agent = winner->agent;
	struct backlog *backlog = choose_backlog(window, winner);

	leave_turns(winner);
	if (!backlog) {
		offer_turns(window, agent); /* Its risk has risen while it waited. */
		return;
	}
	if ((agent->flights[0] && agent->flights[1]) ||
	    !may_join(window, first_of(backlog), agent->flights[0] ?: agent->flights[1]))
		return;

	struct queued *entry = dequeue(&backlog->last);
	struct flight *flight = take_flight(window);

	flight->request = entry->request;
	free(entry);
	flight->agent = agent;
	flight->failures = 0;
	flight->was_sent = flight->detached = false;
	agent->flights[agent->flights[0] != NULL] = flight;
	agent->next_queue = flight->request.handler->queue + 1;
	offer_turns(window, agent);
	transmit(window, flight, now_us);
}

static struct backlog *next_turn(struct window *window)
{
	for (size_t i = 0; i < ARRAY_SIZE(window->turns); i++) {
		unsigned at = window->next_turns;

		window->next_turns = (at + 1) % ARRAY_SIZE(window->turns);
		if (!TAILQ_EMPTY(&window->turns[at]) && may_begin(window, at % RISK_COUNT))
			return TAILQ_FIRST(&window->turns[at]);
	}
	return NULL;
}

/* An overdue request still counts towards max_smps, but no longer narrows the window. */
static void note_overdue(struct window *window, struct flight *flight)
{
	window->prompt -= flight->prompt;
	flight->prompt = false;
	if (flight->request.target_kind == TARGET_UNKNOWN) {
		leave_place(flight);
		offer_turns(window, flight->agent);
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
	       has_room(window, risk_of(window, &flight->request, flight->failures));
}

/* Where room is short, the retries of one dead node must not keep all others out. */
static bool is_turn_of_first_try(const struct window *window, enum risk risk)
{
	for (size_t i = 0; i < ARRAY_SIZE(window->turns); i++) {
		enum risk other = i % RISK_COUNT;

		if (!TAILQ_EMPTY(&window->turns[i]) && other >= RISK_SWITCH &&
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
static void send_retries(struct window *window, bool take_turns, uint64_t now_us)
{
	for (;;) {
		struct flight *oldest = NULL;

		BITSET_FOREACH (i, window->used, FLIGHTS) {
			struct flight *flight = &window->flights[i];

			if (is_sendable(window, flight, now_us) &&
			    (!oldest || goes_before(flight, oldest)) &&
			    !(take_turns && !flight->agent->urgent &&
			      is_turn_of_first_try(
				      window, risk_of(window, &flight->request, flight->failures))))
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

	if (now_us >= window->cut_until_us)
		window->cut_count = 0;
	if (window->cut_count)
		deadline = window->cut_until_us;
	BITSET_FOREACH (i, window->used, FLIGHTS)
		tend(window, &window->flights[i], now_us);
	send_retries(window, true, now_us);
	while (window->prompt < window->size && (winner = next_turn(window)))
		use_turn(window, winner, now_us);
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
		MAX(UINT64_C(1) << window->targets[flight->request.target].stats.reply_time,
		    response_stats_median_us(&window->stats));
	uint64_t until_us = MIN(flight->sent_us + PER_TARGET * reply_us, flight->due_us);

	if (until_us <= now_of(window))
		return;
	window->cut_count++;
	window->cut_until_us = MAX(window->cut_until_us, until_us);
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
	struct backlog *backlog = LIST_FIRST(&window->busy[queue]);

	while (backlog && !backlog->last)
		backlog = LIST_NEXT(backlog, busy);
	return backlog;
}

void window_detach(struct window *window, enum smp_queue queue)
{
	for (struct backlog *backlog; (backlog = first_with_queued(window, queue));)
		fail_queued(window, backlog, NULL, SMP_UNREACHABLE);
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
	for (size_t i = 0; i < window->target_capacity; i++) {
		struct agent *agent = window->targets[i].agent;

		for (enum smp_queue queue = 0; agent && queue < QUEUE_COUNT; queue++)
			while (agent->backlogs[queue].last)
				free(dequeue(&agent->backlogs[queue].last));
		free(agent);
	}
	free(window->targets);
	free(window);
}

size_t window_pending(const struct window *window, enum smp_queue queue)
{
	return window->pending[queue];
}

size_t window_pending_at(const struct window *window, enum smp_queue queue, uint32_t index)
{
	const struct agent *agent =
		index < window->target_capacity ? window->targets[index].agent : NULL;

	return agent ? agent->backlogs[queue].pending : 0;
}

uint32_t window_find_busy(const struct window *window, enum smp_queue queue,
			  bool (*test)(void *context, uint32_t target), void *context)
{
	const struct backlog *backlog;

	LIST_FOREACH(backlog, &window->busy[queue], busy)
	if (test(context, backlog->agent->target))
		return backlog->agent->target;
	return NO_INDEX;
}

struct window_counters window_counters(const struct window *window)
{
	return window->counters;
}

const char *smp_failure_text(const struct smp_result *result)
{
	return result->outcome == SMP_REJECTED ? smp_status_text(result->status) : "no answer";
}
