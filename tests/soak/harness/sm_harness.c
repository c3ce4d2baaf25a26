#include "tests/soak/harness/sm_harness.h"

#include <assert.h>
#include <errno.h>
#include <infiniband/umad_sa.h>
#include <stdlib.h>
#include <sys/param.h>

#include "mad/umad/umad_address.h"
#include "util/alloc.h"

enum { LID_ROUTED, DIRECTED, ADMINISTRATION, PERFORMANCE };
enum {
	MAX_JOB_MS = 20,
	MAX_WRITE_MS = 10,
	MAX_BACKGROUND_JOB_MS = 3000,
	MAX_RUNS_AT_ONCE = 100000
};

struct sm_harness_job {
	struct sm_job *job;
	uint64_t work_ns, done_ns;
};

static struct sim_clock *clock_of(const struct sm_harness *harness)
{
	return sim_clock(harness->sim);
}

void sm_harness_wake(struct sm_harness *harness)
{
	sim_timer_set(clock_of(harness), &harness->wake, 0);
}

/* The manager's struct sm_io */

static uint64_t now_us(struct sm_io *io)
{
	return clock_of(CONTAINER_OF(io, struct sm_harness, io))->now_ns / 1000;
}

/* Virtual time starts on 1 January 2020. */
static int64_t time_of_day_us(struct sm_io *io)
{
	return (int64_t)(SECONDS(1577836800) + now_us(io));
}

static int send_packet(struct sm_io *io, const struct mad_packet *packet)
{
	struct sm_harness *harness = CONTAINER_OF(io, struct sm_harness, io);
	uint8_t class = packet->bytes[MAD_CLASS];

	if (!harness->umad)
		return -ENODEV;
	if (harness->tap && harness->tap->send && class != UMAD_CLASS_PERF_MGMT)
		harness->tap->send(harness->tap, packet->bytes);

	ib_user_mad_t *umad = xcalloc(1, sizeof(*umad) + packet->length);

	umad->agent_id = harness->agents[class == UMAD_CLASS_SUBN_ADM	       ? ADMINISTRATION
					 : class == UMAD_CLASS_PERF_MGMT       ? PERFORMANCE
					 : class == UMAD_CLASS_SUBN_LID_ROUTED ? LID_ROUTED
									       : DIRECTED];
	umad->timeout_ms = packet->timeout_ms;
	umad->retries = packet->retries;
	umad->addr = address_to_umad(&packet->address);
	memcpy(umad + 1, packet->bytes, packet->length);
	if (harness->tap && harness->tap->corrupt)
		harness->tap->corrupt(harness->tap, (uint8_t *)(umad + 1));

	ssize_t written = sim_file_write(harness->umad, umad, sizeof(*umad) + packet->length);

	free(umad);
	return written < 0 ? (int)written : 0;
}

/* The workers */

static uint64_t next_work_ns(const struct sm_harness_worker *worker)
{
	return worker->worked < worker->count ? worker->jobs[worker->worked].work_ns : SIM_NEVER;
}

static uint64_t next_done_ns(const struct sm_harness_worker *worker)
{
	return worker->worked ? worker->jobs[0].done_ns : SIM_NEVER;
}

static void schedule_worker(struct sm_harness_worker *worker)
{
	if (worker->count)
		sim_timer_set(clock_of(worker->harness), &worker->timer,
			      MIN(next_work_ns(worker), next_done_ns(worker)));
}

static void submit(struct sm_harness_worker *worker, struct sm_job *job)
{
	struct sm_harness *harness = worker->harness;
	uint32_t takes_us = rng_below(&harness->rng, worker->max_job_ns / 1000) + 1;
	uint64_t turn_ns = clock_of(harness)->now_ns;

	if (worker->count)
		turn_ns = MAX(turn_ns, worker->jobs[worker->count - 1].work_ns);
	GROW(worker->jobs, worker->capacity, worker->count + 1);
	worker->jobs[worker->count++] = (struct sm_harness_job){
		job,
		.work_ns = turn_ns + SIM_US(rng_below(&harness->rng, takes_us)),
		.done_ns = turn_ns + SIM_US(takes_us),
	};
	schedule_worker(worker);
}

static void offload(struct sm_io *io, struct sm_job *job)
{
	struct sm_harness *harness = CONTAINER_OF(io, struct sm_harness, io);

	submit(job->background ? &harness->background : &harness->worker, job);
}

