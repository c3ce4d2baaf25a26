#include "sim/timed_task.h"

#include <stdlib.h>

struct pending_event {
	struct sim_task task;
	enum sim_event event;
};

void *sim_task_create(struct sim *sim, size_t size, uint32_t port)
{
	struct sim_task *task = xcalloc(1, size);

	task->sim = sim;
	task->port = port;
	LIST_INSERT_HEAD(&sim->tasks, task, link);
	return task;
}

void sim_task_schedule(struct sim_task *task, void (*fire)(struct sim_timer *timer),
		       uint64_t delay_ns)
{
	struct sim_clock *clock = &task->sim->clock;
	uint64_t left = SIM_NEVER - clock->now_ns;

	task->timer.fire = fire;
	sim_timer_set(clock, &task->timer, delay_ns < left ? clock->now_ns + delay_ns : SIM_NEVER);
}

void sim_task_destroy(struct sim_task *task)
{
	sim_timer_stop(&task->sim->clock, &task->timer);
	LIST_REMOVE(task, link);
	free(task);
}

static void announce(struct sim_timer *timer)
{
	struct pending_event *pending = sim_task_of(timer);
	struct sim_software *software = sim_software_of(pending->task.sim, pending->task.port);

	if (software && software->event)
		software->event(software, pending->task.port, pending->event);
	sim_task_destroy(&pending->task);
}

void sim_announce(struct sim *sim, uint32_t port, enum sim_event event)
{
	if (!sim_software_of(sim, port) || sim_is_external_port(sim, port))
		return;

	struct pending_event *pending = sim_task_create(sim, sizeof(*pending), port);

	pending->event = event;
	sim_task_schedule(&pending->task, announce, 0);
}
