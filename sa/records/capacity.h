/* The MTU and rate that links can carry, and the rate codes that each port understands. */
#pragma once

#include <sys/param.h>

#include "config/qos.h"
#include "fabric/view.h"

/* The lowest MTU and the lowest rate of the links seen so far. */
struct capacity {
	uint32_t mtu, rate_mbps;
};

#define UNLIMITED UINT32_MAX
#define CAPACITY_UNLIMITED ((struct capacity){ UNLIMITED, UNLIMITED })

/* A value that the port does not report is UNLIMITED. A switch's base port 0 reports neither. */
struct capacity port_capacity(const struct fabric *fabric, uint32_t port);
/* Replaces UNLIMITED by the least that any port carries: 256 bytes and 2.5 Gb/s. */
struct capacity capacity_or_least(struct capacity capacity);

static inline struct capacity capacity_least_of(struct capacity a, struct capacity b)
{
	return (struct capacity){ MIN(a.mtu, b.mtu), MIN(a.rate_mbps, b.rate_mbps) };
}

/* Whether QoS maps that SL to VL15, and so discards it, anywhere between the two end ports. */
bool route_drops_sl(const struct fabric *fabric, const struct qos *qos, uint32_t from, uint32_t to,
		    unsigned sl);

/* Bit n is set if the end port knows rate code n. */
uint32_t port_rate_codes(const struct port *port);
/* The codes that the setting `max_rate_code` allows, as such a set. */
uint32_t rate_codes_up_to(unsigned max_rate_code);
/* The rate that a group gets if the policy gives it `rate_mbps`. */
uint32_t group_rate_mbps(uint32_t rate_mbps, unsigned max_rate_code);
/* The code for the rate or, if `codes` lacks it, the next slower code that it has. */
unsigned rate_code_among(uint32_t codes, uint32_t rate_mbps);
