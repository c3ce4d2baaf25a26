/*
 * The OpenMP runtime of the ThreadSanitizer build, in place of GCC's libgomp.
 *
 * libgomp is not instrumented and synchronises through futexes, which ThreadSanitizer cannot see,
 * so every parallel region would be reported as a race. This runtime uses only pthreads, which
 * ThreadSanitizer understands, and so nothing has to be suppressed.
 *
 * It also makes races show on small fabrics. A region gets its threads even when its `if` clause
 * says that the work is too little, and the threads take a dynamic loop's iterations strictly in
 * turn, whatever the chunk size. Neighbouring iterations are thus always on different threads.
 *
 * The entry points are those that GCC emits for the constructs that weft uses; see "The libgomp
 * ABI" in libgomp's manual. Any other construct fails to link until it is added here.
 */
#include <assert.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

enum { DEFAULT_THREADS = 2, MAX_THREADS = 8 };

/* One thread of a team. */
struct member {
	int number, team_size;
	pthread_barrier_t *barrier;
	void (*body)(void *data);
	void *data;
	long next, end, step; /* The loop or the sections that the team is sharing out. */
};

/* Outside any parallel region, a thread is a team of one. */
static _Thread_local struct member self = { .team_size = 1 };
static _Thread_local int wanted_threads = DEFAULT_THREADS;

/* Only the compiler's own code calls these functions, so no header declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

int omp_get_thread_num(void)
{
	return self.number;
}

int omp_get_num_threads(void)
{
	return self.team_size;
}

int omp_get_max_threads(void)
{
	return wanted_threads;
}

void omp_set_num_threads(int count)
{
	assert(count >= 1 && count <= MAX_THREADS);
	wanted_threads = count;
}

static void *run_member(void *member)
{
	struct member outer = self;

	self = *(struct member *)member;
	self.body(self.data);
	self = outer;
	return NULL;
}

/* As in libgomp by default, a region within another gets no further threads. */
static void run_team(struct member model)
{
	int size = self.barrier ? 1 : wanted_threads;
	struct member members[MAX_THREADS];
	pthread_t threads[MAX_THREADS];
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, size);
	model.team_size = size;
	model.barrier = &barrier;
	for (int i = 1; i < size; i++) {
		members[i] = model;
		members[i].number = i;
		if (pthread_create(&threads[i], NULL, run_member, &members[i]))
			abort();
	}
	run_member(&model);
	for (int i = 1; i < size; i++)
		pthread_join(threads[i], NULL);
	pthread_barrier_destroy(&barrier);
}

/* GCC passes 1 for `threads` when the `if` clause is false, which is ignored on purpose. */
void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
	run_team((struct member){ .body = body, .data = data });
}

void GOMP_barrier(void)
{
	if (self.barrier)
		pthread_barrier_wait(self.barrier);
}

/* Each thread works out its own iterations: a shared counter would order the threads' accesses. */
bool GOMP_loop_nonmonotonic_dynamic_next(long *first, long *end)
{
	*first = self.next + self.number * self.step;
	*end = *first + self.step;
	self.next += self.team_size * self.step;
	return self.step > 0 ? *first < self.end : *first > self.end;
}

bool GOMP_loop_nonmonotonic_dynamic_start(long start, long limit, long step, long chunk,
					  long *first, long *end)
{
	self.next = start;
	self.end = limit;
	self.step = step;
	return GOMP_loop_nonmonotonic_dynamic_next(first, end);
}

void GOMP_loop_end(void)
{
	GOMP_barrier();
}

void GOMP_loop_end_nowait(void)
{
}

/* Sections are numbered from 1, and 0 tells a thread that none is left. */
void GOMP_parallel_sections(void (*body)(void *), void *data, unsigned threads, unsigned count,
			    unsigned flags)
{
	run_team((struct member){
		.body = body, .data = data, .next = 1, .end = count + 1, .step = 1 });
}

unsigned GOMP_sections_next(void)
{
	long section, end;

	return GOMP_loop_nonmonotonic_dynamic_next(&section, &end) ? (unsigned)section : 0;
}

void GOMP_sections_end_nowait(void)
{
}

/* GCC gives each name of a critical section one pointer, which starts as NULL, as its lock. */
void GOMP_critical_name_start(void **lock)
{
	while (__atomic_exchange_n(lock, lock, __ATOMIC_ACQUIRE))
		sched_yield();
}

void GOMP_critical_name_end(void **lock)
{
	__atomic_store_n(lock, NULL, __ATOMIC_RELEASE);
}

static void *unnamed_lock;

void GOMP_critical_start(void)
{
	GOMP_critical_name_start(&unnamed_lock);
}

void GOMP_critical_end(void)
{
	GOMP_critical_name_end(&unnamed_lock);
}
