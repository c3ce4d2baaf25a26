/*
 * Runs weftd's manager on an emulated host, in virtual time. The harness replaces weftd's event
 * loop, worker threads and umad port. It registers the same agents as weftd, holds issm, and
 * reopens the device after a removal.
 */
#pragma once

#include "daemon/manager/manager.h"
#include "sim/kernel/kernel.h"
#include "util/rng.h"

struct sm_harness_tap {
	/* May change a packet before the manager gets it. */
	void (*receive)(struct sm_harness_tap *tap, uint8_t *mad, size_t length);
	/* Sees each packet that the manager sends. May be NULL. */
	void (*send)(struct sm_harness_tap *tap, const uint8_t *mad);
	/* May change a packet that the manager has sent. May be NULL. */
	void (*corrupt)(struct sm_harness_tap *tap, uint8_t *mad);
};

/* Stands in for a worker thread. A job's work() and done() run at separate, random times. */
struct sm_harness_worker {
	struct sm_harness *harness;
	uint64_t max_job_ns; /* The longest that a job takes, once started. A test may change it. */
	struct sim_timer timer;
	struct sm_harness_job *jobs; /* In order. The first `worked` wait only for their done(). */
	size_t count, capacity, worked;
};

struct sm_harness {
	struct sim *sim;
	struct sim_kernel *kernel;
	uint32_t port;
	struct config *config;
	/* The configuration of a reload that is waiting for the disk. */
	struct config *next_config;
	struct manager *manager; /* NULL while the manager is stopped. */
	struct sm_harness_tap *tap; /* Borrowed; may be NULL. */
	bool frozen;

	struct sm_io io;
	struct rng rng;
	struct sim_reader reader;
	struct sim_file *umad, *issm;
	int agents[4];
	struct sim_timer wake;
	struct sm_harness_worker worker, background, disk;
	uint64_t opened_ns, reopen_ns;
	unsigned runs_at_once;
	uint64_t last_run_ns;
};

/* Takes ownership of `config`. The manager is not started. */
struct sm_harness *sm_harness_create(struct sim *sim, struct sim_kernel *kernel, uint32_t port,
				     struct config *config, uint64_t seed);
void sm_harness_destroy(struct sm_harness *harness);
void sm_harness_start(struct sm_harness *harness);
/* Stops the manager without a handover, after all its writes to the disk have finished. */
void sm_harness_stop(struct sm_harness *harness);
/* Like SIGKILL or a power cut: writes that have not reached the disk are lost. */
void sm_harness_crash(struct sm_harness *harness);
/* Like SIGSTOP and SIGCONT. The emulated kernel keeps running, and queues what arrives. */
void sm_harness_freeze(struct sm_harness *harness, bool frozen);
/* Reloads with `config`, and takes ownership. With a state directory, the reload finishes later. */
void sm_harness_configure(struct sm_harness *harness, struct config *config);
/* Schedules a turn of the manager's loop. Call this after any direct call into the manager. */
void sm_harness_wake(struct sm_harness *harness);
