/* A Get or Set as its owner gives it to the request window (mad/window.h), and its result. */
#pragma once

#include "mad/sm_attributes.h"

enum smp_outcome {
	SMP_ANSWERED,
	SMP_REJECTED, /* With a status. After a retry, the first try may still have worked. */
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
	bool detached; /* By window_detach(), while it was under way. */
};

/* The queues take turns, in all and at each target, so that no kind of work can starve another. */
enum smp_queue {
	QUEUE_DISCOVERY,
	QUEUE_TABLES, /* The switches' tables. */
	QUEUE_PORTS, /* Ports' settings, states and keys. */
	QUEUE_BACKGROUND, /* Nobody waits for it, and its silence raises no suspicion. */
	QUEUE_COUNT
};

struct smp_request;

struct smp_handler {
	/* Makes the request a Set: writes its data, which starts zeroed. */
	void (*fill)(const struct smp_request *request, union smp_data *data);
	/* Called exactly once. */
	void (*done)(const struct smp_request *request, const struct smp_result *result);
	enum smp_queue queue;
	bool once; /* Never retried. */
	bool optional; /* A sound agent may ignore it, so silence says nothing about the agent. */
	bool urgent; /* Where room is short, all that its target is asked goes before other retries.
		      */
	/* In place of the window_host's choice. May be NULL. */
	uint64_t (*m_key)(const struct smp_request *request, unsigned failures);
};

enum smp_target_kind {
	TARGET_SWITCH,
	TARGET_HOST, /* Hosts hang and reboot all the time. */
	/* Whatever lies behind one switch. A request that is overdue there makes way for the next.
	 */
	TARGET_UNKNOWN,
};

enum smp_wait {
	WAIT_USUAL,
	WAIT_LONG, /* At least a second, and it has its target to itself meanwhile. */
	WAIT_BRIEF, /* It takes its own link down, so a reply is welcome but not expected. */
};

struct smp_request {
	const struct smp_handler *handler;
	void *owner;
	uint32_t target; /* A small, dense number for the agent that answers. */
	struct smp_modifier modifier;
	uint32_t subject; /* The owner's. */
	uint32_t route; /* The host's; requests that agree in this and the target share a fate. */
	uint16_t attribute;
	uint8_t target_kind; /* enum smp_target_kind */
	uint8_t wait; /* enum smp_wait */
};
