/* Opening and closing umad and issm files, and what a reboot or a driver's removal does to them. */
#include "sim/kernel/kernel.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "mad/capabilities.h"
#include "sim/kernel/mad_agents.h"
#include "sim/kernel/read_queue.h"
#include "util/alloc.h"
#include "util/bitset.h"

enum { FEWEST_BUCKETS = 1024 };

bool sim_kernel_has_device(const struct sim_kernel *kernel, uint32_t node)
{
	return !bitset_has(kernel->removed, node);
}

static bool is_loaded(const struct sim_kernel *kernel, uint32_t port)
{
	return sim_kernel_has_device(kernel, sim_fabric(kernel->sim)->ports[port].node);
}

struct sim_file *sim_file_open(struct sim_kernel *kernel, uint32_t port, enum sim_qps qps,
			       struct sim_reader *reader)
{
	assert(fabric_is_end_port(sim_fabric(kernel->sim), port));
	if (!is_loaded(kernel, port))
		return NULL;
	if (!kernel->ports[port])
		kernel->ports[port] = xcalloc(1, sizeof(*kernel->ports[port]));

	struct sim_file *file = xcalloc(1, sizeof(*file));

	file->kernel = kernel;
	file->reader = reader;
	file->port = port;
	file->qps = qps;
	STAILQ_INIT(&file->queue);
	LIST_INSERT_HEAD(&kernel->ports[port]->files, file, link);
	return file;
}

int sim_issm_open(struct sim_kernel *kernel, uint32_t port, struct sim_file **file)
{
	if (kernel->ports[port] && kernel->ports[port]->issm_open)
		return -EAGAIN;
	*file = sim_file_open(kernel, port, 0, NULL);
	if (!*file)
		return -ENODEV;
	kernel->ports[port]->issm_open = true;
	sim_modify_capabilities(kernel->sim, port, CAP_IS_SM, 0);
	return 0;
}

/* Unregisters the file's agents, empties its queue and, for issm, clears IsSM. */
static void disconnect(struct sim_file *file)
{
	if (file->dead)
		return;
	file->dead = true;
	for (unsigned id = 0; id < UMAD_CA_MAX_AGENTS; id++)
		sim_file_unregister(file, id);
	kernel_queue_clear(file);
	if (!file->qps) {
		file->kernel->ports[file->port]->issm_open = false;
		sim_modify_capabilities(file->kernel->sim, file->port, 0, CAP_IS_SM);
	}
}

void sim_file_close(struct sim_file *file)
{
	if (!file)
		return;
	disconnect(file);
	LIST_REMOVE(file, link);
	free(file);
}

bool sim_file_is_dead(const struct sim_file *file)
{
	return file->dead;
}

static void move_file(struct sim_file *file, struct file_list *to)
{
	LIST_REMOVE(file, link);
	LIST_INSERT_HEAD(to, file, link);
}

/*
 * Disconnects every file before waking any reader, because a reader may open new files or close
 * other ones.
 */
static void kill_files(struct sim_kernel *kernel, struct kernel_port *port)
{
	struct file_list dying = LIST_HEAD_INITIALIZER(dying);
	struct sim_file *file;

	while ((file = LIST_FIRST(&port->files))) {
		disconnect(file);
		move_file(file, &dying);
	}
	while ((file = LIST_FIRST(&dying))) {
		move_file(file, &kernel->dead);
		if (file->reader)
			file->reader->wake(file->reader);
	}
}

static void announce(struct sim_kernel *kernel, uint32_t port, enum sim_event event)
{
	if (event == SIM_EVENT_REBOOT && kernel->ports[port])
		kill_files(kernel, kernel->ports[port]);
	if (kernel->listener)
		kernel->listener->event(kernel->listener, port, event);
}

void sim_kernel_remove_device(struct sim_kernel *kernel, uint32_t node, bool removed)
{
	const struct fabric *fabric = sim_fabric(kernel->sim);

	if (removed != sim_kernel_has_device(kernel, node))
		return;
	if (removed)
		bitset_add(kernel->removed, node);
	else
		bitset_remove(kernel->removed, node);
	for (unsigned number = 0; number <= fabric->nodes[node].port_count; number++) {
		uint32_t port = fabric_port_at(fabric, node, number);

		if (fabric_is_end_port(fabric, port) &&
		    (removed || fabric->ports[port].state == PORT_ACTIVE))
			announce(kernel, port, removed ? SIM_EVENT_REBOOT : SIM_EVENT_ACTIVE);
	}
}

static void on_packet(struct sim_software *software, uint32_t port, const struct sim_packet *packet)
{
	struct sim_kernel *kernel = CONTAINER_OF(software, struct sim_kernel, software);

	if (is_loaded(kernel, port))
		kernel_dispatch(kernel, port, packet);
}

static void on_event(struct sim_software *software, uint32_t port, enum sim_event event)
{
	struct sim_kernel *kernel = CONTAINER_OF(software, struct sim_kernel, software);

	if (is_loaded(kernel, port))
		announce(kernel, port, event);
}

void sim_kernel_listen(struct sim_kernel *kernel, struct sim_listener *listener)
{
	kernel->listener = listener;
}

void sim_kernel_follow(struct sim_kernel *kernel)
{
	const struct fabric *fabric = sim_fabric(kernel->sim);

	GROW(kernel->ports, kernel->port_capacity, fabric->port_count);
	GROW(kernel->removed, kernel->removed_capacity, BITSET_WORDS(fabric->node_count));
}

struct sim_kernel *sim_kernel_create(struct sim *sim)
{
	const struct fabric *fabric = sim_fabric(sim);
	struct sim_kernel *kernel = xcalloc(1, sizeof(*kernel));

	kernel->software = (struct sim_software){ .receive = on_packet, .event = on_event };
	kernel->sim = sim;
	sim_kernel_follow(kernel);
	kernel->bucket_count = FEWEST_BUCKETS + fabric->node_count;
	kernel->buckets = xcalloc(kernel->bucket_count, sizeof(*kernel->buckets));
	sim_attach(sim, &kernel->software);
	return kernel;
}

void sim_kernel_destroy(struct sim_kernel *kernel)
{
	if (!kernel)
		return;
	assert(LIST_EMPTY(&kernel->dead));
	sim_attach(kernel->sim, NULL);
	for (uint32_t port = 0; port < sim_fabric(kernel->sim)->port_count; port++) {
		assert(!kernel->ports[port] || LIST_EMPTY(&kernel->ports[port]->files));
		free(kernel->ports[port]);
	}
	free(kernel->ports);
	free(kernel->removed);
	free(kernel->buckets);
	free(kernel);
}
