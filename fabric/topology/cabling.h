/*
 * Adds nodes and cables to a fabric that comes from a topology file or a generated shape, and not
 * from discovery. The ports start as they would before any SM has run.
 */
#pragma once

#include "fabric/fabric.h"

/* Calls fabric_add_node(), and puts a switch's port 0 in Init. The caller sets the port GUIDs. */
uint32_t cabling_add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
			  unsigned port_count);
/* Cables two ports together, and puts both in Init with an MTU and VLs that suit the speed. */
void cabling_connect(struct fabric *fabric, uint32_t a, uint32_t b, unsigned width,
		     enum link_speed speed);
