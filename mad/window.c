#include "mad/window.h"

#include <stdlib.h>
#include <sys/param.h>

#include "mad/request_queues.h"
#include "mad/smp.h"
#include "util/alloc.h"
#include "util/bitset.h"
#include "util/guid_map.h"

enum {
	/* Requests that are outstanding or await a retry. Their index is the TID's low bits. */
	TRANSACTIONS = 512,
	SPARE_TRANSACTIONS = 64, /* Of those, this many are reserved for switches that answer. */
	LONG_TIMEOUT_MS = 1000,
};

#define IN_WINDOW_US MILLISECONDS(20)
#define FAILED_SEND_PAUSE_US MILLISECONDS(20)
/*
 * The kernel reports a timeout, but not every failure to send (Linux, user_mad.c), so each try has
 * a timer of its own that expires this much later.
 */
#define BACKSTOP_MARGIN_US MILLISECONDS(250)

enum transaction_state {
	TRY_DUE, /* To be sent, from due_us on. */
	TRY_SENT, /* Waits for a reply until due_us. */
	TRY_UNWANTED, /* Sent, but its route has gone, and its handler is about to be told. */
	TRY_ABANDONED, /* The handler has been called, but the SMP still counts as outstanding. */
};

struct transaction {
	struct smp_request request;
	struct agent *agent;
	uint8_t mad[MAX_MAD_SIZE]; /* The last try. */
	size_t length;
	struct dr_path path;
	uint64_t sent_us, due_us;
	uint32_t tid;
	enum transaction_state state;
	enum risk risk; /* The risk of the try that is outstanding. */
	uint8_t failures;
	bool was_sent, detached;
	bool has_raised_suspicion; /* window_callbacks.suspect() has been called for this route. */
	bool counts_in_window; /* Outstanding, and not yet overdue. */
	bool was_cut; /* A try on this route has been given up, because a link was down. */
};

struct window {
	struct sm_io *io;
	const struct codec *codec;
	struct window_callbacks *callbacks;
	struct window_limits limits;
	struct window_counters counters;

	struct request_queues queues;
	unsigned next_list; /* The ready list to serve next. */
	struct congestion congestion;
	struct response_stats stats;

	struct transaction transactions[TRANSACTIONS];
	uint64_t used[BITSET_WORDS(TRANSACTIONS)];
	uint32_t used_count, own_serial;
	uint32_t *serial; /* Numbers the TIDs: `own_serial`, or another window's. */
	bool retry_was_last[RISK_COUNT];
};

struct window *window_create(struct sm_io *io, const struct codec *codec,
			     struct window_callbacks *callbacks, struct window_limits limits)
{
	struct window *window = xcalloc(1, sizeof(*window));

	window->io = io;
	window->codec = codec;
	window->callbacks = callbacks;
	window->serial = &window->own_serial;
	queues_init(&window->queues);
	window_set_limits(window, limits);
	return window;
}

