/* Putting together a fabric that was described, not discovered: as it is before any manager ran. */
#pragma once

#include "fabric/fabric.h"

/* As fabric_add_node(), and a switch's port 0 comes up in Init. Port GUIDs are left unset. */
uint32_t cabling_add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
			  unsigned port_count);
/* Cables two ports together, and puts both in Init with an MTU and VLs that suit the speed. */
void cabling_connect(struct fabric *fabric, uint32_t a, uint32_t b, unsigned width,
		     enum link_speed speed);
