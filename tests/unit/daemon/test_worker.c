#include "tests/unit/unit.h"

#include <pthread.h>
#include <signal.h>

#include "daemon/loop.h"
#include "daemon/worker.h"
#include "util/alloc.h"

struct probe {
	struct sm_job job;
	struct probe *follow_up;
	pthread_t worked_on;
	bool signals_were_blocked;
	unsigned done_as; /* 1 for the first to be done. */
};

static struct worker *worker;
static unsigned done_count, runs;

static void work(struct sm_job *job)
{
	struct probe *probe = CONTAINER_OF(job, struct probe, job);
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	probe->worked_on = pthread_self();
	probe->signals_were_blocked = sigismember(&blocked, SIGTERM);
}

static void done(struct sm_job *job)
{
	struct probe *probe = CONTAINER_OF(job, struct probe, job);

	assert_true(probe->signals_were_blocked);
	assert_false(pthread_equal(probe->worked_on, pthread_self()));
	probe->done_as = ++done_count;
	if (probe->follow_up)
		worker_submit(worker, &probe->follow_up->job);
}

static void count_run(evutil_socket_t fd, short what, void *context)
{
	runs++;
}

static void every_job_gets_both_calls_in_order(void **state)
{
	struct event_base *base = loop_create_base();
	struct event *after = loop_timer(base, count_run, NULL);
	struct probe probes[4];
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		probes[i] = (struct probe){ .job = { work, .done = done } };
	worker = worker_create(base, after, &err);
	assert_non_null(worker);

	worker_submit(worker, &probes[0].job);
	assert_int_equal(done_count, 0);
	event_base_loop(base, EVLOOP_ONCE);
	assert_int_equal(done_count, 1);
	assert_int_equal(runs, 1);

	probes[1].follow_up = &probes[3];
	worker_submit(worker, &probes[1].job);
	worker_submit(worker, &probes[2].job);
	worker_finish(worker);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		assert_int_equal(probes[i].done_as, i + 1);

	worker_destroy(worker);
	loop_free(after);
	event_base_free(base);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_job_gets_both_calls_in_order) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
