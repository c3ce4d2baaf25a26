/*
 * Get and Set of the SMP attributes that address a table by block: GUIDInfo, P_KeyTable, SL2VL,
 * VLArb (IBA 14.2.5.5 and 14.2.5.7 to 14.2.5.9) and the forwarding tables.
 */
#pragma once

#include "sim/agents/request.h"

/* Bits in the modifier of an optimised Set(SL2VL), as OpenSM's osm_qos.c uses them. */
enum { SL2VL_ALL_OUTPUTS = 0x10000, SL2VL_ALL_INPUTS = 0x20000 };

void sim_serve_guids(struct sim_request *request);
void sim_serve_pkeys(struct sim_request *request);
void sim_serve_sl2vl(struct sim_request *request);
void sim_serve_arbitration(struct sim_request *request);
/* The forwarding tables exist only on switches. */
void sim_serve_lft(struct sim_request *request);
void sim_serve_random_table(struct sim_request *request);
void sim_serve_mft(struct sim_request *request);
