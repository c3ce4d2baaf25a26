/* The dependencies of routes that use more than one lane. Part of the verifier. */
#pragma once

#include "routing/verify/credit_loops.h"

/* Adds those of the channels' plan, which has valid lanes and a row for each present switch. */
void vl_layers_add_turns(struct channels *channels);
