/* The verifier's turns for plans with more than one lane. */
#pragma once

#include "routing/verify/credit_loops.h"

/* Adds the turns of the graph's plan, which has valid lanes and an LFT for each present switch. */
void vl_layers_add_turns(struct channels *channels);
