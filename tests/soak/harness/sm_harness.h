/*
 * A manager on an emulated host, in virtual time. It is weftd's shell in small: it registers as
 * weftd does, holds issm, and finds its device again when that has been away.
 */
#pragma once

#include "daemon/manager/manager.h"
#include "sim/kernel/kernel.h"
#include "util/rng.h"

struct rider_tap {
	/* May change a packet before the manager gets it. */
	void (*receive)(struct rider_tap *tap, uint8_t *mad, size_t length);
	/* Sees what the manager sends. May be NULL. */
	void (*send)(struct rider_tap *tap, const uint8_t *mad);
	/* May change that on its way. May be NULL. */
	void (*spoil)(struct rider_tap *tap, uint8_t *mad);
};

/* One of weftd's worker threads. A job's work() and done() come at separate, random moments. */
struct rider_worker {
	struct rider *rider;
	uint64_t max_job_ns; /* From a job's turn until its done(). A test may change it. */
	struct sim_timer timer;
	struct rider_job *jobs; /* In order. The first `worked` wait only for their done(). */
	size_t count, capacity, worked;
};

struct rider {
	struct sim *sim;
	struct sim_kernel *kernel;
	uint32_t port;
	struct config *config;
	struct config *next_config; /* Of a reload that is being stored. */
	struct manager *manager; /* NULL while it is stopped. */
	struct rider_tap *tap; /* Borrowed; may be NULL. */
	bool frozen;

	struct sm_io io;
	struct rng rng;
	struct sim_reader reader;
	struct sim_file *umad, *issm;
	int agents[4];
	struct sim_timer wake;
	struct rider_worker worker, background, disk;
	uint64_t opened_ns, reopen_ns;
	unsigned runs_at_once;
	uint64_t last_run_ns;
};

/* Takes `config` over. The rider starts stopped. */
struct rider *rider_create(struct sim *sim, struct sim_kernel *kernel, uint32_t port,
			   struct config *config, uint64_t seed);
void rider_destroy(struct rider *rider);
void rider_start(struct rider *rider);
/* The manager says nothing to anybody, but stores all that it has. */
void rider_stop(struct rider *rider);
/* As a kill or a power cut: the writes that have not been made yet never are. */
void rider_crash(struct rider *rider);
/* As SIGSTOP and SIGCONT: its kernel goes on, and queues what arrives. */
void rider_freeze(struct rider *rider, bool frozen);
/* Takes `config` over, as a reload. With a state directory, that ends later. */
void rider_configure(struct rider *rider, struct config *config);
/* After any direct call into the manager. */
void rider_wake(struct rider *rider);
