/*
 * The request window: queues directed-route SMPs by target, paces them, retries them, and matches
 * replies to them.
 *
 * VL15 has no flow control, so a target gets at most two requests at once, and the total grows
 * while replies return and halves on loss. A request that is long overdue stops counting towards
 * the total, so silent nodes do not hold up the others. Route and payload are asked for at each
 * try, so a retry takes a mended route and a queued request costs little memory.
 *
 * Callbacks run only inside window_run(), window_receive() and window_cancel(). They may submit.
 */
#pragma once

#include "mad/io.h"
#include "mad/smp.h"

enum smp_outcome {
	SMP_ANSWERED,
	SMP_REJECTED, /* With a status. After a retry, the first try may still have worked. */
	SMP_SILENT, /* A Set may or may not have been applied. */
	SMP_UNREACHABLE, /* No route, or cancelled. An earlier try may have arrived. */
};

struct smp_result {
	enum smp_outcome outcome;
	uint16_t status;
	const uint8_t *data; /* SMP_DATA_SIZE bytes if answered; otherwise NULL. */
	const uint8_t *sent; /* The data of the last try, or NULL if there was none. */
};

struct smp_request;

struct smp_handler {
	/* Makes the request a Set: writes its data, which starts zeroed. */
	void (*fill)(const struct smp_request *request, uint8_t *data);
	/* Called exactly once. */
	void (*done)(const struct smp_request *request, const struct smp_result *result);
	bool background; /* Nobody waits for it, and its silence says nothing about congestion. */
	bool once; /* Never retried. */
};

struct smp_request {
	const struct smp_handler *handler;
	void *owner;
	uint32_t target; /* A small, dense number for the agent that answers. */
	uint32_t modifier;
	uint32_t subject; /* The owner's. */
	uint16_t attribute;
	uint8_t route; /* The host's; requests that agree in this and the target share a fate. */
};

struct window_host {
	/* Returns false if the request must not, or cannot, be sent. */
	bool (*route)(struct window_host *host, const struct smp_request *request,
		      struct dr_path *path);
	/* The M_Key for a try that follows so many failures. May be NULL, for key 0. */
	uint64_t (*m_key)(struct window_host *host, const struct smp_request *request,
			  unsigned failures);
	/* A retry with this key was answered. May be NULL. */
	void (*m_key_worked)(struct window_host *host, uint64_t key);
	/* A first try went unanswered. */
	void (*suspect)(struct window_host *host, const struct smp_request *request);
};

struct window_limits {
	uint32_t max_smps, timeout_ms, retries;
};

struct window_counters {
	uint64_t gets, sets, timeouts, completions;
};

struct window;

/* Borrows `io` and `host`. */
struct window *window_create(struct sm_io *io, struct window_host *host,
			     struct window_limits limits);
/* Drops what is pending, without callbacks. */
void window_destroy(struct window *window);
void window_set_limits(struct window *window, struct window_limits limits);

/* Copies the request. It is sent by a later window_run(). */
void window_submit(struct window *window, const struct smp_request *request);
/* Sends what may be sent, and expires what is late. Returns when to call it again. */
uint64_t window_run(struct window *window);
/* Takes a response, or a request of ours that timed out. Strangers are ignored. */
void window_receive(struct window *window, const struct mad_packet *packet);
/* Routes have changed: requests that wait on an old one are sent again at once. */
void window_reroute(struct window *window);
/* Ends every request as SMP_UNREACHABLE, also those that the callbacks submit. */
void window_cancel(struct window *window);

/* Requests that are not done, background ones aside. */
size_t window_pending(const struct window *window);
struct window_counters window_counters(const struct window *window);
