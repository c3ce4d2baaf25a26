/*
 * Objects that the emulator keeps until a timer fires, such as a packet in flight, a trap that
 * awaits its TrapRepress, or a link that is training.
 */
#pragma once

#include "sim/state.h"
#include "util/alloc.h"

/*
 * Allocates `size` zeroed bytes that begin with a struct sim_task. The task is not yet scheduled.
 */
ALLOCATOR void *sim_task_create(struct sim *sim, size_t size, uint32_t port);
void sim_task_schedule(struct sim_task *task, void (*fire)(struct sim_timer *timer),
		       uint64_t delay_ns);
void sim_task_destroy(struct sim_task *task);

/* The object that a timer belongs to. */
static inline void *sim_task_of(struct sim_timer *timer)
{
	return CONTAINER_OF(timer, struct sim_task, timer);
}

/* Passes an event to an end port's software, from a timer. Ignores a switch's external ports. */
void sim_announce(struct sim *sim, uint32_t port, enum sim_event event);
