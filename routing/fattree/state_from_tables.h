/* Adoption for `fattree`: rebuilds the engine's state from the LFTs found in the switches. */
#pragma once

#include "routing/engine.h"

/*
 * Returns a plan with the job's held tables, no trees, and a state from which the engine can repair
 * them. The caller owns it. NULL if the switches are not connected.
 */
struct plan *fattree_state_from_tables(const struct routing_job *job);
