/*
 * The request window: queues directed-route SMPs by target, paces them, retries them, and matches
 * replies to them.
 *
 * VL15 has no flow control, so a target has at most two requests outstanding, and all together at
 * most max_smps. Within that, the total grows while replies return and halves on loss. Requests
 * that may well go unanswered get only a share of it, so silent nodes cannot hold up the others.
 * The window asks its callbacks for the route and the data at each try, so a retry takes the
 * current directed route and a queued request costs little memory. A Set is never outstanding at
 * the same time as another request for the same attribute and modifier, so their replies come in
 * the order in which they took effect.
 *
 * Callbacks run only inside window_run(), window_receive(), window_detach() and window_cancel().
 * They may call window_submit() and window_reroute().
 */
#pragma once

#include "mad/codec.h"
#include "mad/smp_request.h"

struct window_callbacks {
	/* Gives the directed route for a try. False if the request must not or cannot be sent. */
	bool (*route)(struct window_callbacks *callbacks, const struct smp_request *request,
		      struct dr_path *path);
	/* Whether a link on the path is known to be down, so that no reply can come by it. */
	bool (*is_cut)(struct window_callbacks *callbacks, const struct dr_path *path);
	/* Called when the first try on a directed route has timed out. */
	void (*suspect)(struct window_callbacks *callbacks, const struct smp_request *request);
	/* The M_Key to use after `failures` failed tries. May be NULL, for key 0. */
	uint64_t (*m_key)(struct window_callbacks *callbacks, const struct smp_request *request,
			  unsigned failures);
	/* A retry with this key was answered. May be NULL. */
	void (*m_key_worked)(struct window_callbacks *callbacks, uint64_t key);
};

struct window_limits {
	uint32_t max_smps;
	uint32_t timeout_ms; /* For a first try. Each retry waits longer by half of this. */
	uint32_t retries;
	/*
	 * The number of keys to try. An agent does not answer a wrong M_Key, so each key gets all
	 * the retries.
	 */
	uint32_t m_keys;
};

struct window_counters {
	uint64_t gets, sets, timeouts, completions;
};

struct window;

/* Borrows `io` and `callbacks`. */
struct window *window_create(struct sm_io *io, const struct codec *codec,
			     struct window_callbacks *callbacks, struct window_limits limits);
/* Drops what is pending, without callbacks. */
void window_destroy(struct window *window);
/*
 * For a second window on the same port: it takes its TIDs from the sequence of `first`, so every
 * reply can be given to both. `first` must outlive the window's last window_run().
 */
void window_share_tids(struct window *window, struct window *first);
void window_set_limits(struct window *window, struct window_limits limits);

/* Copies the request. A later window_run() sends it. */
void window_submit(struct window *window, const struct smp_request *request);
/* Sends what may be sent, and expires what is late. Returns when to call it again. */
uint64_t window_run(struct window *window);
/* Handles a response, or a request that the kernel returns as timed out. Ignores an unknown TID. */
void window_receive(struct window *window, const struct mad_packet *packet);
/*
 * Call this when window_callbacks would give other routes. Requests whose route is cut are sent
 * again at once. Those that have no route any more end as SMP_UNREACHABLE, even if a reply comes.
 */
void window_reroute(struct window *window);
/*
 * Ends the queue's unsent requests as SMP_UNREACHABLE. Those under way go on, but their retries
 * repeat the data that was sent and do not call `fill` again.
 */
void window_detach(struct window *window, enum smp_queue queue);
/* Ends every request of the queue as SMP_UNREACHABLE, also those that the callbacks submit. */
void window_cancel(struct window *window, enum smp_queue queue);
void window_cancel_all(struct window *window);

/* The number of requests, queued or under way, whose handler has not been called yet. */
size_t window_pending(const struct window *window, enum smp_queue queue);
size_t window_pending_at(const struct window *window, enum smp_queue queue, uint32_t index);
/* The first target with pending requests for which `test` holds, or NO_INDEX. */
uint32_t window_find_busy(const struct window *window, enum smp_queue queue,
			  bool (*test)(void *context, uint32_t target), void *context);
/* Whether the last try at the target went unanswered. */
bool window_is_silent(const struct window *window, uint32_t index);
/* Whether the target is silent, or takes many times as long to answer as most targets do. */
bool window_is_slow(const struct window *window, uint32_t index);
/* Whether the target has lately missed three tries almost in a row, or more than one in nine. */
bool window_misses_often(const struct window *window, uint32_t index);
/* Forgets how the target has answered so far, because it has restarted. */
void window_forget(struct window *window, uint32_t index);
struct window_counters window_counters(const struct window *window);

/* "no answer", or what the agent objected to. */
const char *smp_failure_text(const struct smp_result *result);
