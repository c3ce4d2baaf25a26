/*
 * Connects the manager to its local InfiniBand port. It waits for the port to appear, opens it, and
 * passes MADs in both directions. If the device goes away, it waits for the same port GUID to
 * return.
 */
#pragma once

#include <event2/event.h>

#include "daemon/manager/manager.h"
#include "daemon/state_lookup.h"
#include "daemon/trace.h"

struct port_keeper;

/*
 * Copies `*state`, `config->port` and `config->guid`, and borrows the other arguments. Activates
 * the event `after` each time it has called the manager. No port is open until port_keeper_tend()
 * is called.
 */
struct port_keeper *port_keeper_create(struct event_base *base, struct manager *manager,
				       const struct config *config,
				       const struct state_lookup *state, struct event *after);
/* Only for use when the process exits. Accepts NULL. */
void port_keeper_destroy(struct port_keeper *keeper);
/* Borrows `trace`, and adds every packet to it. */
void port_keeper_set_trace(struct port_keeper *keeper, struct trace *trace);

/*
 * Call once a second. Opens the port if possible, or checks the open port. Returns 0, or a negative
 * errno with `err` filled in if waiting will not help: another SM holds the port, permission is
 * denied, or state_lookup_run() has returned -ESTALE or -EEXIST.
 */
int port_keeper_tend(struct port_keeper *keeper, struct error *err);

/* Implements sm_io.send. Returns -ENODEV while no port is open. */
int port_keeper_send(struct port_keeper *keeper, const struct mad_packet *packet);
/* Returns the port's name, such as "mlx5_0:1", or "" while no port is open. */
const char *port_keeper_name(const struct port_keeper *keeper);
