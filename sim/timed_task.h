/* Things that are due later, and belong to the emulator until then. */
#pragma once

#include "sim/state.h"
#include "util/alloc.h"

/* A zeroed object of `size` bytes that starts with a struct sim_task. It is not yet due. */
ALLOCATOR void *sim_task_create(struct sim *sim, size_t size, uint32_t port);
void sim_task_schedule(struct sim_task *task, void (*fire)(struct sim_timer *timer),
		       uint64_t delay_ns);
void sim_task_destroy(struct sim_task *task);

/* The object that a timer belongs to. */
static inline void *sim_task_of(struct sim_timer *timer)
{
	return CONTAINER_OF(timer, struct sim_task, timer);
}

/* Tells an end port's software, from a timer. Does nothing for a switch's external port. */
void sim_announce(struct sim *sim, uint32_t port, enum sim_event event);
