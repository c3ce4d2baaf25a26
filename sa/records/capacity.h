/* What links can carry, and in which words a port can be told so. */
#pragma once

#include <sys/param.h>

#include "config/qos.h"
#include "fabric/view.h"

/* The smallest of each so far. */
struct capacity {
	uint32_t mtu, rate_mbps;
};

#define UNLIMITED UINT32_MAX
#define CAPACITY_UNLIMITED ((struct capacity){ UNLIMITED, UNLIMITED })

/* UNLIMITED for what the port does not say; a switch's base port 0 says nothing. */
struct capacity port_capacity(const struct fabric *fabric, uint32_t port);
/* Turns UNLIMITED into the least that any port carries. */
struct capacity capacity_or_least(struct capacity capacity);

static inline struct capacity capacity_least_of(struct capacity a, struct capacity b)
{
	return (struct capacity){ MIN(a.mtu, b.mtu), MIN(a.rate_mbps, b.rate_mbps) };
}

/* Whether a port between two end ports, there or back, is set to discard packets of that SL. */
bool route_drops_sl(const struct fabric *fabric, const struct qos *qos, uint32_t from, uint32_t to,
		    unsigned sl);

/* Bit n is set if the end port knows rate code n. */
uint32_t port_rate_codes(const struct port *port);
/* The rate's code or, if `codes` lacks it, a slower one that it has; at least 2.5 Gb/s. */
unsigned rate_code_among(uint32_t codes, uint32_t rate_mbps);
