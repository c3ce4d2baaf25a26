/*
 * Shares the event loop among the clients of all carriers, and waits for their commands to end.
 *
 * Each pass of the loop gives one client one turn, in which at most one request is started and one
 * piece of a reply is made. So busy clients cannot crowd out the fabric's traps and SA queries. A
 * carrier, such as the control socket, only reads requests and sends the pieces.
 */
#pragma once

#include <sys/queue.h>

#include "daemon/control/call.h"

/* weftctl(8) states these limits. */
enum {
	CALL_WAIT_SECONDS = 600, /* The longest time that a command may take to finish. */
	/*
	 * The most views that unsent replies may keep alive. Callers with different permissions are
	 * counted separately.
	 */
	CALL_MAX_VIEWS = 4,
};

struct queued_call;

/* The callbacks that a carrier provides to the queue. */
struct carrier {
	/* The request's turn has come: call call_start(), or refuse with reply_refuse(). */
	void (*start)(struct queued_call *queued);
	/*
	 * A piece of the reply has been added to `output`. Once that has been sent, ask for the
	 * next piece with call_queue_add(). After the last piece the queue has forgotten the call.
	 */
	void (*send)(struct queued_call *queued, bool is_last);
	/* Asked once a second while the command waits. */
	bool (*has_hung_up)(struct queued_call *queued);
	/* The queue has given the call up and forgotten it. Close the connection. */
	void (*drop)(struct queued_call *queued);
};

/*
 * A carrier embeds this in each connection, and reuses it for one request after another. The
 * carrier sets the first three fields, owns `output`, and zeroes the rest.
 */
struct queued_call {
	const struct carrier *carrier;
	struct caller caller;
	struct evbuffer *output;
	struct call call;

	/* The remaining fields are private to the queue. */
	struct call_queue *queue;
	TAILQ_ENTRY(queued_call) in_started, in_turns;
	bool is_started, has_turn;
	struct event *second; /* A timer that fires each second while the command waits. */
	unsigned waited_seconds;
};

/* Borrows `host`. */
struct call_queue *call_queue_create(struct control_host *host);
/* Close the carriers first. Accepts NULL. */
void call_queue_destroy(struct call_queue *queue);
struct control_host *call_queue_host(const struct call_queue *queue);
/* Asks for a turn: to start a request that has arrived whole, or for the next piece of a reply. */
void call_queue_add(struct call_queue *queue, struct queued_call *queued);
/* Forgets the call in whatever stage it is. Call this before freeing a connection. */
void call_queue_remove(struct call_queue *queue, struct queued_call *queued);
/* Call after each manager_run(), to let waiting commands finish. It is cheap if none waits. */
void call_queue_poll(struct call_queue *queue);
