/*
 * Sends one MAD at a time from a local port and waits for the reply, as a diagnostic tool does. It
 * registers for no requests and does not set IsSM, so an SM may run on the same port.
 */
#pragma once

#include "mad/query_request.h"
#include "mad/umad/umad_select.h"

struct mad_client {
	struct port_choice port;
	unsigned timeout_ms, retries; /* The kernel waits this long for each try. */
	unsigned limit_ms; /* The longest wait for all the tries of one question together. */
	uint32_t last_tid;
};

/*
 * Sends `data`, ATTRIBUTE_SIZE bytes, and replaces it with the answer's. Returns 0, -ETIMEDOUT,
 * or another negative errno, such as those of question_check_reply().
 */
int mad_client_ask(struct mad_client *client, const struct question *question, uint8_t *data,
		   struct error *err);
/* What the kernel knows of a port. On success the caller must umad_release_port() it. */
int local_port_read(const struct device_port *at, umad_port_t *port, struct error *err);
/* The index of the default partition in the port's P_Key table; 0 if it has none. */
int local_default_pkey_index(const struct device_port *at, uint16_t *index, struct error *err);
