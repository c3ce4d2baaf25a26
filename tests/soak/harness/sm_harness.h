/*
 * A manager on an emulated host, in virtual time. It is weftd's shell in small: it registers as
 * weftd does, holds issm, and finds its device again when that has been away.
 */
#pragma once

#include "daemon/manager/manager.h"
#include "sim/kernel/kernel.h"
#include "util/rng.h"

struct sm_harness_tap {
	/* May change a packet before the manager gets it. */
	void (*receive)(struct sm_harness_tap *tap, uint8_t *mad, size_t length);
	/* Sees what the manager sends. May be NULL. */
	void (*send)(struct sm_harness_tap *tap, const uint8_t *mad);
	/* May change that on its way. May be NULL. */
	void (*spoil)(struct sm_harness_tap *tap, uint8_t *mad);
};

/* One of weftd's worker threads. A job's work() and done() come at separate, random moments. */
struct sm_harness_worker {
	struct sm_harness *harness;
	uint64_t max_job_ns; /* From a job's turn until its done(). A test may change it. */
	struct sim_timer timer;
	struct sm_harness_job *jobs; /* In order. The first `worked` wait only for their done(). */
	size_t count, capacity, worked;
};

struct sm_harness {
	struct sim *sim;
	struct sim_kernel *kernel;
	uint32_t port;
	struct config *config;
	struct config *next_config; /* Of a reload that is being stored. */
	struct manager *manager; /* NULL while it is stopped. */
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

/* Takes `config` over. The rider starts stopped. */
struct sm_harness *sm_harness_create(struct sim *sim, struct sim_kernel *kernel, uint32_t port,
				     struct config *config, uint64_t seed);
void sm_harness_destroy(struct sm_harness *harness);
void sm_harness_start(struct sm_harness *harness);
/* The manager says nothing to anybody, but stores all that it has. */
void sm_harness_stop(struct sm_harness *harness);
/* As a kill or a power cut: the writes that have not been made yet never are. */
void sm_harness_crash(struct sm_harness *harness);
/* As SIGSTOP and SIGCONT: its kernel goes on, and queues what arrives. */
void sm_harness_freeze(struct sm_harness *harness, bool frozen);
/* Takes `config` over, as a reload. With a state directory, that ends later. */
void sm_harness_configure(struct sm_harness *harness, struct config *config);
/* After any direct call into the manager. */
void sm_harness_wake(struct sm_harness *harness);
