/*
 * A local port that is open for an SM: its MAD agents are registered and IsSM is set. QP0 and QP1
 * each have their own descriptor and reader, so that a flood of SA requests cannot crowd out SMPs.
 * Only the event loop's thread may call these functions.
 */
#pragma once

#include "mad/io.h"
#include "mad/umad/umad_reader.h"
#include "mad/umad/umad_select.h"
#include "util/error.h"

enum port_queue { QUEUE_SMP, QUEUE_SA, PORT_QUEUE_COUNT };

struct mad_port;

/*
 * The caller owns `*opened`. On failure `err` says why, and the result is -EBUSY if another
 * manager has the port, -EACCES if we may not use it, or -ENODEV if it may yet become usable.
 */
int mad_port_open(const struct port_choice *choice, struct mad_port **opened, struct error *err);
/*
 * As mad_port_open(), but sets no IsSM and registers for no requests, so an SM may share the port.
 */
int mad_port_open_client(const struct port_choice *choice, struct mad_port **opened,
			 struct error *err);
/* Clears IsSM first. */
void mad_port_close(struct mad_port *port);
/*
 * As mad_port_close(), but leaves the umad descriptors open until the process exits. ibsim's
 * library crashes if a packet arrives after they are closed.
 */
void mad_port_close_at_exit(struct mad_port *port);

/* As sm_io's send. */
int mad_port_send(struct mad_port *port, const struct mad_packet *packet);
/* Borrowed, for reader_event_fd() and reader_deliver(). */
struct reader *mad_port_reader(struct mad_port *port, enum port_queue queue);
/* The sum of both readers' reports. An error means that the device is gone: close the port. */
struct reader_health mad_port_report(struct mad_port *port);
