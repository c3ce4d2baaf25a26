/* A Get or Set as its owner gives it to the request window (mad/window.h), and its result. */
#pragma once

#include "mad/sm_attributes.h"

enum smp_outcome {
	SMP_ANSWERED,
	/* The reply has a bad status. After a retry, the first try may have worked. */
	SMP_REJECTED,
	SMP_SILENT, /* A Set may or may not have been applied. */
	SMP_UNREACHABLE, /* No route, or cancelled. An earlier try may have arrived. */
};

struct smp_result {
	enum smp_outcome outcome;
	uint16_t status;
	const union smp_data *data; /* NULL unless it was answered. */
	const union smp_data *sent; /* The data of a Set's last try; NULL if there was none. */
	bool was_sent; /* At least one try of the Get or Set has left. */
	uint64_t echoed_m_key; /* In the answer's header. */
	bool detached; /* window_detach() was called while the request was under way. */
};

/*
 * The queues are served round robin, both overall and at each target, so that no kind of work can
 * starve another.
 */
enum smp_queue {
	QUEUE_DISCOVERY,
	QUEUE_TABLES, /* The switches' tables. */
	QUEUE_PORTS, /* Ports' settings, states and keys. */
	/* No round waits for these, and a timeout does not make their route suspect. */
	QUEUE_BACKGROUND,
	QUEUE_COUNT
};

struct smp_request;

struct smp_handler {
	/* Writes the data of a Set, which starts zeroed. NULL makes the request a Get. */
	void (*fill)(const struct smp_request *request, union smp_data *data);
	/* Called exactly once. The result's data is valid only during the call. */
	void (*done)(const struct smp_request *request, const struct smp_result *result);
	enum smp_queue queue;
	bool once; /* The request is never retried. */
	/*
	 * A healthy agent may ignore the attribute, so a timeout does not count against the agent.
	 */
	bool optional;
	/* When the window is full, all requests to the same target go ahead of other retries. */
	bool urgent;
	/* Picks the M_Key in place of window_callbacks.m_key. May be NULL. */
	uint64_t (*m_key)(const struct smp_request *request, unsigned failures);
};

enum smp_target_kind {
	TARGET_SWITCH,
	TARGET_HOST, /* Hosts often hang or reboot, so they get only a share of the window. */
	/*
	 * All the unidentified nodes behind one switch. They are different agents, so a request
	 * that is overdue makes way for the next.
	 */
	TARGET_UNKNOWN,
};

enum smp_wait {
	WAIT_USUAL,
	WAIT_LONG, /* At least a second, during which the target gets no other request. */
	WAIT_BRIEF, /* The Set takes down the link that its reply needs, so no reply is expected. */
};

struct smp_request {
	const struct smp_handler *handler;
	void *owner;
	uint32_t target; /* A small, dense number for the agent that answers. */
	struct smp_modifier modifier;
	uint32_t subject; /* For the owner's use; the sweep keeps a port index here. */
	/*
	 * For window_callbacks.route(). When a request times out for good, the queued requests with
	 * the same target and route fail with it.
	 */
	uint32_t route;
	uint16_t attribute;
	uint8_t target_kind; /* enum smp_target_kind */
	uint8_t wait; /* enum smp_wait */
};
