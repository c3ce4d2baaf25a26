#include "sa/records/capacity.h"

#include "mad/capabilities.h"
#include "mad/encoding.h"

enum { LEAST_MTU = 256, LEAST_RATE_MBPS = 2000 };

struct capacity port_capacity(const struct fabric *fabric, uint32_t port)
{
	const struct port *self = &fabric->ports[port];

	if (fabric_is_base_port0(fabric, port))
		return CAPACITY_UNLIMITED;

	uint32_t rate_mbps = port_info_rate_mbps(self);

	return (struct capacity){ self->mtu ? self->mtu : UNLIMITED,
				  rate_mbps ? rate_mbps : UNLIMITED };
}

struct capacity capacity_or_least(struct capacity capacity)
{
	return (struct capacity){
		capacity.mtu == UNLIMITED ? LEAST_MTU : capacity.mtu,
		capacity.rate_mbps == UNLIMITED ? LEAST_RATE_MBPS : capacity.rate_mbps,
	};
}

static bool end_port_drops_sl(const struct fabric *fabric, const struct qos *qos, uint32_t port,
			      unsigned sl)
{
	static const uint8_t types[] = { [NODE_ADAPTER] = QOS_ADAPTER,
					 [NODE_SWITCH] = QOS_SWITCH_PORT0,
					 [NODE_ROUTER] = QOS_ROUTER };

	return !fabric_is_base_port0(fabric, port) &&
	       qos->ports[types[fabric_node_of(fabric, port)->type]].sl2vl[sl] == QOS_DROP;
}

bool route_drops_sl(const struct fabric *fabric, const struct qos *qos, uint32_t from, uint32_t to,
		    unsigned sl)
{
	if (!qos->enabled || from == to)
		return false;
	return end_port_drops_sl(fabric, qos, from, sl) || end_port_drops_sl(fabric, qos, to, sl) ||
	       (fabric->ports[from].peer != to && qos->ports[QOS_SWITCH].sl2vl[sl] == QOS_DROP);
}

#define CODES(first, last) ((UINT32_C(2) << (last)) - (UINT32_C(1) << (first)))

uint32_t rate_codes_up_to(unsigned max_rate_code)
{
	return CODES(2, MIN(max_rate_code, 30));
}

/*
 * Each generation of links added rate codes, and an older host does not know the newer ones. Code
 * 24 (1,200 Gb/s) is never used, since Linux's enum ib_rate lacks it.
 */
uint32_t port_rate_codes(const struct port *port)
{
	unsigned more = port->capabilities & CAP_MASK2 ? port->capabilities2 : 0;
	bool xdr = more & CAP2_XDR || port->speed >= SPEED_XDR;
	bool ndr = xdr || more & CAP2_NDR || port->speed >= SPEED_NDR;
	bool hdr = ndr || more & CAP2_HDR || port->speed >= SPEED_HDR;
	bool fdr = hdr || port->capabilities & CAP_EXTENDED_SPEEDS || port->speed >= SPEED_FDR;
	bool two_lanes = more & CAP2_WIDTH_2X || port->width == 2;

	return CODES(2, 10) | (fdr ? CODES(11, 18) : 0) | (two_lanes ? CODES(19, 20) : 0) |
	       (hdr ? CODES(20, 22) : 0) | (ndr ? CODES(23, 23) : 0) | (xdr ? CODES(25, 25) : 0);
}

uint32_t group_rate_mbps(uint32_t rate_mbps, unsigned max_rate_code)
{
	return rate_from_code(rate_code_among(rate_codes_up_to(max_rate_code), rate_mbps));
}

unsigned rate_code_among(uint32_t codes, uint32_t rate_mbps)
{
	unsigned code = rate_to_code(rate_mbps);

	if (codes >> code & 1)
		return code;
	/*
	 * Never round down to the 12x rates of 30, 60 and 120 Gb/s. Their payload is below that of
	 * 25, 50 and 100 Gb/s, but their nominal rates are higher.
	 */
	codes &= ~(CODES(4, 4) | CODES(8, 8) | CODES(10, 10));
	while (!(codes >> code & 1) && rate_from_code(code) > LEAST_RATE_MBPS)
		code = rate_to_code(rate_from_code(code) - 1);
	return code;
}
