#include "daemon/control/call_queue.h"

#include <stdlib.h>

#include "daemon/loop.h"
#include "util/alloc.h"

static const struct timeval next_pass = { 0 }, one_second = { .tv_sec = 1 };

TAILQ_HEAD(call_list, queued_call);

struct call_queue {
	struct control_host *host;
	struct event *turn;
	struct call_list started; /* The calls whose reply is not complete yet, oldest first. */
	struct call_list turns;
};

void call_queue_add(struct call_queue *queue, struct queued_call *queued)
{
	if (TAILQ_EMPTY(&queue->turns))
		evtimer_add(queue->turn, &next_pass);
	TAILQ_INSERT_TAIL(&queue->turns, queued, in_turns);
	queued->has_turn = true;
}

static void end_call(struct queued_call *queued)
{
	call_end(&queued->call);
	loop_free(queued->second);
	queued->second = NULL;
}

void call_queue_remove(struct call_queue *queue, struct queued_call *queued)
{
	if (queued->is_started)
		TAILQ_REMOVE(&queue->started, queued, in_started);
	if (queued->has_turn)
		TAILQ_REMOVE(&queue->turns, queued, in_turns);
	queued->is_started = queued->has_turn = false;
	end_call(queued);
	reply_release(&queued->call.reply);
}

static void give_up(struct call_queue *queue, struct queued_call *queued)
{
	call_queue_remove(queue, queued);
	queued->carrier->drop(queued);
}

static void on_second_waited(evutil_socket_t fd, short what, void *arg)
{
	struct queued_call *queued = arg;
	struct call_queue *queue = queued->queue;

	if (queued->carrier->has_hung_up(queued)) {
		give_up(queue, queued);
	} else if (++queued->waited_seconds < CALL_WAIT_SECONDS) {
		evtimer_add(queued->second, &one_second);
		queue->host->wake(queue->host); /* A command may be waiting for time to pass. */
	} else {
		reply_refuse(&queued->call.reply, ERROR_TIMEOUT,
			     "not finished after %d seconds; see the status", CALL_WAIT_SECONDS);
		end_call(queued);
		call_queue_add(queue, queued);
	}
}

/*
 * Returns the view that the reply of `queued` holds, or NULL if its caller's permissions differ
 * from those of `peer`'s caller.
 */
static const struct view *view_held(const struct queued_call *queued,
				    const struct queued_call *peer)
{
	return queued->caller.permissions == peer->caller.permissions ? queued->call.reply.view
								      : NULL;
}

/*
 * A reply that is read slowly keeps its view alive, and with the view a whole set of LFTs. If too
 * many different views are held, the clients that hold the oldest are dropped. Callers are counted
 * by their permissions, so that an ordinary user cannot have root's replies dropped.
 */
static void limit_views(struct call_queue *queue, const struct queued_call *newest)
{
	const struct view *views[CALL_MAX_VIEWS + 1];
	struct queued_call *queued;
	size_t count = 0;

	TAILQ_FOREACH (queued, &queue->started, in_started) {
		const struct view *view = view_held(queued, newest);
		size_t same = 0;

		while (same < count && views[same] != view)
			same++;
		if (view && same == count && count < ARRAY_SIZE(views))
			views[count++] = view;
	}
	if (count <= CALL_MAX_VIEWS)
		return;
	for (struct queued_call *next = TAILQ_FIRST(&queue->started); (queued = next);) {
		next = TAILQ_NEXT(queued, in_started);
		if (queued != newest && view_held(queued, newest) == views[0])
			give_up(queue, queued);
	}
}

static void start(struct call_queue *queue, struct queued_call *queued)
{
	queued->queue = queue;
	queued->call = (struct call){ .host = queue->host };
	queued->is_started = true;
	TAILQ_INSERT_TAIL(&queue->started, queued, in_started);
	queued->carrier->start(queued);
	limit_views(queue, queued);
	if (queued->call.finish) {
		queued->waited_seconds = 0;
		queued->second = loop_timer(queue->host->base, on_second_waited, queued);
		evtimer_add(queued->second, &one_second);
	} else {
		end_call(queued);
	}
}

static void on_turn(evutil_socket_t fd, short what, void *arg)
{
	struct call_queue *queue = arg;
	struct queued_call *queued = TAILQ_FIRST(&queue->turns);

	if (!queued)
		return;
	TAILQ_REMOVE(&queue->turns, queued, in_turns);
	queued->has_turn = false;
	if (!TAILQ_EMPTY(&queue->turns))
		evtimer_add(queue->turn, &next_pass);

	if (!queued->is_started)
		start(queue, queued);
	if (queued->call.finish)
		return;

	bool is_last = reply_write_piece(&queued->call.reply, queued->output);

	if (is_last)
		call_queue_remove(queue, queued);
	queued->carrier->send(queued, is_last);
}

void call_queue_poll(struct call_queue *queue)
{
	struct queued_call *queued;

	TAILQ_FOREACH (queued, &queue->started, in_started) {
		if (queued->call.finish && queued->call.finish(&queued->call)) {
			end_call(queued);
			call_queue_add(queue, queued);
		}
	}
}

struct call_queue *call_queue_create(struct control_host *host)
{
	struct call_queue *queue = xcalloc(1, sizeof(*queue));

	queue->host = host;
	queue->turn = loop_timer(host->base, on_turn, queue);
	TAILQ_INIT(&queue->started);
	TAILQ_INIT(&queue->turns);
	return queue;
}

void call_queue_destroy(struct call_queue *queue)
{
	if (!queue)
		return;
	loop_free(queue->turn);
	free(queue);
}

struct control_host *call_queue_host(const struct call_queue *queue)
{
	return queue->host;
}
