#include "mad/window.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/bitset.h"
#include "util/guid_map.h"

enum {
	PER_TARGET = 2,
	FIRST_WINDOW = 4, /* What OpenSM has always kept in flight. */
	FLIGHTS = 128, /* The kernel's send queue; also the low bits of a TID. */
};

#define OVERDUE_US MILLISECONDS(20)
#define FAILED_SEND_PAUSE_US MILLISECONDS(20)
/* The kernel reports a timeout, but not every failure to send. */
#define BACKSTOP_MARGIN_US MILLISECONDS(250)

struct queued {
	struct smp_request request;
	struct queued *next;
};

struct target {
	struct queued *last; /* Of a ring, so last->next is the first. */
	uint32_t next_ready;
	uint8_t in_flight;
	bool ready;
};

struct flight {
	struct smp_request request;
	uint8_t mad[MAD_SIZE];
	struct dr_path path;
	uint64_t sent_us;
	uint64_t due_us; /* When to give up waiting or, if not `waiting`, to send. */
	uint32_t tid;
	uint8_t failures;
	bool waiting, was_sent;
	bool counted; /* Towards the total. */
};

struct window {
	struct sm_io *io;
	struct window_host *host;
	struct window_limits limits;
	struct window_counters counters;

	struct target *targets;
	size_t target_capacity;
	uint32_t first_ready, last_ready;
	size_t pending;

	struct flight flights[FLIGHTS];
	uint64_t used[BITSET_WORDS(FLIGHTS)];
	uint32_t serial, counted;

	uint32_t size, replies_at_size;
	bool has_shrunk;
	uint64_t shrunk_us;
};

struct window *window_create(struct sm_io *io, struct window_host *host,
			     struct window_limits limits)
{
	struct window *window = xcalloc(1, sizeof(*window));

	window->io = io;
	window->host = host;
	window->first_ready = NO_INDEX;
	window->size = FIRST_WINDOW;
	window_set_limits(window, limits);
	return window;
}

void window_set_limits(struct window *window, struct window_limits limits)
{
	window->limits = limits;
	window->size = MIN(window->size, limits.max_smps);
}

/* Queues */

static void offer_turn(struct window *window, uint32_t index)
{
	struct target *target = &window->targets[index];

	if (target->ready || !target->last || target->in_flight >= PER_TARGET)
		return;
	target->ready = true;
	target->next_ready = NO_INDEX;
	if (window->first_ready == NO_INDEX)
		window->first_ready = index;
	else
		window->targets[window->last_ready].next_ready = index;
	window->last_ready = index;
}

static void enqueue(struct target *target, struct queued *entry)
{
	entry->next = target->last ? target->last->next : entry;
	if (target->last)
		target->last->next = entry;
	target->last = entry;
}

static struct queued *dequeue(struct target *target)
{
	struct queued *first = target->last->next;

	if (first == target->last)
		target->last = NULL;
	else
		target->last->next = first->next;
	return first;
}

void window_submit(struct window *window, const struct smp_request *request)
{
	struct queued *entry = xcalloc(1, sizeof(*entry));

	entry->request = *request;
	GROW(window->targets, window->target_capacity, request->target + 1);
	enqueue(&window->targets[request->target], entry);
	window->pending += !request->handler->background;
	offer_turn(window, request->target);
}

static void complete(struct window *window, const struct smp_request *request,
		     const struct smp_result *result)
{
	window->pending -= !request->handler->background;
	window->counters.completions++;
	request->handler->done(request, result);
}

/* Ends what is queued for a target: all of it, or what would share the fate of `like`. */
static void fail_queued(struct window *window, uint32_t index, const struct smp_request *like,
			enum smp_outcome outcome)
{
	struct target old = window->targets[index];

	window->targets[index].last = NULL;
	while (old.last) {
		struct queued *entry = dequeue(&old);

		if (like && (entry->request.route != like->route ||
			     (like->handler->background && !entry->request.handler->background))) {
			enqueue(&window->targets[index], entry);
			continue;
		}
		complete(window, &entry->request, &(struct smp_result){ .outcome = outcome });
		free(entry);
	}
	offer_turn(window, index);
}

/* The total */

