/*
 * The emulator's virtual clock and its timers. Timers that are due at the same time fire in the
 * order in which they were set, which keeps runs repeatable.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIM_NEVER UINT64_MAX
#define SIM_US(n) ((uint64_t)(n)*1000)
#define SIM_MS(n) ((uint64_t)(n)*1000000)
#define SIM_S(n) ((uint64_t)(n)*1000000000)

/*
 * A timer is embedded in its owner, which must stop the timer before freeing it. To initialise a
 * timer, zero it and set `fire`.
 */
struct sim_timer {
	void (*fire)(struct sim_timer *timer);
	size_t place; /* The timer's position in the heap, from 1; 0 when not set. */
};

/* A zeroed clock is ready for use. */
struct sim_clock {
	uint64_t now_ns;
	struct sim_due *heap;
	size_t count, capacity;
	uint64_t serial;
};

void sim_clock_release(struct sim_clock *clock);
/* Sets or moves the timer. If `when_ns` is in the past, the timer is due now. */
void sim_timer_set(struct sim_clock *clock, struct sim_timer *timer, uint64_t when_ns);
/* Does nothing to a timer that is not set. */
void sim_timer_stop(struct sim_clock *clock, struct sim_timer *timer);
/* When the next timer is due, or SIM_NEVER. */
uint64_t sim_clock_next(const struct sim_clock *clock);
/* Fires every timer that is due at or before `when_ns`, and advances the clock to that time. */
void sim_clock_run_until(struct sim_clock *clock, uint64_t when_ns);

static inline bool sim_timer_is_set(const struct sim_timer *timer)
{
	return timer->place;
}
