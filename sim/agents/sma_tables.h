/* Get and Set of the attributes that are blocks of a table. */
#pragma once

#include "sim/agents/request.h"

/* In the modifier of an optimised Set. */
enum { SL2VL_ALL_OUTPUTS = 0x10000, SL2VL_ALL_INPUTS = 0x20000 };

void sim_serve_guids(struct sim_request *request);
void sim_serve_pkeys(struct sim_request *request);
void sim_serve_sl2vl(struct sim_request *request);
void sim_serve_arbitration(struct sim_request *request);
/* These three are for switches only. */
void sim_serve_lft(struct sim_request *request);
void sim_serve_random_table(struct sim_request *request);
void sim_serve_mft(struct sim_request *request);
