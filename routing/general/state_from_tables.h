/*
 * Adoption for `general`: rebuilds the engine's state from the LFTs found in the switches. LFTs do
 * not show which spanning tree or which lanes they were made with, so several guesses are tried,
 * and the guess that changes the least is kept.
 */
#pragma once

#include "routing/engine.h"
#include "routing/general/state.h"

/*
 * Gives the job's plan the rows that differ least from the held tables, and returns the state that
 * goes with them. The caller owns the result.
 */
struct general_state *general_adopt(const struct routing_job *job, struct general_tables *tables);
/*
 * As general_adopt(), but with the cheap guesses alone. It neither solves the fabric nor guesses at
 * a second lane.
 */
struct general_state *general_adopt_quickly(const struct routing_job *job,
					    struct general_tables *tables);
