/* Virtual time. Timers that are due together fire in the order in which they were set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIM_NEVER UINT64_MAX
#define SIM_US(n) ((uint64_t)(n)*1000)
#define SIM_MS(n) ((uint64_t)(n)*1000000)
#define SIM_S(n) ((uint64_t)(n)*1000000000)

/* Embedded in its owner, which must stop it before freeing it. Starts zeroed but for `fire`. */
struct sim_timer {
	void (*fire)(struct sim_timer *timer);
	size_t place; /* In the heap, from 1; 0 when not set. */
};

/* Starts zeroed. */
struct sim_clock {
	uint64_t now_ns;
	struct sim_due *heap;
	size_t count, capacity;
	uint64_t serial;
};

void sim_clock_release(struct sim_clock *clock);
/* Sets or moves the timer. A time that has passed means now. */
void sim_timer_set(struct sim_clock *clock, struct sim_timer *timer, uint64_t when_ns);
/* Does nothing to a timer that is not set. */
void sim_timer_stop(struct sim_clock *clock, struct sim_timer *timer);
/* When the next timer is due, or SIM_NEVER. */
uint64_t sim_clock_next(const struct sim_clock *clock);
/* Fires all that is due up to and at that time, and leaves the clock there. */
void sim_clock_run_until(struct sim_clock *clock, uint64_t when_ns);

static inline bool sim_timer_is_set(const struct sim_timer *timer)
{
	return timer->place;
}
