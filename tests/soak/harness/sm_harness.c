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

struct rider_job {
	struct sm_job *job;
	uint64_t work_ns, done_ns;
};

static struct sim_clock *clock_of(const struct rider *rider)
{
	return sim_clock(rider->sim);
}

void rider_wake(struct rider *rider)
{
	sim_timer_set(clock_of(rider), &rider->wake, 0);
}

/* The manager's io */

static uint64_t now_us(struct sm_io *io)
{
	return clock_of(CONTAINER_OF(io, struct rider, io))->now_ns / 1000;
}

static int send_packet(struct sm_io *io, const struct mad_packet *packet)
{
	struct rider *rider = CONTAINER_OF(io, struct rider, io);
	uint8_t class = packet->bytes[MAD_CLASS];

	if (!rider->umad)
		return -ENODEV;
	if (rider->tap && rider->tap->send && class != UMAD_CLASS_PERF_MGMT)
		rider->tap->send(rider->tap, packet->bytes);

	ib_user_mad_t *umad = xcalloc(1, sizeof(*umad) + packet->length);

	umad->agent_id = rider->agents[class == UMAD_CLASS_SUBN_ADM	     ? ADMINISTRATION
				       : class == UMAD_CLASS_PERF_MGMT	     ? PERFORMANCE
				       : class == UMAD_CLASS_SUBN_LID_ROUTED ? LID_ROUTED
									     : DIRECTED];
	umad->timeout_ms = packet->timeout_ms;
	umad->retries = packet->retries;
	umad->addr = address_to_umad(&packet->address);
	memcpy(umad + 1, packet->bytes, packet->length);
	if (rider->tap && rider->tap->spoil)
		rider->tap->spoil(rider->tap, (uint8_t *)(umad + 1));

	ssize_t written = sim_file_write(rider->umad, umad, sizeof(*umad) + packet->length);

	free(umad);
	return written < 0 ? (int)written : 0;
}

/* The workers */

static uint64_t next_work_ns(const struct rider_worker *worker)
{
	return worker->worked < worker->count ? worker->jobs[worker->worked].work_ns : SIM_NEVER;
}

static uint64_t next_done_ns(const struct rider_worker *worker)
{
	return worker->worked ? worker->jobs[0].done_ns : SIM_NEVER;
}

static void schedule_worker(struct rider_worker *worker)
{
	if (worker->count)
		sim_timer_set(clock_of(worker->rider), &worker->timer,
			      MIN(next_work_ns(worker), next_done_ns(worker)));
}

static void submit(struct rider_worker *worker, struct sm_job *job)
{
	struct rider *rider = worker->rider;
	uint32_t takes_us = rng_below(&rider->rng, worker->max_job_ns / 1000) + 1;
	uint64_t turn_ns = clock_of(rider)->now_ns;

	if (worker->count)
		turn_ns = MAX(turn_ns, worker->jobs[worker->count - 1].work_ns);
	GROW(worker->jobs, worker->capacity, worker->count + 1);
	worker->jobs[worker->count++] = (struct rider_job){
		job,
		.work_ns = turn_ns + SIM_US(rng_below(&rider->rng, takes_us)),
		.done_ns = turn_ns + SIM_US(takes_us),
	};
	schedule_worker(worker);
}

static void offload(struct sm_io *io, struct sm_job *job)
{
	struct rider *rider = CONTAINER_OF(io, struct rider, io);

	submit(job->background ? &rider->background : &rider->worker, job);
}

static void offload_write(struct sm_io *io, struct sm_job *job, bool is_bulk)
{
	submit(&CONTAINER_OF(io, struct rider, io)->disk, job);
}

/* Makes the one call that comes next. */
static void step_worker(struct rider_worker *worker)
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
	struct rider_worker *worker = CONTAINER_OF(timer, struct rider_worker, timer);

	if (worker->rider->frozen)
		return;
	step_worker(worker);
	rider_wake(worker->rider);
	schedule_worker(worker);
}

/* Without `writes`, the disk's jobs are completed and not worked. */
static void finish_jobs(struct rider *rider, bool writes)
{
	struct rider_worker *workers[] = { &rider->worker, &rider->background, &rider->disk };

	for (size_t i = 0; i < ARRAY_SIZE(workers);) {
		if (!writes)
			rider->disk.worked = rider->disk.count;
		if (workers[i]->count) {
			step_worker(workers[i]);
			i = 0;
		} else {
			sim_timer_stop(clock_of(rider), &workers[i++]->timer);
		}
	}
}

/* The port */

static void close_port(struct rider *rider)
{
	if (!rider->umad)
		return;
	sim_file_close(rider->issm);
	sim_file_close(rider->umad);
	rider->umad = rider->issm = NULL;
}

