#include "sim/clock.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

struct sim_due {
	uint64_t when_ns, serial;
	struct sim_timer *timer;
};

static bool is_earlier(const struct sim_due *a, const struct sim_due *b)
{
	return a->when_ns != b->when_ns ? a->when_ns < b->when_ns : a->serial < b->serial;
}

static void put(struct sim_clock *clock, size_t place, struct sim_due due)
{
	clock->heap[place] = due;
	due.timer->place = place;
}

/* Sifts `due` up or down the binary heap, starting at `place`. */
static void settle(struct sim_clock *clock, size_t place, struct sim_due due)
{
	for (; place > 1 && is_earlier(&due, &clock->heap[place / 2]); place /= 2)
		put(clock, place, clock->heap[place / 2]);
	for (size_t child; (child = 2 * place) <= clock->count; place = child) {
		child += child < clock->count &&
			 is_earlier(&clock->heap[child + 1], &clock->heap[child]);
		if (!is_earlier(&clock->heap[child], &due))
			break;
		put(clock, place, clock->heap[child]);
	}
	put(clock, place, due);
}

void sim_timer_set(struct sim_clock *clock, struct sim_timer *timer, uint64_t when_ns)
{
	struct sim_due due = { MAX(when_ns, clock->now_ns), clock->serial++, timer };

	GROW(clock->heap, clock->capacity, clock->count + 2);
	settle(clock, timer->place ?: ++clock->count, due);
}

void sim_timer_stop(struct sim_clock *clock, struct sim_timer *timer)
{
	size_t place = timer->place;

	if (!place)
		return;
	timer->place = 0;
	if (place != clock->count--)
		settle(clock, place, clock->heap[clock->count + 1]);
}

uint64_t sim_clock_next(const struct sim_clock *clock)
{
	return clock->count ? clock->heap[1].when_ns : SIM_NEVER;
}

void sim_clock_run_until(struct sim_clock *clock, uint64_t when_ns)
{
	while (clock->count && clock->heap[1].when_ns <= when_ns) {
		struct sim_timer *timer = clock->heap[1].timer;

		clock->now_ns = clock->heap[1].when_ns;
		sim_timer_stop(clock, timer);
		timer->fire(timer);
	}
	clock->now_ns = MAX(clock->now_ns, when_ns);
}

void sim_clock_release(struct sim_clock *clock)
{
	free(clock->heap);
	*clock = (struct sim_clock){ 0 };
}