static void offload_write(struct sm_io *io, struct sm_job *job, bool is_bulk)
{
	submit(&CONTAINER_OF(io, struct sm_harness, io)->disk, job);
}

/* Calls whichever is due first: the next job's work(), or the oldest job's done(). */
static void step_worker(struct sm_harness_worker *worker)
{
	struct sm_job *job;

	if (next_work_ns(worker) < next_done_ns(worker)) {
		job = worker->jobs[worker->worked++].job;
		job->work(job);
		return;
	}
	job = worker->jobs[0].job;
	worker->worked--;
	memmove(worker->jobs, worker->jobs + 1, --worker->count * sizeof(*worker->jobs));
	job->done(job);
}

static void on_worker_due(struct sim_timer *timer)
{
	struct sm_harness_worker *worker = CONTAINER_OF(timer, struct sm_harness_worker, timer);

	if (worker->harness->frozen)
		return;
	step_worker(worker);
	sm_harness_wake(worker->harness);
	schedule_worker(worker);
}

/* Runs all jobs to their end. Unless `writes`, the disk's jobs get done() without work(). */
static void finish_jobs(struct sm_harness *harness, bool writes)
{
	struct sm_harness_worker *workers[] = { &harness->worker, &harness->background,
						&harness->disk };

	for (size_t i = 0; i < ARRAY_SIZE(workers);) {
		if (!writes)
			harness->disk.worked = harness->disk.count;
		if (workers[i]->count) {
			step_worker(workers[i]);
			i = 0;
		} else {
			sim_timer_stop(clock_of(harness), &workers[i++]->timer);
		}
	}
}

/* The port */

static void close_port(struct sm_harness *harness)
{
	if (!harness->umad)
		return;
	sim_file_close(harness->issm);
	sim_file_close(harness->umad);
	harness->umad = harness->issm = NULL;
}

static void open_port(struct sm_harness *harness)
{
	enum { SM_METHODS = 1 << UMAD_METHOD_GET | 1 << UMAD_METHOD_SET | 1 << UMAD_METHOD_TRAP };
	static const struct sim_registration registrations[] = {
		[LID_ROUTED] = { 0, UMAD_CLASS_SUBN_LID_ROUTED, 1, .method_mask = { SM_METHODS } },
		[DIRECTED] = { 0, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1,
			       .method_mask = { SM_METHODS } },
		[ADMINISTRATION] = { 1, UMAD_CLASS_SUBN_ADM, 2, 1,
				     .method_mask = { 1 << UMAD_METHOD_GET | 1 << UMAD_METHOD_SET |
						      1 << UMAD_SA_METHOD_GET_TABLE |
						      1 << UMAD_SA_METHOD_GET_MULTI |
						      1 << UMAD_SA_METHOD_DELETE } },
		[PERFORMANCE] = { 1, UMAD_CLASS_PERF_MGMT, .class_version = 1 },
	};

	harness->reopen_ns = clock_of(harness)->now_ns + SIM_S(1);
	harness->umad =
		sim_file_open(harness->kernel, harness->port, SIM_BOTH_QPS, &harness->reader);
	if (!harness->umad)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(registrations); i++) {
		harness->agents[i] = sim_file_register(harness->umad, &registrations[i]);
		assert(harness->agents[i] >= 0);
	}

	int rc = sim_issm_open(harness->kernel, harness->port, &harness->issm);

	assert(rc == 0);
	harness->opened_ns = clock_of(harness)->now_ns;
	manager_port_opened(harness->manager);
}

static void receive_all(struct sm_harness *harness)
{
	for (size_t size; (size = sim_file_next_size(harness->umad));) {
		ib_user_mad_t *umad = xcalloc(1, size);
		ssize_t length = sim_file_read(harness->umad, umad, size);

		assert(length == (ssize_t)size);
		if (harness->tap && umad->agent_id != (uint32_t)harness->agents[PERFORMANCE])
			harness->tap->receive(harness->tap, (uint8_t *)(umad + 1),
					      size - sizeof(*umad));
		manager_receive(harness->manager, &(struct mad_packet){
							  .address = address_from_umad(&umad->addr),
							  .bytes = (const uint8_t *)(umad + 1),
							  .length = size - sizeof(*umad),
							  .timed_out = umad->status == ETIMEDOUT,
						  });
		free(umad);
	}
}

