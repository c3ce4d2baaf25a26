/* A port as it was when it told the SA something. What it said lasts no longer than that. */
#pragma once

#include "fabric/view.h"
#include "util/rng.h"

struct port_epoch {
	uint64_t guid;
	uint32_t port;
	uint16_t restarts;
};

static inline struct port_epoch port_epoch_of(const struct fabric *fabric, uint32_t port)
{
	return (struct port_epoch){ fabric_guid_of(fabric, port), port,
				    fabric_endpoint_of(fabric, port)->restarts };
}

/* False once the port has left the fabric or restarted. */
static inline bool port_epoch_lasts(const struct port_epoch *port_epoch,
				    const struct fabric *fabric)
{
	uint32_t port = port_epoch->port;

	return port < fabric->port_count && fabric_guid_of(fabric, port) == port_epoch->guid &&
	       fabric_endpoint_of(fabric, port)->restarts == port_epoch->restarts &&
	       fabric_is_live_end_port(fabric, port);
}

/* Changes when the port's P_Keys do. */
static inline uint64_t port_keys_digest(const struct view *view, uint32_t port)
{
	const uint16_t *keys;
	size_t count = pkey_tables_keys(view->pkey_tables, port, &keys);
	uint64_t digest = count;

	for (size_t i = 0; i < count; i++)
		digest = rng_mix(digest) ^ keys[i];
	return digest;
}
