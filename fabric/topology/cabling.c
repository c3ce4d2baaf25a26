#include "fabric/topology/cabling.h"

static void bring_up(struct port *port, unsigned width, enum link_speed speed)
{
	port->state = PORT_INIT;
	port->width = width;
	port->speed = speed;
	port->mtu = speed < SPEED_QDR ? 2048 : 4096;
	port->data_vls = 8;
}

uint32_t cabling_add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
			  unsigned port_count)
{
	uint32_t node = fabric_add_node(fabric, guid, type, port_count);

	if (node != NO_INDEX && type == NODE_SWITCH)
		bring_up(&fabric->ports[fabric_port_at(fabric, node, 0)], 4, SPEED_EDR);
	return node;
}

void cabling_connect(struct fabric *fabric, uint32_t a, uint32_t b, unsigned width,
		     enum link_speed speed)
{
	fabric_connect(fabric, a, b);
	bring_up(&fabric->ports[a], width, speed);
	bring_up(&fabric->ports[b], width, speed);
}