static void uncount(struct window *window, struct flight *flight)
{
	window->counted -= flight->counted;
	flight->counted = false;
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
static void narrow(struct window *window, const struct flight *lost)
{
	if (window->has_shrunk && lost->sent_us <= window->shrunk_us)
		return;
	window->size = MAX(window->size / 2, 1);
	window->replies_at_size = 0;
	window->has_shrunk = true;
	window->shrunk_us = window->io->now_us(window->io);
}

/* Flights */

static void land(struct window *window, struct flight *flight, struct smp_result result)
{
	uint32_t index = flight->request.target;

	result.sent = flight->was_sent ? flight->mad + SMP_DATA : NULL;
	uncount(window, flight);
	window->targets[index].in_flight--;
	if (result.outcome == SMP_SILENT && !flight->request.handler->once)
		fail_queued(window, index, &flight->request, SMP_SILENT);
	complete(window, &flight->request, &result);
	bitset_remove(window->used, flight - window->flights);
	offer_turn(window, index);
}

/* The kernel refuses a TID that it may still be waiting on. */
static void renew_tid(struct window *window, struct flight *flight)
{
	flight->tid = ++window->serial * FLIGHTS + (flight - window->flights);
}

static void resend_at(struct window *window, struct flight *flight, uint64_t when_us)
{
	uncount(window, flight);
	flight->waiting = false;
	flight->due_us = when_us;
}

static void retry(struct window *window, struct flight *flight, uint64_t when_us)
{
	if (!flight->request.handler->once && flight->failures++ < window->limits.retries)
		resend_at(window, flight, when_us);
	else
		land(window, flight, (struct smp_result){ .outcome = SMP_SILENT });
}

static void lose(struct window *window, struct flight *flight)
{
	window->counters.timeouts++;
	if (!flight->failures && !flight->request.handler->background) {
		narrow(window, flight);
		window->host->suspect(window->host, &flight->request);
	}
	retry(window, flight, 0);
}

static void transmit(struct window *window, struct flight *flight, uint64_t now_us)
{
	const struct smp_request *request = &flight->request;
	bool is_set = request->handler->fill;
	struct dr_path path;

	if (!window->host->route(window->host, request, &path)) {
		land(window, flight, (struct smp_result){ .outcome = SMP_UNREACHABLE });
		return;
	}
	/* On the same route a retry keeps its TID, so that a late reply still counts. */
	if (!flight->was_sent || !dr_path_equal(&path, &flight->path))
		renew_tid(window, flight);
	smp_build(flight->mad, is_set ? UMAD_METHOD_SET : UMAD_METHOD_GET, request->attribute,
		  request->modifier, flight->tid, &path);
	if (window->host->m_key)
		put64(flight->mad + SMP_M_KEY,
		      window->host->m_key(window->host, request, flight->failures));
	if (is_set)
		request->handler->fill(request, flight->mad + SMP_DATA);

	struct mad_packet packet = {
		.address = { .lid = PERMISSIVE_LID },
		.bytes = flight->mad,
		.length = MAD_SIZE,
		.timeout_ms = window->limits.timeout_ms,
	};
	bool failed = window->io->send(window->io, &packet) < 0;

	++*(is_set ? &window->counters.sets : &window->counters.gets);
	flight->path = path;
	flight->waiting = flight->was_sent = true;
	flight->sent_us = now_us;
	flight->due_us = now_us + (failed ? FAILED_SEND_PAUSE_US
					  : MILLISECONDS(packet.timeout_ms) + BACKSTOP_MARGIN_US);
}

static struct flight *free_flight(struct window *window)
{
	for (size_t word = 0; word < ARRAY_SIZE(window->used); word++)
		if (~window->used[word])
			return &window->flights[word * 64 + __builtin_ctzll(~window->used[word])];
	return NULL;
}

static void launch_ready(struct window *window, uint64_t now_us)
{
	struct flight *flight;

	while (window->first_ready != NO_INDEX && window->counted < window->size &&
	       (flight = free_flight(window))) {
		uint32_t index = window->first_ready;
		struct target *target = &window->targets[index];

		window->first_ready = target->next_ready;
		target->ready = false;
		if (!target->last)
			continue;

		struct queued *entry = dequeue(target);

		flight->request = entry->request;
		flight->failures = 0;
		flight->was_sent = false;
		/* A ping of the presumed dead, whose sender sets its pace. */
		flight->counted =
			!(entry->request.handler->once && entry->request.handler->background);
		free(entry);
		window->counted += flight->counted;
		target->in_flight++;
		bitset_add(window->used, flight - window->flights);
		offer_turn(window, index);
		transmit(window, flight, now_us);
	}
}

static void expire(struct window *window, struct flight *flight, uint64_t now_us)
{
	if (now_us >= flight->due_us && flight->waiting) {
		renew_tid(window, flight);
		lose(window, flight);
	} else if (now_us >= flight->due_us) {
		transmit(window, flight, now_us);
	} else if (now_us >= flight->sent_us + OVERDUE_US) {
		uncount(window, flight);
	}
}

uint64_t window_run(struct window *window)
{
	uint64_t now_us = window->io->now_us(window->io), deadline = NO_DEADLINE;

	BITSET_FOREACH (i, window->used, FLIGHTS)
		expire(window, &window->flights[i], now_us);
	launch_ready(window, now_us);
	BITSET_FOREACH (i, window->used, FLIGHTS) {
		const struct flight *flight = &window->flights[i];

		deadline = MIN(deadline, flight->due_us);
		if (flight->counted && window->first_ready != NO_INDEX)
			deadline = MIN(deadline, flight->sent_us + OVERDUE_US);
	}
	return deadline;
}

static void take_reply(struct window *window, struct flight *flight, const uint8_t *mad)
{
	uint16_t status = smp_status(mad);

	/* Busy is no refusal: it gets as long to pass as silence does, and ends the same. */
	if (status & UMAD_STATUS_BUSY) {
		retry(window, flight,
		      window->io->now_us(window->io) + MILLISECONDS(window->limits.timeout_ms));
		return;
	}
	widen(window);
	if (flight->failures && window->host->m_key_worked)
		window->host->m_key_worked(window->host, get64(flight->mad + SMP_M_KEY));
	if (status)
		land(window, flight, (struct smp_result){ SMP_REJECTED, .status = status });
	else
		land(window, flight, (struct smp_result){ SMP_ANSWERED, .data = mad + SMP_DATA });
}

void window_receive(struct window *window, const struct mad_packet *packet)
{
	uint32_t tid = get32(packet->bytes + MAD_TID_LOW);
	struct flight *flight = &window->flights[tid % FLIGHTS];

	if (!bitset_has(window->used, tid % FLIGHTS) || !flight->waiting || flight->tid != tid)
		return;
	/* The kernel has closed the transaction on a wrong reply too, so nothing more will come. */
	if (packet->timed_out || packet->length < MAD_SIZE ||
	    !smp_answers(packet->bytes, flight->mad))
		lose(window, flight);
	else
		take_reply(window, flight, packet->bytes);
}

void window_reroute(struct window *window)
{
	BITSET_FOREACH (i, window->used, FLIGHTS) {
		struct flight *flight = &window->flights[i];
		struct dr_path path;

		if (window->host->route(window->host, &flight->request, &path) &&
		    dr_path_equal(&path, &flight->path))
			continue;
		if (flight->request.handler->once && flight->request.handler->fill)
			continue;
		flight->failures = 0;
		renew_tid(window, flight);
		resend_at(window, flight, 0);
	}
}

void window_cancel(struct window *window)
{
	BITSET_FOREACH (i, window->used, FLIGHTS)
		land(window, &window->flights[i],
		     (struct smp_result){ .outcome = SMP_UNREACHABLE });
	while (window->first_ready != NO_INDEX) {
		uint32_t index = window->first_ready;

		window->first_ready = window->targets[index].next_ready;
		window->targets[index].ready = false;
		fail_queued(window, index, NULL, SMP_UNREACHABLE);
	}
}

void window_destroy(struct window *window)
{
	for (size_t i = 0; i < window->target_capacity; i++)
		while (window->targets[i].last)
			free(dequeue(&window->targets[i]));
	free(window->targets);
	free(window);
}

size_t window_pending(const struct window *window)
{
	return window->pending;
}

struct window_counters window_counters(const struct window *window)
{
	return window->counters;
}