static void run(struct sim_timer *timer)
{
	struct sm_harness *harness = CONTAINER_OF(timer, struct sm_harness, wake);
	uint64_t now_ns = clock_of(harness)->now_ns;

	if (harness->frozen)
		return;
	harness->runs_at_once = now_ns == harness->last_run_ns ? harness->runs_at_once + 1 : 0;
	harness->last_run_ns = now_ns;
	assert(harness->runs_at_once < MAX_RUNS_AT_ONCE); /* Otherwise weftd would busy-loop. */
	if (harness->umad && sim_file_is_dead(harness->umad)) {
		close_port(harness);
		manager_port_closed(harness->manager, "the device has gone");
	}
	if (!harness->umad && now_ns >= harness->reopen_ns)
		open_port(harness);
	if (harness->umad)
		receive_all(harness);

	uint64_t deadline_us = manager_run(harness->manager);
	uint64_t deadline_ns = deadline_us == NO_DEADLINE ? SIM_NEVER : SIM_US(deadline_us);

	if (!harness->umad)
		deadline_ns = MIN(deadline_ns, harness->reopen_ns);
	if (deadline_ns != SIM_NEVER && !sim_timer_is_set(timer))
		sim_timer_set(clock_of(harness), timer, deadline_ns);
}

static void on_readable(struct sim_reader *reader)
{
	sm_harness_wake(CONTAINER_OF(reader, struct sm_harness, reader));
}

/* Starting and stopping */

struct sm_harness *sm_harness_create(struct sim *sim, struct sim_kernel *kernel, uint32_t port,
				     struct config *config, uint64_t seed)
{
	struct sm_harness *harness = xcalloc(1, sizeof(*harness));

	*harness = (struct sm_harness){
		.sim = sim,
		.kernel = kernel,
		.port = port,
		.config = config,
		.io = { now_us, send_packet, offload, offload_write, time_of_day_us },
		.rng = { seed },
		.reader = { on_readable },
		.wake = { run },
		.worker = { harness, SIM_MS(MAX_JOB_MS), .timer = { on_worker_due } },
		.background = { harness, SIM_MS(MAX_BACKGROUND_JOB_MS),
				.timer = { on_worker_due } },
		.disk = { harness, SIM_MS(MAX_WRITE_MS), .timer = { on_worker_due } },
	};
	return harness;
}

void sm_harness_start(struct sm_harness *harness)
{
	struct error err;

	harness->manager = manager_create(&harness->io, harness->config, &err);
	assert(harness->manager);
	harness->reopen_ns = 0;
	sm_harness_wake(harness);
}

static void end_reload(void *owner, const struct error *failure)
{
	struct sm_harness *harness = owner;

	assert(!failure);
	config_destroy(harness->config);
	harness->config = harness->next_config;
	harness->next_config = NULL;
}

static void end(struct sm_harness *harness, bool writes)
{
	harness->frozen = false;
	close_port(harness);
	finish_jobs(harness, writes);
	if (harness->manager)
		manager_flush(harness->manager);
	finish_jobs(harness, writes);
	sim_timer_stop(clock_of(harness), &harness->wake);
	manager_destroy(harness->manager);
	harness->manager = NULL;
	if (harness->next_config)
		end_reload(harness, NULL);
}

void sm_harness_stop(struct sm_harness *harness)
{
	end(harness, true);
}

void sm_harness_crash(struct sm_harness *harness)
{
	end(harness, false);
}

void sm_harness_freeze(struct sm_harness *harness, bool frozen)
{
	harness->frozen = frozen;
	schedule_worker(&harness->worker);
	schedule_worker(&harness->background);
	schedule_worker(&harness->disk);
	sm_harness_wake(harness);
}

void sm_harness_configure(struct sm_harness *harness, struct config *config)
{
	assert(!harness->next_config);
	harness->next_config = config;
	if (harness->manager) {
		manager_reload(harness->manager, config, end_reload, harness);
		sm_harness_wake(harness);
	} else {
		end_reload(harness, NULL);
	}
}

void sm_harness_destroy(struct sm_harness *harness)
{
	sm_harness_stop(harness);
	config_destroy(harness->config);
	free(harness->worker.jobs);
	free(harness->background.jobs);
	free(harness->disk.jobs);
	free(harness);
}