void window_share_tids(struct window *window, struct window *first)
{
	window->serial = first->serial;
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

static void note_loss(struct window *window, const struct transaction *transaction)
{
	struct target *target = &window->queues.targets[transaction->request.target];

	window->counters.timeouts++;
	if (transaction->request.target_kind == TARGET_UNKNOWN ||
	    transaction->request.handler->optional)
		return;
	/* SMInfo is answered by an SM process, which may hang while the port's agent works. */
	if (transaction->request.attribute != UMAD_SM_ATTR_SM_INFO)
		response_stats_count_loss(&target->stats, transaction->sent_us, now_of(window));
	target->stats.silent = true;
}

static void note_reply(struct window *window, const struct transaction *transaction)
{
	struct target *target = &window->queues.targets[transaction->request.target];
	uint64_t now_us = now_of(window);
	unsigned retries = transaction->failures / window->limits.m_keys;

	/*
	 * Only an answered retry shows that an SMP was lost. A dead node is no sign of congestion.
	 */
	if (retries && transaction->request.handler->queue != QUEUE_BACKGROUND)
		congestion_narrow(&window->congestion, transaction->sent_us, now_us);
	else
		congestion_widen(&window->congestion);
	response_stats_count_reply(&target->stats, now_us);
	queues_end_silence(&window->queues, target);
	if (transaction->request.target_kind == TARGET_UNKNOWN ||
	    transaction->request.wait == WAIT_LONG)
		return;
	response_stats_time_reply(&window->stats, &target->stats, now_us - transaction->sent_us,
				  retries, MILLISECONDS(window->limits.timeout_ms));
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
		if (target->agent->transactions[i])
			waited_us = MAX(waited_us,
					now_of(window) - target->agent->transactions[i]->sent_us);
	return response_stats_is_slow(&window->stats, &target->stats, waited_us);
}

void window_forget(struct window *window, uint32_t index)
{
	if (index >= window->queues.target_capacity)
		return;
	response_stats_forget(&window->stats, &window->queues.targets[index].stats);
	queues_end_silence(&window->queues, &window->queues.targets[index]);
}

/* Transactions */

static void free_target_slot(struct transaction *transaction)
{
	for (unsigned i = 0; i < PER_TARGET; i++)
		if (transaction->agent->transactions[i] == transaction)
			transaction->agent->transactions[i] = NULL;
}

static void end_try(struct window *window, struct transaction *transaction)
{
	window->congestion.outstanding[transaction->risk] -= transaction->state != TRY_DUE;
	window->congestion.in_window -= transaction->counts_in_window;
	transaction->counts_in_window = false;
	transaction->state = TRY_DUE;
}

static void free_transaction(struct window *window, struct transaction *transaction)
{
	end_try(window, transaction);
	free_target_slot(transaction);
	bitset_remove(window->used, transaction - window->transactions);
	window->used_count--;
	queues_put_agent(&window->queues, transaction->agent);
}

static struct smp last_try_of(const struct window *window, const struct transaction *transaction)
{
	struct smp smp;

	window->codec->parse_smp(transaction->mad, transaction->length, &smp);
	return smp;
}

static void tell_owner(struct window *window, struct transaction *transaction,
		       struct smp_result result)
{
	union smp_data sent;

	if (transaction->was_sent && transaction->request.handler->fill) {
		window->codec->decode(transaction->request.attribute,
				      last_try_of(window, transaction).data, &sent);
		result.sent = &sent;
	}
	result.was_sent = transaction->was_sent;
	result.detached = transaction->detached;
	queues_complete(&window->queues, transaction->agent, &transaction->request, &result);
}

/*
 * Fails the queued requests that would only time out too. A background request fails only other
 * background requests, since SMInfo also goes unanswered when an SM hangs.
 */
static void fail_queued_requests(struct window *window, const struct transaction *transaction)
{
	bool in_background = transaction->request.handler->queue == QUEUE_BACKGROUND;
	struct target *target = &window->queues.targets[transaction->request.target];

	if (!in_background && transaction->request.target_kind == TARGET_SWITCH)
		target->stats.lost_requests = MIN(target->stats.lost_requests + 1, 2);

	/*
	 * One bad link may explain the first request that a switch misses. After the second, all
	 * routes count as failed, because trying each of its links would take a minute.
	 */
	const struct smp_request *like =
		target->stats.lost_requests == 2 ? NULL : &transaction->request;

	for (enum smp_queue queue = in_background ? QUEUE_BACKGROUND : 0; queue < QUEUE_COUNT;
	     queue++)
		queues_fail(&window->queues, &transaction->agent->backlogs[queue], like,
			    SMP_SILENT);
}

static void finish(struct window *window, struct transaction *transaction, struct smp_result result)
{
	end_try(window, transaction);
	if (result.outcome == SMP_SILENT && !transaction->request.handler->once &&
	    !transaction->request.handler->optional)
		fail_queued_requests(window, transaction);
	tell_owner(window, transaction, result);
	free_transaction(window, transaction);
}

/* Ends the request, although its SMP may still be on its way. */
static void abandon(struct window *window, struct transaction *transaction)
{
	bool is_out = transaction->state != TRY_DUE;

	if (is_out)
		transaction->state = TRY_ABANDONED;
	tell_owner(window, transaction, (struct smp_result){ .outcome = SMP_UNREACHABLE });
	if (!is_out)
		free_transaction(window, transaction);
}

/* The kernel refuses a request whose TID is still outstanding (Linux, user_mad.c). */
static void renew_tid(struct window *window, struct transaction *transaction)
{
	transaction->tid = ++*window->serial * TRANSACTIONS + (transaction - window->transactions);
}

static void retry(struct window *window, struct transaction *transaction, uint64_t when_us)
{
	if (transaction->request.handler->once ||
	    ++transaction->failures >= (window->limits.retries + 1) * window->limits.m_keys) {
		finish(window, transaction, (struct smp_result){ .outcome = SMP_SILENT });
		return;
	}
	end_try(window, transaction);
	transaction->due_us = when_us;
}

static void raise_suspicion(struct window *window, struct transaction *transaction)
{
	if (!transaction->has_raised_suspicion &&
	    transaction->request.handler->queue != QUEUE_BACKGROUND)
		window->callbacks->suspect(window->callbacks, &transaction->request);
	transaction->has_raised_suspicion = true;
}

static void time_out(struct window *window, struct transaction *transaction)
{
	if (transaction->request.wait == WAIT_BRIEF) {
		retry(window, transaction, 0);
		return;
	}
	note_loss(window, transaction);
	end_try(window, transaction);
	raise_suspicion(window, transaction);
	retry(window, transaction, 0);
}

static uint32_t timeout_ms_of(const struct window *window, const struct transaction *transaction)
{
	uint32_t first_ms = window->limits.timeout_ms;
	const struct target *target = &window->queues.targets[transaction->request.target];
	unsigned retries =
		transaction->failures / window->limits.m_keys + target->stats.timeout_level;

	if (transaction->request.wait == WAIT_BRIEF)
		return MIN(MAX(UINT64_C(4) << target->stats.reply_time, IN_WINDOW_US) / 1000,
			   first_ms);
	return MAX(first_ms, transaction->request.wait == WAIT_LONG ? LONG_TIMEOUT_MS : 0) +
	       retries * first_ms / 2;
}

static void build(struct window *window, struct transaction *transaction)
{
	const struct smp_request *request = &transaction->request;
	struct smp smp = {
		.method = request->handler->fill ? UMAD_METHOD_SET : UMAD_METHOD_GET,
		.attribute = request->attribute,
		.modifier = request->modifier,
		.tid = transaction->tid,
	};
	uint8_t bytes[MAX_SMP_DATA];

	if (transaction->detached) {
		smp.data = last_try_of(window, transaction).data;
		smp.data.bytes = memcpy(bytes, smp.data.bytes, smp.data.length);
	} else if (request->handler->fill) {
		union smp_data data;

		memset(&data, 0, sizeof(data));
		request->handler->fill(request, &data);
		smp.data = window->codec->encode(request->attribute, &data, bytes);
	}
	if (window->callbacks->m_key)
		smp.m_key =
			window->callbacks->m_key(window->callbacks, request, transaction->failures);
	transaction->length = window->codec->build_smp(transaction->mad, &smp, &transaction->path);
}

static void transmit(struct window *window, struct transaction *transaction, uint64_t now_us)
{
	struct dr_path path;

	if (!window->callbacks->route(window->callbacks, &transaction->request, &path)) {
		abandon(window, transaction);
		return;
	}
	/*
	 * On the same route a retry keeps its TID, so that a late reply to an earlier try counts.
	 */
	if (!transaction->was_sent || !dr_path_equal(&path, &transaction->path)) {
		renew_tid(window, transaction);
		transaction->has_raised_suspicion = transaction->was_cut = false;
	}
	transaction->path = path;
	build(window, transaction);

	struct mad_packet packet = {
		.address = { .lid = PERMISSIVE_LID },
		.bytes = transaction->mad,
		.length = transaction->length,
		.timeout_ms = timeout_ms_of(window, transaction),
	};
	bool failed = window->io->send(window->io, &packet) < 0;

	++*(transaction->request.handler->fill ? &window->counters.sets : &window->counters.gets);
	transaction->state = TRY_SENT;
	transaction->risk =
		queues_risk_of(&window->queues, &transaction->request, transaction->failures);
	window->congestion.outstanding[transaction->risk]++;
	window->retry_was_last[transaction->risk] = transaction->failures;
	/* A silent host is expected to stay silent, so its SMP does not count as load. */
	transaction->counts_in_window = transaction->risk != RISK_HIGH;
	window->congestion.in_window += transaction->counts_in_window;
	transaction->was_sent = true;
	transaction->sent_us = now_us;
	transaction->due_us =
		now_us + (failed ? FAILED_SEND_PAUSE_US
				 : MILLISECONDS(packet.timeout_ms) + BACKSTOP_MARGIN_US);
}

/* Starting requests */

/*
 * Whether a healthy agent may leave the Get unanswered. An agent forwards SMInfo to the SM process,
 * which may hang.
 */
static bool may_be_ignored(const struct smp_request *request)
{
	return !request->handler->fill &&
	       (request->handler->optional || request->attribute == UMAD_SM_ATTR_SM_INFO);
}

static bool may_join(const struct window *window, const struct smp_request *request,
		     const struct transaction *other)
{
	/* A Get that the agent may be ignoring must not block its other attributes. */
	if (!other ||
	    (may_be_ignored(&other->request) && request->attribute != other->request.attribute))
		return true;
	if (request->wait == WAIT_LONG || other->request.wait == WAIT_LONG ||
	    window->queues.targets[request->target].stats.timeout_level)
		return false;
	return request->attribute != other->request.attribute ||
	       !smp_modifier_equal(request->modifier, other->request.modifier) ||
	       !(request->handler->fill || other->request.handler->fill);
}

static bool may_begin(const struct window *window, enum risk risk)
{
	return congestion_has_room(&window->congestion, risk) &&
	       window->used_count < TRANSACTIONS - (risk == RISK_LOW ? 0 : SPARE_TRANSACTIONS);
}

/* The ready list has picked the target. That target's own queues are served round robin. */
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

static struct transaction *take_transaction(struct window *window)
{
	size_t word = 0;

	while (!~window->used[word])
		word++;

	size_t index = word * 64 + __builtin_ctzll(~window->used[word]);

	bitset_add(window->used, index);
	window->used_count++;
	return &window->transactions[index];
}

/* A target that cannot take a request now is enlisted again when one of its requests ends. */
static void start_request(struct window *window, struct backlog *winner, uint64_t now_us)
{
	struct agent *agent = winner->agent;
	struct backlog *backlog = choose_backlog(window, winner);

	queues_unlist(winner);
	if (!backlog) {
		queues_enlist(&window->queues, agent); /* Its risk has risen meanwhile. */
		return;
	}
	if ((agent->transactions[0] && agent->transactions[1]) ||
	    !may_join(window, queues_first(backlog),
		      agent->transactions[0] ?: agent->transactions[1]))
		return;

	struct transaction *transaction = take_transaction(window);

	transaction->request = queues_take(backlog);
	transaction->agent = agent;
	transaction->failures = 0;
	transaction->was_sent = transaction->detached = false;
	agent->transactions[agent->transactions[0] != NULL] = transaction;
	agent->next_queue = transaction->request.handler->queue + 1;
	queues_enlist(&window->queues, agent);
	transmit(window, transaction, now_us);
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

/* An overdue request still counts towards max_smps, but no longer towards the window's size. */
static void note_overdue(struct window *window, struct transaction *transaction)
{
	window->congestion.in_window -= transaction->counts_in_window;
	transaction->counts_in_window = false;
	if (transaction->request.target_kind == TARGET_UNKNOWN) {
		free_target_slot(transaction);
		queues_enlist(&window->queues, transaction->agent);
	}
}

/*
 * When to suspect the route of a WAIT_LONG request. The agent may be slow, but a dead link must be
 * found as soon as for any other request.
 */
static uint64_t suspicion_us(const struct window *window, const struct transaction *transaction)
{
	return transaction->state == TRY_SENT && transaction->request.wait == WAIT_LONG &&
			       !transaction->has_raised_suspicion
		       ? transaction->sent_us + MILLISECONDS(window->limits.timeout_ms)
		       : NO_DEADLINE;
}

static void check_timers(struct window *window, struct transaction *transaction, uint64_t now_us)
{
	if (transaction->state == TRY_UNWANTED)
		abandon(window, transaction);
	if (now_us >= suspicion_us(window, transaction))
		raise_suspicion(window, transaction);
	if (transaction->state == TRY_ABANDONED && now_us >= transaction->due_us) {
		free_transaction(window, transaction);
	} else if (transaction->state == TRY_SENT && now_us >= transaction->due_us) {
		renew_tid(window, transaction);
		time_out(window, transaction);
	} else if (transaction->state != TRY_DUE && now_us >= transaction->sent_us + IN_WINDOW_US) {
		note_overdue(window, transaction);
	}
}

static bool is_sendable(const struct window *window, const struct transaction *transaction,
			uint64_t now_us)
{
	return transaction->state == TRY_DUE && now_us >= transaction->due_us &&
	       congestion_has_room(&window->congestion,
				   queues_risk_of(&window->queues, &transaction->request,
						  transaction->failures));
}

/* When the window is nearly full, the retries to one dead node must not keep out first tries. */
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

static bool goes_before(const struct transaction *a, const struct transaction *b)
{
	return !a->agent->urgent != !b->agent->urgent ? a->agent->urgent : a->sent_us < b->sent_us;
}

/* Sends the retries that are due: the urgent ones first, then those that have waited longest. */
static void send_retries(struct window *window, bool yields_to_first_tries, uint64_t now_us)
{
	for (;;) {
		struct transaction *oldest = NULL;

		BITSET_FOREACH (i, window->used, TRANSACTIONS) {
			struct transaction *transaction = &window->transactions[i];

			if (is_sendable(window, transaction, now_us) &&
			    (!oldest || goes_before(transaction, oldest)) &&
			    !(yields_to_first_tries && !transaction->agent->urgent &&
			      is_first_try_due(window, queues_risk_of(&window->queues,
								      &transaction->request,
								      transaction->failures))))
				oldest = transaction;
		}
		if (!oldest)
			return;
		transmit(window, oldest, now_us);
	}
}

/* When the transaction next needs attention. NO_DEADLINE if it only waits for room. */
static uint64_t deadline_of(const struct window *window, const struct transaction *transaction,
			    uint64_t now_us)
{
	if (transaction->state == TRY_UNWANTED || is_sendable(window, transaction, now_us))
		return now_us;
	if (transaction->state == TRY_DUE)
		return now_us >= transaction->due_us ? NO_DEADLINE : transaction->due_us;
	return now_us < transaction->sent_us + IN_WINDOW_US
		       ? MIN(transaction->sent_us + IN_WINDOW_US, transaction->due_us)
		       : MIN(suspicion_us(window, transaction), transaction->due_us);
}

uint64_t window_run(struct window *window)
{
	uint64_t now_us = now_of(window), deadline = NO_DEADLINE;
	struct backlog *winner;

	if (now_us >= window->congestion.cut_until_us)
		window->congestion.cut_count = 0;
	if (window->congestion.cut_count)
		deadline = window->congestion.cut_until_us;
	BITSET_FOREACH (i, window->used, TRANSACTIONS)
		check_timers(window, &window->transactions[i], now_us);
	send_retries(window, true, now_us);
	while (window->congestion.in_window < window->congestion.size &&
	       (winner = next_ready(window)))
		start_request(window, winner, now_us);
	send_retries(window, false, now_us);
	BITSET_FOREACH (i, window->used, TRANSACTIONS)
		deadline = MIN(deadline, deadline_of(window, &window->transactions[i], now_us));
	return deadline;
}

/* Returns false, and does nothing, if the packet is not a valid reply to the request. */
static bool take_reply(struct window *window, struct transaction *transaction,
		       const struct mad_packet *packet)
{
	const struct codec *codec = window->codec;
	union smp_data data;
	struct smp reply;

	if (!codec->parse_smp(packet->bytes, packet->length, &reply) ||
	    !codec->answers(packet->bytes, transaction->mad) ||
	    (!reply.status && !codec->decode(reply.attribute, reply.data, &data)))
		return false;
	/* A busy status is not a refusal (IBA 13.4.7), so it is treated like a timeout. */
	if (reply.status & UMAD_STATUS_BUSY) {
		retry(window, transaction,
		      now_of(window) + MILLISECONDS(window->limits.timeout_ms));
		return true;
	}
	note_reply(window, transaction);
	if (transaction->failures && window->callbacks->m_key_worked)
		window->callbacks->m_key_worked(window->callbacks,
						last_try_of(window, transaction).m_key);
	if (reply.status)
		finish(window, transaction,
		       (struct smp_result){ SMP_REJECTED, .status = reply.status });
	else
		finish(window, transaction,
		       (struct smp_result){ SMP_ANSWERED, .data = &data,
					    .echoed_m_key = reply.m_key });
	return true;
}

void window_receive(struct window *window, const struct mad_packet *packet)
{
	uint32_t tid = window->codec->tid_of(packet);
	struct transaction *transaction = &window->transactions[tid % TRANSACTIONS];

	if (transaction->state == TRY_DUE || transaction->tid != tid)
		return;
	if (transaction->state == TRY_UNWANTED)
		abandon(window, transaction);
	if (transaction->state == TRY_ABANDONED)
		free_transaction(window, transaction);
	/*
	 * A wrong reply closes the kernel's transaction too, so the right one can no longer come.
	 */
	else if (packet->timed_out || !take_reply(window, transaction, packet))
		time_out(window, transaction);
}

/*
 * The SMP may have got through although its link is marked down. So it counts towards max_smps for
 * as long as its reply could still come.
 */
static void note_cut(struct window *window, const struct transaction *transaction)
{
	uint64_t reply_us = MAX(
		UINT64_C(1) << window->queues.targets[transaction->request.target].stats.reply_time,
		response_stats_median_us(&window->stats));
	uint64_t until_us = MIN(transaction->sent_us + PER_TARGET * reply_us, transaction->due_us);

	if (until_us <= now_of(window))
		return;
	window->congestion.cut_count++;
	window->congestion.cut_until_us = MAX(window->congestion.cut_until_us, until_us);
}

void window_reroute(struct window *window)
{
	struct window_callbacks *callbacks = window->callbacks;

	BITSET_FOREACH (i, window->used, TRANSACTIONS) {
		struct transaction *transaction = &window->transactions[i];
		struct dr_path path;

		if (transaction->state == TRY_DUE)
			continue;

		bool is_cut = callbacks->is_cut(callbacks, &transaction->path);
		/*
		 * A Set that is sent only once may have taken its own link down, and must not do so
		 * twice.
		 */
		bool is_final =
			transaction->request.handler->once && transaction->request.handler->fill;

		if (transaction->state == TRY_SENT &&
		    ((is_cut && is_final) ||
		     !callbacks->route(callbacks, &transaction->request, &path)))
			transaction->state = TRY_UNWANTED;
		/*
		 * A request is repeated only once on a route that seems cut. If the link is back, a
		 * try for each call of this function would be outstanding.
		 */
		if (!is_cut || (transaction->state == TRY_SENT && transaction->was_cut &&
				dr_path_equal(&path, &transaction->path)))
			continue;
		transaction->was_cut = true;
		note_cut(window, transaction);
		transaction->due_us = 0;
		if (transaction->state == TRY_SENT) {
			end_try(window, transaction);
			transaction->failures = 0;
			renew_tid(window, transaction);
		}
	}
}

static bool is_open_in(const struct transaction *transaction, enum smp_queue queue)
{
	return transaction->request.handler->queue == queue && transaction->state != TRY_ABANDONED;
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
	BITSET_FOREACH (i, window->used, TRANSACTIONS)
		window->transactions[i].detached |= is_open_in(&window->transactions[i], queue);
}

void window_cancel(struct window *window, enum smp_queue queue)
{
	BITSET_FOREACH (i, window->used, TRANSACTIONS)
		if (is_open_in(&window->transactions[i], queue))
			abandon(window, &window->transactions[i]);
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
