/*
 * A local port, held as a subnet manager's: its agents are registered and IsSM is set. QP0 and
 * QP1 have a descriptor and a reader each, so that no number of SA requests can crowd out an SMP.
 * Every call comes from the loop's thread.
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
/* The same without IsSM, and with no claim on any request, so a manager may share the port. */
int mad_port_open_client(const struct port_choice *choice, struct mad_port **opened,
			 struct error *err);
/* Clears IsSM first. */
void mad_port_close(struct mad_port *port);
/*
 * The same, but leaves the umad descriptors for the exit to close: ibsim's library crashes if a
 * packet arrives after they are closed.
 */
void mad_port_close_at_exit(struct mad_port *port);

/* As sm_io's send. */
int mad_port_send(struct mad_port *port, const struct mad_packet *packet);
/* Borrowed, for reader_event_fd() and reader_deliver(). */
struct reader *mad_port_reader(struct mad_port *port, enum port_queue queue);
/* Both readers' reports in one. An error means that the device is gone: close the port. */
struct reader_health mad_port_report(struct mad_port *port);