static void open_port(struct rider *rider)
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

	rider->reopen_ns = clock_of(rider)->now_ns + SIM_S(1);
	rider->umad = sim_file_open(rider->kernel, rider->port, SIM_BOTH_QPS, &rider->reader);
	if (!rider->umad)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(registrations); i++) {
		rider->agents[i] = sim_file_register(rider->umad, &registrations[i]);
		assert(rider->agents[i] >= 0);
	}

	int rc = sim_issm_open(rider->kernel, rider->port, &rider->issm);

	assert(rc == 0);
	rider->opened_ns = clock_of(rider)->now_ns;
	manager_port_opened(rider->manager);
}

static void receive_all(struct rider *rider)
{
	for (size_t size; (size = sim_file_next_size(rider->umad));) {
		ib_user_mad_t *umad = xcalloc(1, size);
		ssize_t length = sim_file_read(rider->umad, umad, size);

		assert(length == (ssize_t)size);
		if (rider->tap && umad->agent_id != (uint32_t)rider->agents[PERFORMANCE])
			rider->tap->receive(rider->tap, (uint8_t *)(umad + 1),
					    size - sizeof(*umad));
		manager_receive(rider->manager, &(struct mad_packet){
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
	struct rider *rider = CONTAINER_OF(timer, struct rider, wake);
	uint64_t now_ns = clock_of(rider)->now_ns;

	if (rider->frozen)
		return;
	rider->runs_at_once = now_ns == rider->last_run_ns ? rider->runs_at_once + 1 : 0;
	rider->last_run_ns = now_ns;
	assert(rider->runs_at_once < MAX_RUNS_AT_ONCE); /* weftd would spin. */
	if (rider->umad && sim_file_is_dead(rider->umad)) {
		close_port(rider);
		manager_port_closed(rider->manager, "the device has gone");
	}
	if (!rider->umad && now_ns >= rider->reopen_ns)
		open_port(rider);
	if (rider->umad)
		receive_all(rider);

	uint64_t deadline_us = manager_run(rider->manager);
	uint64_t deadline_ns = deadline_us == NO_DEADLINE ? SIM_NEVER : SIM_US(deadline_us);

	if (!rider->umad)
		deadline_ns = MIN(deadline_ns, rider->reopen_ns);
	if (deadline_ns != SIM_NEVER && !sim_timer_is_set(timer))
		sim_timer_set(clock_of(rider), timer, deadline_ns);
}

static void on_readable(struct sim_reader *reader)
{
	rider_wake(CONTAINER_OF(reader, struct rider, reader));
}

/* Life */

struct rider *rider_create(struct sim *sim, struct sim_kernel *kernel, uint32_t port,
			   struct config *config, uint64_t seed)
{
	struct rider *rider = xcalloc(1, sizeof(*rider));

	*rider = (struct rider){
		.sim = sim,
		.kernel = kernel,
		.port = port,
		.config = config,
		.io = { now_us, send_packet, offload, offload_write },
		.rng = { seed },
		.reader = { on_readable },
		.wake = { run },
		.worker = { rider, SIM_MS(MAX_JOB_MS), .timer = { on_worker_due } },
		.background = { rider, SIM_MS(MAX_BACKGROUND_JOB_MS), .timer = { on_worker_due } },
		.disk = { rider, SIM_MS(MAX_WRITE_MS), .timer = { on_worker_due } },
	};
	return rider;
}

void rider_start(struct rider *rider)
{
	struct error err;

	rider->manager = manager_create(&rider->io, rider->config, &err);
	assert(rider->manager);
	rider->reopen_ns = 0;
	rider_wake(rider);
}

static void end_reload(void *owner, const struct error *failure)
{
	struct rider *rider = owner;

	assert(!failure);
	config_destroy(rider->config);
	rider->config = rider->next_config;
	rider->next_config = NULL;
}

static void end(struct rider *rider, bool writes)
{
	rider->frozen = false;
	close_port(rider);
	finish_jobs(rider, writes);
	if (rider->manager)
		manager_flush(rider->manager);
	finish_jobs(rider, writes);
	sim_timer_stop(clock_of(rider), &rider->wake);
	manager_destroy(rider->manager);
	rider->manager = NULL;
	if (rider->next_config)
		end_reload(rider, NULL);
}

void rider_stop(struct rider *rider)
{
	end(rider, true);
}

void rider_crash(struct rider *rider)
{
	end(rider, false);
}

void rider_freeze(struct rider *rider, bool frozen)
{
	rider->frozen = frozen;
	schedule_worker(&rider->worker);
	schedule_worker(&rider->background);
	schedule_worker(&rider->disk);
	rider_wake(rider);
}

void rider_configure(struct rider *rider, struct config *config)
{
	assert(!rider->next_config);
	rider->next_config = config;
	if (rider->manager) {
		manager_reload(rider->manager, config, end_reload, rider);
		rider_wake(rider);
	} else {
		end_reload(rider, NULL);
	}
}

void rider_destroy(struct rider *rider)
{
	rider_stop(rider);
	config_destroy(rider->config);
	free(rider->worker.jobs);
	free(rider->background.jobs);
	free(rider->disk.jobs);
	free(rider);
}
