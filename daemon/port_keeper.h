/*
 * Keeps the manager supplied with a port: waits for one, carries its packets, and finds it
 * again by GUID after a restart, or after its device has gone away.
 */
#pragma once

#include <event2/event.h>

#include "daemon/manager/manager.h"
#include "daemon/state_lookup.h"
#include "daemon/trace.h"

struct port_keeper;

/*
 * Copies `port` and `guid` from `config`, and borrows the rest. Activates `after` whenever it
 * has called the manager. Starts without a port.
 */
struct port_keeper *port_keeper_create(struct event_base *base, struct manager *manager,
				       const struct config *config,
				       const struct state_lookup *state, struct event *after);
/* For the process's exit. Accepts NULL. */
void port_keeper_destroy(struct port_keeper *keeper);
/* Borrows `trace`, and adds every packet to it. */
void port_keeper_set_trace(struct port_keeper *keeper, struct trace *trace);

/*
 * Call once a second. Returns 0, or a negative errno with `err` filled in when waiting will not
 * help: another subnet manager holds the port, we may not open it, or state_lookup_run() has
 * returned -ESTALE or -EEXIST.
 */
int port_keeper_tend(struct port_keeper *keeper, struct error *err);

/* As sm_io's send; -ENODEV without a port. */
int port_keeper_send(struct port_keeper *keeper, const struct mad_packet *packet);
/* "mlx5_0:1", or "" without a port. */
const char *port_keeper_name(const struct port_keeper *keeper);
